"""Every HTTP request that Shiftboss itself makes. Headers and bodies are never handed to it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from shiftboss.model.files import locked, read_tail
from shiftboss.model.home import Home
from shiftboss.model.text import clip

# Two files of this size are kept.
MAX_BYTES = 1_000_000
_HIDDEN = "***"
_HARMLESS_PARAMETERS = frozenset({"page", "per_page", "state", "sort", "direction", "since", "head", "base"})


@dataclass
class Reply:
    status: int | str | None = None


@contextmanager
def logged_request(
    home: Home, source: str, method: str, url: str, *, secret_url: bool = False
) -> Iterator[Reply]:
    """Make the request inside, and set `status`. `secret_url` is for one that is itself a credential."""
    reply, started_at, error = Reply(), time.time(), None
    try:
        yield reply
    except BaseException as raised:
        # Only its type: a message often quotes the URL.
        error = type(raised).__name__
        raise
    finally:
        entry = {
            "at": started_at,
            "source": source,
            "method": method.upper(),
            "url": redact(url, secret_url=secret_url),
            "status": reply.status,
            "error": error,
            "seconds": round(time.time() - started_at, 3),
        }
        # A full disk must not turn a request that went out into one that seems to have failed.
        with suppress(OSError):
            _append(home, json.dumps(entry))


def redact(url: str, *, secret_url: bool = False) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return _HIDDEN
    host = parts.netloc.rpartition("@")[2]
    if parts.scheme not in ("http", "https"):
        # In a notification URL such as tgram://TOKEN/chat, the token stands where a host would.
        return f"{parts.scheme}://{_HIDDEN}" if parts.netloc else _HIDDEN
    if secret_url:
        return f"{parts.scheme}://{host}/{_HIDDEN}"
    query = "&".join(
        f"{name}={value if name in _HARMLESS_PARAMETERS else _HIDDEN}" if value else _HIDDEN
        for name, value in parse_qsl(parts.query, keep_blank_values=True)
    )
    return clip(f"{parts.scheme}://{host}{parts.path}{'?' if query else ''}{query}", 500)


def recent_requests(home: Home, limit: int) -> list[dict[str, Any]]:
    """Newest first."""
    entries = []
    for file in _files(home):
        for line in reversed(read_tail(file, 2 * MAX_BYTES).splitlines()):
            with suppress(ValueError):
                entries.append(json.loads(line))
            if len(entries) == limit:
                return entries
    return entries


def _files(home: Home) -> tuple[Path, Path]:
    return home.root / "network.log", home.root / "network.log.1"


def _append(home: Home, line: str) -> None:
    current, older = _files(home)
    with locked(home.root / "network.lock"):
        with current.open("a", encoding="utf-8") as file:
            print(line, file=file)
            full = file.tell() > MAX_BYTES
        if full:
            current.replace(older)
