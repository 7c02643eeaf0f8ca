"""The operator's GitHub token. It lives in this process's memory only."""

import os
import subprocess
from collections.abc import Iterator

_GH_TIMEOUT = 20


def token_variables(host: str) -> list[str]:
    """Best first. As for `gh`, the first two are for an Enterprise Server only."""
    is_server = host != "github.com" and not host.endswith(".ghe.com")
    return [
        *(["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"] if is_server else []),
        "GH_TOKEN",
        "GITHUB_TOKEN",
    ]


def tokens_for(host: str) -> Iterator[str]:
    """Best first. `gh` comes last and is asked each time, so logging in again mends a running daemon."""
    names = token_variables(host)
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
