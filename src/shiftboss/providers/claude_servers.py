"""Bring the operator's MCP servers to another home. No link can: they are in the file that holds its identity."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import write_atomically

# The definitions that we put there, to tell them from the account's own.
_BROUGHT = "shiftboss-mcp.json"
_LOCK_GOES_STALE_AFTER = 10


def brought_servers(home: Path) -> dict[str, Any]:
    return _read(home / _BROUGHT)


def bring_servers(usual: dict[str, Any], home: Path) -> None:
    """They follow the usual home's, until the operator changes them in this one."""
    file = (home / ".claude.json").resolve()
    if not usual and not brought_servers(home):
        return
    with _claudes_lock(file):
        settings, before = _read(file), brought_servers(home)
        servers = settings.get("mcpServers") or {}
        own = {name: server for name, server in servers.items() if server != before.get(name)}
        if (wanted := usual | own) != servers:
            write_atomically(file, json.dumps(settings | {"mcpServers": wanted}, indent=2), durable=True)
        if (brought := {name: usual[name] for name in usual if name not in own}) != before:
            write_atomically(home / _BROUGHT, json.dumps(brought))


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_text(encoding="utf-8-sig"))) if file.exists() else {}
    except (ValueError, TypeError) as error:
        raise Unavailable(f"{file} is not valid JSON: {error}") from None


@contextmanager
def _claudes_lock(file: Path) -> Iterator[None]:
    """A running Claude Code makes this folder while it reads and rewrites the file."""
    lock, deadline = file.with_name(f"{file.name}.lock"), time.monotonic() + _LOCK_GOES_STALE_AFTER
    while True:
        with suppress(FileExistsError):
            lock.mkdir(exist_ok=time.monotonic() > deadline)
            break
        time.sleep(0.05)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()
