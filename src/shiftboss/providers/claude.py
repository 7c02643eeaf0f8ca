"""Claude Code, driven through `claude -p`."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import write_atomically
from shiftboss.model.runs import Event, Tally
from shiftboss.model.specs import Login, RunSpec
from shiftboss.providers import claude_stream
from shiftboss.providers.base import MCP_SERVER, Launch, LoginStatus, Provider
from shiftboss.providers.claude_servers import brought_servers
from shiftboss.providers.guidance import Guidance, find_guidance
from shiftboss.sandbox.policy import ON_MACOS, Policy
from shiftboss.sandbox.toolchains import SYSTEM, is_within

_TOOLS = "Bash,Read,Write,Edit,Glob,Grep,Task"
_READING_TOOLS = "Bash,Read,Glob,Grep,Task"
_SECRET_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS")
# The sandbox mounts empty files over these, which would break `git add -A`.
_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".idea", ".mcp.json"),
    *(".profile", ".ripgreprc", ".vscode", ".zprofile", ".zshrc"),
)
MANAGED_SETTINGS = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


class Claude(Provider):
    name = "claude"
    title = "Claude Code"
    home_variable = "CLAUDE_CONFIG_DIR"
    credential_file = ".credentials.json"
    login_arguments = "auth login"
    result_line = MappingProxyType({"type": "result"})
    offline_line = MappingProxyType({"subtype": "api_retry", "error_status": None})
    litter = (*_PLACEHOLDERS, ".claude")

    def launch(self, spec: RunSpec, policy: Policy, folder: Path) -> Launch:
        ignore = policy.temp / "placeholders.gitignore"
        write_atomically(ignore, "".join(f"/{name}\n" for name in (*_PLACEHOLDERS, ".claude/")))
        ignoring = {"COUNT": "1", "KEY_0": "core.excludesFile", "VALUE_0": str(ignore)}
        for_commands = policy.env | {f"GIT_CONFIG_{name}": value for name, value in ignoring.items()}
        write_atomically(folder / "env.sh", replace(policy, env=for_commands).exports())
        guidance, servers = (
            self.guidance(spec.login, policy.directory),
            _our_server(spec) | self.chosen_servers(spec),
        )
        policy = policy.showing(*guidance.folders_outside(policy.directory))
        write_atomically(folder / "settings.json", json.dumps(self._settings(spec, policy)))
        write_atomically(folder / "mcp.json", json.dumps({"mcpServers": servers}))
        write_atomically(folder / "instructions.md", f"{spec.instructions}\n\n{guidance.text()}".strip())
        options = {
            "--output-format": "stream-json",
            "--settings": folder / "settings.json",
            "--mcp-config": folder / "mcp.json",
            "--permission-mode": "acceptEdits",
            "--permission-prompts": "none",
            "--tools": _READING_TOOLS if spec.read_only else _TOOLS,
            "--allowed-tools": ",".join(["Bash", *(f"mcp__{name}" for name in {MCP_SERVER: None} | servers)]),
            # With the variable below, this brings back CLAUDE.md, which --restricted drops.
            "--add-dir": policy.directory,
            "--append-system-prompt-file": folder / "instructions.md",
            "--json-schema": spec.result_schema and json.dumps(spec.result_schema, separators=(",", ":")),
            "--resume": spec.session,
            "--model": spec.model,
            "--effort": spec.effort,
            "--max-budget-usd": spec.limits.dollars,
            "--max-turns": spec.limits.turns,
        }
        argv = [self.binary(), "-p", "--verbose", "--restricted", "--strict-mcp-config"]
        argv += [part for flag, value in options.items() if value for part in (flag, str(value))]
        own = {
            "CLAUDE_CODE_TMPDIR": str(policy.temp),
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_ENV_FILE": str(folder / "env.sh"),
        }
        return Launch(argv, self.run_environment(spec.login, policy, folder) | own)

    def guidance(self, login: Login, checkout: Path) -> Guidance:
        homes = self.homes(login)
        return find_guidance(
            checkout,
            [home / "CLAUDE.md" for home in homes],
            native=[checkout / "CLAUDE.md", checkout / ".claude/CLAUDE.md"],
            skill_folders=[home / "skills" for home in homes],
        )

    def servers_in(self, home: Path) -> dict[str, Any]:
        usual = home == (Path.home() / ".claude").resolve()
        servers: dict[str, Any] = {}
        for file in filter(
            Path.exists, ((Path.home() if usual else home) / ".claude.json", home / ".claude.json")
        ):
            try:
                servers |= json.loads(file.read_text(encoding="utf-8-sig")).get("mcpServers", {})
            except ValueError as error:
                raise Unavailable(f"{file} is not valid JSON: {error}") from None
        # A copy that `shiftboss run` made must not outrank the usual home's newer definition.
        brought = brought_servers(home)
        return {name: server for name, server in servers.items() if server != brought.get(name)}

    def _settings(self, spec: RunSpec, policy: Policy) -> dict[str, Any]:
        secrets = dict.fromkeys((*_SECRET_VARIABLES, *spec.login.pass_env, *spec.login.env))
        hidden = (*policy.hidden, self.home(spec.login), *_everything_else())
        shown = (*policy.writable, *policy.readable, *self.programs())
        frozen = (policy.directory,) if spec.read_only else policy.pinned
        return {
            "disableAllHooks": True,
            "autoMemoryEnabled": False,
            "permissions": {"deny": ["Agent(isolation:*)"]},
            "sandbox": {
                "enabled": True,
                "failIfUnavailable": True,
                "allowUnsandboxedCommands": False,
                "autoAllowBashIfSandboxed": True,
                "filesystem": {
                    "denyRead": [str(path) for path in hidden],
                    "allowRead": [str(path) for path in shown],
                    "allowWrite": [str(path) for path in policy.writable if path.name != ".git"],
                    "denyWrite": [str(path) for path in frozen],
                },
                "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in secrets]},
                "network": {
                    "allowedDomains": policy.domains,
                    "strictAllowlist": True,
                    "allowLocalBinding": True,
                },
            },
        }

    def read(self, line: dict[str, Any], tally: Tally) -> list[Event]:
        return claude_stream.read(line, tally)

    def login_status(self, login: Login) -> LoginStatus:
        answer = self.ask(login, "auth", "status")
        try:
            status = json.loads(answer.stdout)
            facts = (status.get(key) for key in ("email", "authMethod", "subscriptionType", "loginExpiresAt"))
            return LoginStatus(bool(status["loggedIn"]), ", ".join(str(fact) for fact in facts if fact))
        except (ValueError, KeyError, AttributeError):
            return LoginStatus(None, "")

    def problems(self, folder: Path = MANAGED_SETTINGS) -> list[tuple[str, str]]:
        found = []
        for file in (
            *folder.glob("managed-settings.json"),
            *sorted(folder.glob("managed-settings.d/*.json")),
        ):
            try:
                settings = json.loads(file.read_text(encoding="utf-8-sig"))
                permissions = settings.get("permissions", {})
            except (OSError, ValueError, AttributeError) as error:
                found.append((f"{file} cannot be read: {error}", "Ask your administrator to repair it"))
                continue
            missing = [
                rule for rule in ("Bash", f"mcp__{MCP_SERVER}") if rule not in permissions.get("allow", [])
            ]
            if settings.get("allowManagedPermissionRulesOnly") and missing:
                found.append(
                    (
                        f"{file} sets allowManagedPermissionRulesOnly, so Claude ignores what we allow",
                        f"Ask your administrator to add {' and '.join(missing)} to permissions.allow there",
                    )
                )
            if "disable" in (s.get("disableBypassPermissionsMode") for s in (settings, permissions)):
                found.append((f"{file} sets disableBypassPermissionsMode, which runs never use", ""))
        return found


def _everything_else() -> list[Path]:
    """This sandbox shows whatever is not denied, so deny what our other sandboxes leave out."""
    if ON_MACOS:
        return [Path("/Volumes")]
    needed = (*SYSTEM, "/dev", "/proc", "/sys", "/nix")
    return [
        Path(entry)
        for entry in os.scandir("/")
        if entry.is_dir(follow_symlinks=False) and not is_within(entry.path, needed)
    ]


def _our_server(spec: RunSpec) -> dict[str, Any]:
    if not spec.tools:
        return {}
    # Literally, because a variable would reach the agent's shell.
    headers = {"Authorization": f"Bearer {spec.tools.token}"}
    return {MCP_SERVER: {"type": "http", "url": spec.tools.url, "headers": headers}}
