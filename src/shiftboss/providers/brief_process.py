"""A CLI command that uses no model, and so should answer within seconds."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shiftboss.model.errors import Unavailable

TIMEOUT = 30


@contextmanager
def started(argv: list[str], env: dict[str, str], *, stderr: int) -> Iterator["subprocess.Popen[bytes]"]:
    """Once its time is up its whole group is ended, since the command is often only a launcher."""
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            argv, env=env, cwd="/", start_new_session=True, stdin=pipe, stdout=pipe, stderr=stderr
        )
    except OSError as error:
        raise Unavailable(f"{argv[0]} could not be started: {error.strerror}") from None
    deadline = threading.Timer(TIMEOUT, _kill, [process.pid])
    deadline.daemon = True
    deadline.start()
    try:
        # It leaves by itself when its input ends. Killing it could lose a token that it has just refreshed.
        yield process
    finally:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.close()
        process.wait()
        process.stdout.close()
        deadline.cancel()


def run_briefly(argv: list[str], env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    with started(argv, env, stderr=subprocess.PIPE) as process:
        output, errors = (stream.decode(errors="replace") for stream in process.communicate())
    if process.returncode == -signal.SIGKILL:
        raise Unavailable(f"`{' '.join(argv)}` did not answer within {TIMEOUT} s")
    return subprocess.CompletedProcess(argv, process.returncode, output, errors)


def _kill(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
