"""Runs that use an account without working on files: a ping, or one call for a cloud routine."""

import json
import sys
from pathlib import Path

from shiftboss.model.specs import RunSpec
from shiftboss.providers import claude_triggers, claude_usage, codex_usage
from shiftboss.providers.base import Launch, Provider
from shiftboss.providers.codex import Codex
from shiftboss.sandbox.policy import Policy

# The answer is not in the question, so seeing it on a terminal proves that the model has replied.
PING_PROMPT = "This is a scheduled ping that opens a usage window. Reply only with anch and ored as one word."
PING_ANSWER = "anchored"
_SMALL_CLAUDE = "haiku"
_SYSTEM_PROMPT = "Do exactly what is asked, briefly."
_CODEX_PING = (
    *codex_usage.BARE,
    *("-c", 'model_reasoning_effort="low"', "-c", 'sandbox_mode="read-only"'),
    *("-c", 'approval_policy="never"', "-c", 'web_search="disabled"'),
)


def launch(provider: Provider, spec: RunSpec, policy: Policy, folder: Path) -> Launch:
    errand = spec.errand or {}
    if provider.name not in ("claude", "codex"):
        return provider.launch(spec, policy, folder)
    env = provider.environment(spec.login) | {"DISABLE_AUTOUPDATER": "1"}
    if isinstance(provider, Codex):
        options = [*provider.connection_arguments(spec.login), *_CODEX_PING]
        options += ["-c", f"model={json.dumps(spec.model)}"] if spec.model else []
        headless = [
            "exec",
            "--json",
            "--skip-git-repo-check",
            "--ephemeral",
            "--ignore-user-config",
            *options,
            "-",
        ]
    else:
        tool = claude_triggers.TOOL if errand["kind"] == "trigger" else ""
        options = ["--tools", tool, "--model", spec.model or _SMALL_CLAUDE, "--system-prompt", _SYSTEM_PROMPT]
        # With one turn, the model never reads what the tool returns, and so cannot be steered by it.
        headless = [
            *claude_usage.HEADLESS,
            *options,
            "--max-turns",
            "1",
            *(["--allowed-tools", tool] if tool else []),
        ]
        options = [*claude_usage.BARE, *options]
    if (method := errand.get("method", "headless")) == "headless":
        return Launch([provider.binary(), *headless], env)
    # Always the same folder, because a CLI in a terminal records each one that it is told to trust.
    directory = policy.directory.parent.with_name("ping")
    directory.mkdir(exist_ok=True)
    if isinstance(provider, Codex):
        options += [
            "-c",
            f'projects={{{json.dumps(str(directory), ensure_ascii=False)}={{trust_level="trusted"}}}}',
        ]
    job = {
        "provider": provider.name,
        "binary": provider.binary(),
        "options": options,
        "model": spec.model or _SMALL_CLAUDE,
        "directory": str(directory),
        "answer": PING_ANSWER,
    }
    return Launch([sys.executable, "-P", "-m", "shiftboss.providers.pinger", method, json.dumps(job)], env)
