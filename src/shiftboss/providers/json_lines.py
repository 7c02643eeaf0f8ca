"""Put questions to a CLI that speaks JSON lines, and end it once they are answered."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

from shiftboss.providers.brief_process import started

MAX_LINE_BYTES = 16 * 1024 * 1024


@contextmanager
def exchange(
    argv: list[str], env: dict[str, str], messages: Sequence[dict[str, Any]]
) -> Iterator[Iterator[dict[str, Any]]]:
    """Yields the objects that it writes. They end when it does, or when its time is up."""
    with started(argv, env, stderr=subprocess.DEVNULL) as process:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write("".join(f"{json.dumps(message)}\n" for message in messages).encode())
            process.stdin.flush()
        yield _objects(process.stdout)


def _objects(output: IO[bytes]) -> Iterator[dict[str, Any]]:
    while line := output.readline(MAX_LINE_BYTES):
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict):
            yield value
