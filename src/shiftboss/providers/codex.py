"""Codex, driven through `codex exec`."""

import json
import os
import tomllib
from pathlib import Path
from types import MappingProxyType
from typing import Any

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import write_atomically
from shiftboss.model.runs import Event, Failure, Tally
from shiftboss.model.specs import Login, RunSpec
from shiftboss.providers import codex_stream
from shiftboss.providers.base import MCP_SERVER, Launch, LoginStatus, Provider
from shiftboss.providers.codex_app_server import request
from shiftboss.sandbox.policy import Policy

_TOKEN_VARIABLE = "SHIFTBOSS_MCP_TOKEN"
_FEATURES_OFF = (
    *("plugins", "remote_plugin", "apps", "hooks", "shell_snapshot"),
    # Otherwise a run without a network never ends, instead of waiting outside and spending nothing.
    "unbounded_connection_retries",
)
# A run ignores the operator's config.toml, which could loosen the sandbox. These keys only say
# which service and model to use, and none of them holds a secret.
_CARRIED_OVER = (
    *("model", "model_reasoning_effort", "model_provider", "openai_base_url", "chatgpt_base_url"),
    *("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id"),
)
_CARRIED_OVER_FOR_PROVIDER = (
    *("name", "base_url", "env_key", "wire_api", "query_params", "env_http_headers", "requires_openai_auth"),
    *("request_max_retries", "stream_max_retries", "stream_idle_timeout_ms"),
)


class Codex(Provider):
    name = "codex"
    title = "Codex"
    home_variable = "CODEX_HOME"
    credential_file = "auth.json"
    login_arguments = "login"
    default_max_runs = 1
    result_line = MappingProxyType({"type": "turn.completed"})

    def launch(self, spec: RunSpec, policy: Policy, folder: Path) -> Launch:
        settings = self._connection(spec.login) | self._confinement(spec, policy)
        settings["developer_instructions"] = spec.instructions
        chosen = {"model": spec.model, "model_reasoning_effort": spec.effort}
        settings |= {key: value for key, value in chosen.items() if value}
        env = self.environment(spec.login) | policy.env
        env["PATH"] = f"{_failing_git(folder)}{os.pathsep}{env['PATH']}"
        if spec.tools:
            env[_TOKEN_VARIABLE] = spec.tools.token
            settings[f"mcp_servers.{MCP_SERVER}"] = {
                "url": spec.tools.url,
                "bearer_token_env_var": _TOKEN_VARIABLE,
                "required": True,
                "default_tools_approval_mode": "approve",
            }
        argv = [self.binary(), "exec", "--json", "--skip-git-repo-check"]
        argv += ["--ignore-user-config", "--ignore-rules", "--strict-config", *_as_arguments(settings)]
        if spec.result_schema:
            write_atomically(folder / "result-schema.json", json.dumps(spec.result_schema))
            argv += ["--output-schema", str(folder / "result-schema.json")]
        return Launch([*argv, *(["resume", spec.session] if spec.session else []), "-"], env)

    def _confinement(self, spec: RunSpec, policy: Policy) -> dict[str, Any]:
        # An allow-list: in this sandbox, a readable path does not show through a denied one.
        filesystem = {":minimal": "read"}
        filesystem |= dict.fromkeys(map(str, (*self._install(policy), *policy.readable)), "read")
        filesystem |= dict.fromkeys(map(str, policy.writable), "write")
        filesystem |= dict.fromkeys(map(str, policy.pinned), "read")
        secrets = [_TOKEN_VARIABLE, "CODEX_API_KEY", "OPENAI_*", *spec.login.pass_env, *spec.login.env]
        return {
            "approval_policy": "never",
            "default_permissions": "shiftboss",
            "web_search": "disabled",
            "allow_login_shell": False,
            "agents.enabled": False,
            "shell_environment_policy": {"exclude": secrets, "set": {"PATH": policy.env["PATH"]}},
            # Without the network no port can be bound; without the proxy every host is reachable.
            "features": {"network_proxy": True} | dict.fromkeys(_FEATURES_OFF, False),
            "permissions.shiftboss": {
                "filesystem": filesystem,
                "network": {"enabled": True, "domains": dict.fromkeys(policy.domains, "allow")},
            },
        }

    def _install(self, policy: Policy) -> list[Path]:
        """Codex starts each command through its own binary, so the sandbox must show it."""
        binary = Path(self.binary()).resolve()
        package = binary.parent.parent
        is_package = (package / "package.json").exists() or (package / "codex-resources").exists()
        return (
            [package]
            if is_package and not any(p.is_relative_to(package) for p in policy.hidden)
            else [binary]
        )

    def _connection(self, login: Login) -> dict[str, Any]:
        file = self.home(login) / "config.toml"
        try:
            theirs = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
        except ValueError as error:
            raise Unavailable(f"{file} is not valid TOML: {error}") from None
        settings = {key: theirs[key] for key in _CARRIED_OVER if key in theirs}
        if service := theirs.get("model_providers", {}).get(name := theirs.get("model_provider")):
            kept = {key: service[key] for key in _CARRIED_OVER_FOR_PROVIDER if key in service}
            settings["model_providers"] = {name: kept}
        if url := self.environment(login).get("OPENAI_BASE_URL"):
            settings["openai_base_url"] = url
        return settings

    def read(self, line: dict[str, Any], tally: Tally) -> list[Event]:
        return codex_stream.read(line, tally)

    def classify_silent_exit(self, stderr: str) -> Failure | None:
        if "no rollout found" in stderr:
            return "session_lost"
        return "tools" if "required MCP server" in stderr else None

    def login_status(self, login: Login) -> LoginStatus:
        answer = self.ask(login, "login", "status")
        if answer.returncode == 0:
            return LoginStatus(True, "ChatGPT" if "ChatGPT" in answer.stderr else "API key")
        # `login status` knows nothing of a key in the environment, or of another service.
        if "CODEX_API_KEY" in self.environment(login) or "model_providers" in self._connection(login):
            return LoginStatus(True, "API key")
        return LoginStatus(False if "Not logged in" in answer.stderr else None, "")

    def limit_reset(self, login: Login) -> float | None:
        argv = [self.binary(), "app-server", *_as_arguments(self._connection(login))]
        limits = request(argv, self.environment(login), "account/rateLimits/read").get("rateLimits") or {}
        windows = [window for name in ("primary", "secondary") if (window := limits.get(name))]
        # Work goes on when the last spent window resets. With none spent, the fullest is the cause.
        fullest: dict[str, Any] = max(
            windows, key=lambda w: (min(w["usedPercent"], 100), w.get("resetsAt") or 0), default={}
        )
        resets_at: float | None = fullest.get("resetsAt")
        return resets_at


def _failing_git(folder: Path) -> Path:
    """Codex runs `git status` outside its sandbox, where a planted repository could run commands."""
    stub = folder / "bin" / "git"
    write_atomically(stub, "#!/bin/sh\nexit 1\n")
    stub.chmod(0o700)
    return stub.parent


def _as_arguments(settings: dict[str, Any]) -> list[str]:
    return [part for key, value in settings.items() for part in ("-c", f"{key}={_toml(value)}")]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
