"""Read TOML that a person wrote."""

import re
import tomllib
import unicodedata
from typing import Any

from shiftboss.model.shapes import check_shape, too_deep

# The parser takes quadratic time over a dotted key. No sentence or address has this many dots in a row.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){200}""")


def read_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError` with the cause."""
    if _ENDLESS_KEY.search(text):
        raise too_deep()
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep() from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{error}{_look_alike(text, str(error))}") from None
    check_shape(table)
    return table


def _look_alike(text: str, error: str) -> str:
    """Text from a web page or a word processor has spaces and quotes that only look right."""
    place = re.search(r"at line (\d+), column (\d+)", error)
    found = place and text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :].removesuffix("\r")[:1]
    if not found or (found.isascii() and found.isprintable()):
        return ""
    return f". The character there is U+{ord(found):04X} {unicodedata.name(found, '')}".rstrip()
