"""Claude Code's plan usage and identity, from its `get_usage` control request and `auth status`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shiftboss.model.errors import Unavailable
from shiftboss.model.runs import Billing, Window
from shiftboss.model.specs import Login
from shiftboss.model.usage import Identity, Reading
from shiftboss.providers import PROVIDERS
from shiftboss.providers.claude_servers import bring_servers
from shiftboss.providers.claude_stream import window_kind
from shiftboss.providers.json_lines import exchange
from shiftboss.providers.meter import Meter

# No settings, hooks, servers or tools, and nothing saved.
BARE = ("--restricted", "--strict-mcp-config", "--settings", '{"disableAllHooks":true}')
HEADLESS = ("-p", "--verbose", "--output-format", "stream-json", "--no-session-persistence", *BARE)
_QUESTIONS = ("initialize", "get_usage")
_LIMIT_KINDS = {"session": "five_hour", "weekly_all": "weekly"}


class ClaudeMeter(Meter):
    key_variables = (
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
    )
    token_variables = ("CLAUDE_CODE_OAUTH_TOKEN",)
    shared_entries = (
        *("settings.json", "keybindings.json", "CLAUDE.md", "rules", "skills", "agents", "commands"),
        *("hooks", "output-styles", "plugins", "projects", "history.jsonl", "plans", "file-history"),
    )
    private_entries = (".claude.json", ".credentials.json", "backups")
    reports_in_runs = True
    omits_idle_window = True

    def read_usage(self, login: Login) -> Reading:
        claude = PROVIDERS["claude"]
        argv = [claude.binary(), *HEADLESS, "--input-format", "stream-json", "--tools", ""]
        asked = [{"type": "control_request", "request_id": q, "request": {"subtype": q}} for q in _QUESTIONS]
        answers = {}
        with exchange(argv, claude.environment(login) | {"DISABLE_AUTOUPDATER": "1"}, asked) as lines:
            for answer in (line["response"] for line in lines if line.get("type") == "control_response"):
                answers[answer.get("request_id")] = answer.get("response") or {}
                if "get_usage" in answers:
                    break
        if not answers.get("get_usage"):
            raise Unavailable("Claude Code did not answer get_usage. It may be too old")
        reading = reading_of(answers["get_usage"])
        account = answers.get("initialize", {}).get("account") or {}
        reading.billing = self._billing(login, account, reading.plan)
        return reading

    def identify(self, login: Login) -> Identity:
        try:
            status = json.loads(PROVIDERS["claude"].ask(login, "auth", "status").stdout)
            return Identity(
                logged_in=status["loggedIn"],
                billing=self._billing(login, status, status.get("subscriptionType")),
                email=status.get("email"),
                organisation=status.get("orgId"),
                plan=status.get("subscriptionType"),
            )
        except (ValueError, KeyError, TypeError):
            return Identity(logged_in=None)

    def share_settings(self, home: Path, usual: Path) -> None:
        bring_servers(PROVIDERS["claude"].servers_in(usual), home)

    def _billing(self, login: Login, facts: dict[str, Any], plan: str | None) -> Billing | None:
        environment = PROVIDERS["claude"].environment(login)
        if any(map(environment.get, self.key_variables)) or facts.get("apiProvider") not in (
            None,
            "firstParty",
        ):
            return "api"
        if plan:
            return "subscription"
        keyed = facts.get("apiKeySource") not in (None, "none") or facts.get("authMethod") == "api_key"
        return "api" if keyed else None


def reading_of(usage: dict[str, Any]) -> Reading:
    limits = usage.get("rate_limits") or {}
    windows = {
        kind: Window(kind=kind, used_percent=percent, resets_at=resets_at)
        for kind, percent, resets_at in _windows(limits)
        if kind and percent is not None
    }
    overage = limits.get("extra_usage")
    return Reading(
        windows=list(windows.values()),
        plan=usage.get("subscription_type"),
        can_overspend=overage.get("is_enabled") if overage else None,
    )


def _windows(limits: dict[str, Any]) -> Iterator[tuple[str | None, Any, Any]]:
    """The same window may come in up to three forms. The later ones are the server's newer ones."""
    for name, window in limits.items():
        if isinstance(window, dict):
            yield window_kind(name), window.get("utilization"), window.get("resets_at")
    for window in limits.get("model_scoped") or ():
        yield _model_week(window), window.get("utilization"), window.get("resets_at")
    for row in limits.get("limits") or ():
        model = (row.get("scope") or {}).get("model") if row.get("kind") == "weekly_scoped" else None
        yield (
            _LIMIT_KINDS.get(row.get("kind")) or _model_week(model),
            row.get("percent"),
            row.get("resets_at"),
        )


def _model_week(model: dict[str, Any] | None) -> str | None:
    family = ((model or {}).get("display_name") or "").lower().removeprefix("claude").split()
    return f"weekly:{family[0]}" if family else None
