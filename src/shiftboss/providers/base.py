"""What the runner needs from a provider, and the parts that all of them share."""

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import write_atomically
from shiftboss.model.runs import Event, Failure, Tally
from shiftboss.model.specs import Login, RunSpec
from shiftboss.providers.brief_process import run_briefly
from shiftboss.providers.guidance import Guidance
from shiftboss.providers.shims import behind_shims
from shiftboss.sandbox.policy import Policy
from shiftboss.sandbox.toolchains import PROXY_VARIABLES, inherited_variables

MCP_SERVER = "shiftboss"


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]


class LoginStatus(NamedTuple):
    # None when the CLI's answer could not be understood.
    logged_in: bool | None
    description: str


class Provider(ABC):
    name: str
    title: str
    home_variable: str
    # Inside the home. We never open it; its timestamp shows a new login.
    credential_file: str
    login_arguments: str
    # Parallel runs of one login race to refresh its token.
    default_max_runs = 2
    # The supervisor matches these against whole output lines: the turn is over; the network is away.
    result_line: Mapping[str, Any]
    offline_line: Mapping[str, Any] | None = None
    # Where in the checkout the CLI's sandbox leaves empty files when it is killed.
    litter: tuple[str, ...] = ()

    @abstractmethod
    def launch(self, spec: RunSpec, policy: Policy, folder: Path) -> Launch:
        """The command for a run. Its prompt arrives on stdin; other files go in `folder`."""

    @abstractmethod
    def read(self, line: dict[str, Any], tally: Tally) -> list[Event]:
        """Turn one line of output into events, and note in the tally what it means."""

    @abstractmethod
    def login_status(self, login: Login) -> LoginStatus: ...

    def classify_silent_exit(self, stderr: str) -> Failure | None:
        """For a CLI that ended before its first event, when only it has written to stderr."""
        return None

    def limit_reset(self, login: Login) -> float | None:
        """When a plan limit ends, for a CLI whose events do not say."""
        return None

    def problems(self) -> list[tuple[str, str]]:
        """Settings of this machine that break runs, each with its fix."""
        return []

    def guidance(self, login: Login, checkout: Path) -> Guidance:
        """The instructions and skills that a run in this checkout gets."""
        return Guidance([], [], [])

    def servers_in(self, home: Path) -> dict[str, Any]:
        """The MCP servers that are defined in one of the CLI's homes."""
        return {}

    def mcp_definitions(self, login: Login) -> dict[str, Any]:
        """The operator's own MCP servers: those of their usual home, and this account's."""
        return {
            name: server for home in self.homes(login)[::-1] for name, server in self.servers_in(home).items()
        }

    def chosen_servers(self, spec: RunSpec) -> dict[str, Any]:
        """A server is not confined, so it must not start among an agent's files."""
        defined = self.mcp_definitions(spec.login) if spec.workspace.servers else {}
        chosen = {
            name: defined[name] for name in spec.workspace.servers if name in defined and name != MCP_SERVER
        }
        for server in (server for server in chosen.values() if "command" in server):
            script = 'cd "$1" && export PATH="$2" && unset TMPDIR && shift 2 && exec "$@"'
            place = [server.get("cwd") or str(Path.home()), inherited_variables()["PATH"]]
            server["args"] = ["-c", script, "mcp", *place, server["command"], *server.get("args", [])]
            server["command"] = "/bin/sh"
        return chosen

    def homes(self, login: Login) -> list[Path]:
        """The account's home, and then the one that the operator uses by hand."""
        return list(dict.fromkeys((self.home(login), self.home(Login(provider=self.name)))))

    def run_environment(self, login: Login, policy: Policy, folder: Path) -> dict[str, str]:
        """For the CLI itself, which is not confined. A project's variables go only to its commands."""
        # Codex runs git outside its sandbox, where a planted repository could run commands.
        stub = folder / "bin" / "git"
        write_atomically(stub, "#!/bin/sh\nexit 1\n")
        stub.chmod(0o700)
        env = self.environment(login)
        return env | {"PATH": f"{stub.parent}{os.pathsep}{env['PATH']}", "TMPDIR": str(policy.temp)}

    def find_binary(self) -> str | None:
        found = shutil.which(os.environ.get(f"SHIFTBOSS_{self.name.upper()}_BIN") or self.name)
        return os.path.abspath(found) if found else None

    def binary(self) -> str:
        if found := self.find_binary():
            return found
        raise Unavailable(self.install_fix())

    def programs(self) -> list[Path]:
        """The real files of the CLI: what we start, and what that starts if it is a shell script."""
        return list(behind_shims(Path(self.binary()), self.name))

    def install_fix(self) -> str:
        return f"Install {self.title}, or point SHIFTBOSS_{self.name.upper()}_BIN at it"

    def home(self, login: Login) -> Path:
        chosen = login.home or login.env.get(self.home_variable) or os.environ.get(self.home_variable)
        return Path(chosen or Path.home() / f".{self.name}").resolve()

    def environment(self, login: Login) -> dict[str, str]:
        """An allow-list, so that a key in the operator's shell can never change who is billed."""
        # The session bus lets a CLI reach the keyring that holds its login.
        inherited = (*PROXY_VARIABLES, "DBUS_SESSION_BUS_ADDRESS", self.home_variable, *login.pass_env)
        return (
            inherited_variables(*inherited)
            | login.env
            | ({self.home_variable: login.home} if login.home else {})
        )

    def ask(self, login: Login, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run one of the CLI's own commands that uses no model."""
        return run_briefly([self.binary(), *arguments], self.environment(login))


def text_of(content: object) -> str:
    """Content is a string, or a list of blocks of which some have text."""
    if isinstance(content, list):
        return "\n".join(block.get("text") or f"[{block.get('type')}]" for block in content)
    return "" if content is None else str(content)
