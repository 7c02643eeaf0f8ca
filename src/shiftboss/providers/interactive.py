"""Open a run's session in the official CLI, for the operator at a terminal."""

import os

from shiftboss.model.specs import Login
from shiftboss.providers import PROVIDERS
from shiftboss.providers.base import Launch

# An agent has had the checkout, so no hooks, servers or rules are loaded from it.
_ARGUMENTS = {
    "claude": (["--setting-sources", "user", "--strict-mcp-config"], "--resume"),
    "codex": (["-c", "features.hooks=false"], "resume"),
}
_TERMINAL = (
    "TERM",
    "COLORTERM",
    "TERM_PROGRAM",
    "TERMINFO",
    "EDITOR",
    "VISUAL",
    "SHELL",
    "DISPLAY",
    "WAYLAND_DISPLAY",
)


def interactive(login: Login, session: str | None) -> Launch:
    """The environment is the account's own, so that a key in the operator's shell is not billed."""
    provider = PROVIDERS[login.provider]
    env = provider.environment(login) | {name: os.environ[name] for name in _TERMINAL if name in os.environ}
    if provider.name not in _ARGUMENTS:
        return Launch([env.get("SHELL", "/bin/sh")], env)
    options, resume = _ARGUMENTS[provider.name]
    return Launch([provider.binary(), *options, *([resume, session] if session else [])], env)
