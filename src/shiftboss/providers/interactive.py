"""Open a run's session in the official CLI, for the operator at a terminal."""

import json
import os

from shiftboss.model.specs import Login
from shiftboss.providers import PROVIDERS
from shiftboss.providers.base import Launch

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


def interactive(login: Login, session: str | None, directory: str) -> Launch:
    """The environment is the account's own, so that a key in the operator's shell is not billed."""
    provider = PROVIDERS[login.provider]
    env = provider.environment(login) | {name: os.environ[name] for name in _TERMINAL if name in os.environ}
    # An agent has had the checkout, so neither CLI may load hooks, servers or rules from it.
    if provider.name == "claude":
        options = ["--setting-sources", "user", "--strict-mcp-config"]
        return Launch([provider.binary(), *(["--resume", session] if session else []), *options], env)
    if provider.name == "codex":
        distrust = f'projects={{{json.dumps(directory, ensure_ascii=False)}={{trust_level="untrusted"}}}}'
        # Its background server would outlive the takeover, and the run's permission profile is gone.
        options = ["--no-daemon", "--sandbox", "workspace-write", "-c", distrust]
        return Launch([provider.binary(), *(["resume", session] if session else []), *options], env)
    return Launch([env.get("SHELL", "/bin/sh")], env)
