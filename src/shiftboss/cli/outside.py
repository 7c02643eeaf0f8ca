"""An outside agent's requests, whether they come as a command or over stdio."""

import json
import os
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.model.errors import Cancelled, HostUnavailable, InvalidInput, Refusal

MAX_INPUT_BYTES = 64 * 1024


class _Interruption(BaseException):
    """Not an Exception, so that nothing on the way up takes it for a failure of its own."""


@contextmanager
def deadline(seconds: float, refusal: Refusal, *, when_cancelled: str = "Cancelled.") -> Iterator[None]:
    """For the main thread."""

    def interrupt(number: int, frame: object) -> None:
        raise _Interruption(refusal if number == signal.SIGALRM else Cancelled(when_cancelled))

    numbers = (signal.SIGALRM, signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, interrupt) for number in numbers]
    try:
        signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001))
        yield
    except _Interruption as interruption:
        raise interruption.args[0] from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def get_ready(action: str, **request: Any) -> dict[str, Any]:
    """Describe it, and start the daemon for a write. A read leaves a stopped daemon stopped."""
    description = call("outside.describe", id=action, **request)
    if description["writes"]:
        try:
            ensure_daemon()
        except (Refusal, OSError) as error:
            raise HostUnavailable(f"The daemon could not be started: {error}") from None
    return description


def execute(description: dict[str, Any], given: Mapping[str, Any], **request: Any) -> dict[str, Any]:
    # As for every command, the project defaults to the repository around the caller.
    here = {"cwd": os.getcwd()} if "cwd" in description["inputSchema"]["properties"] else {}
    return call("outside.run", id=description["id"], input=here | dict(given), **request)


def parse_input(raw: bytes) -> dict[str, Any]:
    if len(raw) > MAX_INPUT_BYTES:
        raise InvalidInput(f"The input is larger than {MAX_INPUT_BYTES >> 10} KiB.")
    try:
        given = json.loads(raw, object_pairs_hook=_without_duplicates, parse_constant=_not_json)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The input is not JSON: {error}") from None
    if not isinstance(given, dict):
        raise InvalidInput("The input must be a JSON object.")
    return given


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InvalidInput(f"The input has the key {key[:80]!r} twice.")
        found[key] = value
    return found


def _not_json(word: str) -> None:
    raise ValueError(f"it has no {word}")
