"""Text that a command takes from a file or from stdin."""

from typing import BinaryIO

from shiftboss.model.errors import InvalidInput

MAX_BYTES = 600_000


def read_text(source: BinaryIO, what: str) -> str:
    if len(content := source.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise InvalidInput(f"{what} is larger than {MAX_BYTES:,} bytes.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{what} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
