"""Codex, driven through `codex exec`."""

import json
import shlex
import tomllib
from dataclasses import replace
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
from shiftboss.providers.guidance import Guidance, find_guidance
from shiftboss.sandbox.policy import Policy
from shiftboss.sandbox.toolchains import SYSTEM, is_within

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
# Codex sends even localhost to its proxy, and kills a whole command, output and all, when that refuses a request.
# A direct connection reaches only the sandbox's own loopback, and otherwise fails as on any machine that is offline.
_LOCALHOST_IS_DIRECT = """unset BASH_ENV ZDOTDIR
export no_proxy=localhost,127.0.0.1,::1
export NO_PROXY=$no_proxy npm_config_noproxy=$no_proxy NPM_CONFIG_NOPROXY=$no_proxy
"""
_ALL_IS_DIRECT = r"""unset BASH_ENV ZDOTDIR $(env | sed -n 's/^\([A-Za-z_]*_[Pp][Rr][Oo][Xx][Yy]\)=.*/\1/p')
"""


class Codex(Provider):
    name = "codex"
    title = "Codex"
    home_variable = "CODEX_HOME"
    credential_file = "auth.json"
    login_arguments = "login"
    default_max_runs = 1
    result_line = MappingProxyType({"type": "turn.completed"})

    def launch(self, spec: RunSpec, policy: Policy, folder: Path) -> Launch:
        guidance = self.guidance(spec.login, policy.directory)
        policy = _with_shell_start(
            policy.showing(*guidance.folders_outside(policy.directory)), folder / "shell"
        )
        settings = self._connection(spec.login) | self._confinement(spec, policy)
        settings["developer_instructions"] = f"{spec.instructions}\n\n{guidance.text()}".strip()
        chosen = {"model": spec.model, "model_reasoning_effort": spec.effort}
        settings |= {key: value for key, value in chosen.items() if value}
        env = self.run_environment(spec.login, policy, folder)
        for name, server in self.chosen_servers(spec).items():
            settings[f"mcp_servers.{name}"] = _without_secrets(name, server, env)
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

    def guidance(self, login: Login, checkout: Path) -> Guidance:
        homes = self.homes(login)
        return find_guidance(
            checkout,
            [home / "AGENTS.md" for home in homes],
            native=[homes[0] / "AGENTS.md", checkout / "AGENTS.md"],
            skill_folders=[*(home / "skills" for home in homes), Path.home() / ".agents/skills"],
        )

    def servers_in(self, home: Path) -> dict[str, Any]:
        servers: dict[str, Any] = _config_in(home).get("mcp_servers", {})
        return servers

    def connection_arguments(self, login: Login) -> list[str]:
        """Which service and model to use, for any of the CLI's commands."""
        return _as_arguments(self._connection(login))

    def _confinement(self, spec: RunSpec, policy: Policy) -> dict[str, Any]:
        # An allow-list: in this sandbox, a readable path does not show through a denied one.
        installs = [path for program in self.programs() for path in _install_of(program, policy)]
        filesystem = {":minimal": "read"}
        filesystem |= dict.fromkeys(map(str, (*installs, *policy.readable)), "read")
        filesystem |= dict.fromkeys(map(str, policy.writable), "write")
        filesystem |= dict.fromkeys(map(str, policy.pinned), "read")
        shown = [*SYSTEM, *filesystem]
        for path in policy.hidden:
            if is_within(path, shown) and path.exists() and not any(is_within(p, [path]) for p in filesystem):
                filesystem[str(path)] = "deny"
        return {
            "approval_policy": "never",
            "default_permissions": "shiftboss",
            "web_search": "disabled",
            "allow_login_shell": False,
            "agents.enabled": False,
            # The operator's own choice is in the config.toml that a run ignores.
            "analytics.enabled": False,
            "shell_environment_policy": {"inherit": "none", "set": policy.env},
            # Without the network no port can be bound; without the proxy every host is reachable.
            "features": {"network_proxy": True} | dict.fromkeys(_FEATURES_OFF, False),
            "permissions.shiftboss": {
                "filesystem": filesystem,
                "network": {"enabled": True, "domains": dict.fromkeys(policy.domains, "allow")},
            },
        }

    def _connection(self, login: Login) -> dict[str, Any]:
        theirs = _config_in(self.home(login))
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
        services = self._connection(login).get("model_providers", {}).values()
        if "CODEX_API_KEY" in self.environment(login) or any(
            not s.get("requires_openai_auth") for s in services
        ):
            return LoginStatus(True, "API key")
        return LoginStatus(False if "Not logged in" in answer.stderr else None, "")

    def limit_reset(self, login: Login) -> float | None:
        argv = [self.binary(), "app-server", *self.connection_arguments(login)]
        limits = request(argv, self.environment(login), "account/rateLimits/read").get("rateLimits") or {}
        windows = [window for name in ("primary", "secondary") if (window := limits.get(name))]
        # Work goes on when the last spent window resets. With none spent, the fullest is the cause.
        fullest: dict[str, Any] = max(
            windows, key=lambda w: (min(w["usedPercent"], 100), w.get("resetsAt") or 0), default={}
        )
        resets_at: float | None = fullest.get("resetsAt")
        return resets_at


def _with_shell_start(policy: Policy, folder: Path) -> Policy:
    """Codex sets its proxy's variables after ours, so bash and zsh have to correct them as they start."""
    write_atomically(file := folder / ".zshenv", _LOCALHOST_IS_DIRECT if policy.domains else _ALL_IS_DIRECT)
    return replace(policy.showing(folder), env={"BASH_ENV": str(file), "ZDOTDIR": str(folder)} | policy.env)


def _install_of(program: Path, policy: Policy) -> list[Path]:
    """Codex starts each command through its own binary, so the sandbox must show it."""
    package = program.parent.parent
    is_package = (package / "package.json").exists() or (package / "codex-resources").exists()
    if not is_package or any(path.is_relative_to(package) for path in policy.hidden):
        return [program]
    # From npm, that is only a launcher. The program is in a package for the platform, often beside it.
    return [package, *(file.parent.resolve() for file in package.parent.glob("codex-*/package.json"))]


def _config_in(home: Path) -> dict[str, Any]:
    file = home / "config.toml"
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
    except ValueError as error:
        raise Unavailable(f"{file} is not valid TOML: {error}") from None


def _without_secrets(name: str, server: dict[str, Any], env: dict[str, str]) -> dict[str, Any]:
    """Every user of the machine can read a command line, so a server's own values move to `env`."""
    server = server | {"default_tools_approval_mode": "approve"}
    stem = f"SHIFTBOSS_SERVER_{name.encode().hex()}"
    if variables := server.pop("env", None):
        env[stem] = "".join(f"export {shlex.quote(f'{key}={value}')};" for key, value in variables.items())
        server["env_vars"] = [*server.get("env_vars", []), stem]
        server["args"][1] = f'eval "${stem}" && {server["args"][1]}'
    for number, (header, value) in enumerate(server.pop("http_headers", {}).items()):
        env[f"{stem}_{number}"] = value
        server.setdefault("env_http_headers", {})[header] = f"{stem}_{number}"
    return server


def _as_arguments(settings: dict[str, Any]) -> list[str]:
    return [part for key, value in settings.items() for part in ("-c", f"{key}={_toml(value)}")]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
