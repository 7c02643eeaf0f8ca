"""Codex's plan usage and identity, from `codex app-server`."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from shiftboss.model.errors import Unavailable
from shiftboss.model.runs import Billing, Window
from shiftboss.model.specs import Login
from shiftboss.model.usage import Identity, Reading, kind_lasting
from shiftboss.providers.codex import Codex
from shiftboss.providers.codex_app_server import request
from shiftboss.providers.meter import Meter

# These would have it fetch catalogues that a question about the account does not need.
BARE = ("-c", "features={plugins=false,remote_plugin=false,apps=false,hooks=false}")
_CODEX = Codex()


class CodexMeter(Meter):
    key_variables = ("CODEX_API_KEY", "OPENAI_API_KEY")
    ignored_variables = ("OPENAI_API_KEY",)
    token_variables = ("CODEX_ACCESS_TOKEN",)
    shared_entries = (
        *("config.toml", "AGENTS.md", "rules", "skills", "prompts"),
        *("history.jsonl", "sessions", "archived_sessions"),
    )
    private_entries = ("auth.json", ".credentials.json")
    idle_reset_slides = True

    def read_usage(self, login: Login) -> Reading:
        return reading_of(_ask(login, "account/rateLimits/read"))

    def identify(self, login: Login) -> Identity:
        billing = self.billing_source(login)
        identity = Identity(logged_in=billing is not None, billing=billing)
        if identity.billing == "subscription":
            # This part needs the network, and a login is good without it.
            with suppress(Unavailable):
                answer = _ask(login, "account/read", {"refreshToken": False})
                account = answer.get("account") or {}
                identity.email, identity.plan = account.get("email"), account.get("planType")
                identity.organisation = (answer.get("workspaceRouting") or {}).get("chatgptAccountId")
        return identity

    def billing_source(self, login: Login) -> Billing | None:
        settings = tomllib.loads("\n".join(_CODEX.connection_arguments(login)[1::2]))
        services = settings.get("model_providers", {}).values()
        # `login status` knows of neither, and both take the place of a ChatGPT login.
        if _CODEX.environment(login).get("CODEX_API_KEY") or any(
            service.get("env_key") or not service.get("requires_openai_auth") for service in services
        ):
            return "api"
        status = _CODEX.ask(login, "login", "status")
        if status.returncode:
            return None
        return "api" if "API key" in status.stderr else "subscription"


def _ask(login: Login, method: str, params: dict[str, Any] | None = None) -> dict[str, Any]:
    argv = [_CODEX.binary(), "app-server", *_CODEX.connection_arguments(login), *BARE]
    return request(argv, _CODEX.environment(login), method, params)


def reading_of(answer: dict[str, Any]) -> Reading:
    plan = answer.get("rateLimits") or {}
    windows = list(_windows(plan, ""))
    for name, limit in (answer.get("rateLimitsByLimitId") or {}).items():
        if name != (plan.get("limitId") or "codex"):
            model = limit.get("normalModelSlug") or limit.get("limitName") or name
            windows += _windows(limit, f":{model.lower()}")
    credit = plan.get("credits") or {}
    return Reading(
        windows=windows,
        plan=plan.get("planType"),
        can_overspend=bool(credit.get("hasCredits") or credit.get("unlimited")),
    )


def _windows(limit: dict[str, Any], scope: str) -> Iterator[Window]:
    for window in filter(None, (limit.get("primary"), limit.get("secondary"))):
        if minutes := window.get("windowDurationMins"):
            kind = kind_lasting(minutes) + scope
            yield Window(kind=kind, used_percent=window["usedPercent"], resets_at=window.get("resetsAt"))
