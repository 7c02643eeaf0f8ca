"""The operator's GitHub token. It lives in this process's memory only."""

import os
import subprocess
from collections.abc import Iterator

_GH_TIMEOUT = 20


def tokens_for(host: str) -> Iterator[str]:
    """Best first. `gh` comes last and is asked each time, so logging in again mends a running daemon."""
    names = ["GH_TOKEN", "GITHUB_TOKEN"]
    if host != "github.com":
        names.insert(0, "GH_ENTERPRISE_TOKEN")
    yield from filter(_usable, (os.environ.get(name, "").strip() for name in names))
    try:
        answer = subprocess.run(
            ["gh", "auth", "token", "--hostname", host],
            env={name: value for name, value in os.environ.items() if name not in names},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_GH_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired):
        return
    if answer.returncode == 0 and _usable(token := answer.stdout.strip()):
        yield token


def _usable(token: str) -> bool:
    return bool(token) and token.isascii() and token.isprintable()
