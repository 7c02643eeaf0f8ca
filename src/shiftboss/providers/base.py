"""What the runner needs from a provider, and the parts that all of them share."""

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from shiftboss.model.errors import Unavailable
from shiftboss.model.runs import Event, Failure, Tally
from shiftboss.model.specs import Login, RunSpec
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
    # Empty files that the CLI's sandbox leaves in the checkout when it is killed.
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

    def find_binary(self) -> str | None:
        found = shutil.which(os.environ.get(f"SHIFTBOSS_{self.name.upper()}_BIN") or self.name)
        return os.path.abspath(found) if found else None

    def binary(self) -> str:
        if found := self.find_binary():
            return found
        raise Unavailable(self.install_fix())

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
        try:
            return subprocess.run(
                [self.binary(), *arguments],
                env=self.environment(login),
                cwd="/",
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=30,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Unavailable(f"{self.title} could not be started: {error}") from None


def text_of(content: object) -> str:
    """Content is a string, or a list of blocks of which some have text."""
    if isinstance(content, list):
        return "\n".join(block.get("text") or f"[{block.get('type')}]" for block in content)
    return "" if content is None else str(content)
