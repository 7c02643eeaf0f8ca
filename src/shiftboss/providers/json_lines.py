"""Put questions to a CLI that speaks JSON lines, and end it once they are answered."""

import json
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

from shiftboss.model.errors import Unavailable

_TIMEOUT = 30
_PIPES: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}


@contextmanager
def exchange(
    argv: list[str], env: dict[str, str], messages: Sequence[dict[str, Any]]
) -> Iterator[Iterator[dict[str, Any]]]:
    """Yields the objects that it writes. They end when it does, or when its time is up."""
    try:
        process = subprocess.Popen(argv, env=env, cwd="/", start_new_session=True, **_PIPES)
    except OSError as error:
        raise Unavailable(f"{argv[0]} could not be started: {error.strerror}") from None
    assert process.stdin and process.stdout
    deadline = threading.Timer(_TIMEOUT, _kill, [process.pid])
    deadline.daemon = True
    deadline.start()
    try:
        with suppress(BrokenPipeError):
            process.stdin.write("".join(f"{json.dumps(message)}\n" for message in messages).encode())
            process.stdin.flush()
        yield _objects(process.stdout)
    finally:
        # It leaves by itself when its input ends. Killing it could lose a token that it has just refreshed.
        with suppress(BrokenPipeError):
            process.stdin.close()
        process.wait()
        process.stdout.close()
        deadline.cancel()


def _objects(output: IO[bytes]) -> Iterator[dict[str, Any]]:
    for line in output:
        try:
            value = json.loads(line)
        except ValueError:
            continue
        if isinstance(value, dict):
            yield value


def _kill(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
