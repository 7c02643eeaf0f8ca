"""The daemon as a systemd user unit or a LaunchAgent."""

import hashlib
import os
import re
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import write_atomically
from shiftboss.model.home import Home
from shiftboss.model.text import first_line

# launchd gives a job 20 s to end.
_UNLOADING_TIMEOUT = 30


def daemon_command() -> list[str]:
    return [sys.executable, "-P", "-m", "shiftboss", "up", "--foreground"]


class Service(ABC):
    """However it is stopped, only the daemon ends: live runs go on, and are adopted."""

    file: Path

    def __init__(self, home: Home) -> None:
        import platformdirs

        self.home = home
        is_default = home.root == Path(platformdirs.user_data_dir("shiftboss")).resolve()
        self.name = (
            "shiftboss" if is_default else f"shiftboss-{hashlib.sha256(bytes(home.root)).hexdigest()[:8]}"
        )

    @abstractmethod
    def render(self, env: Mapping[str, str]) -> str:
        """The same environment always gives the same bytes."""

    @abstractmethod
    def is_registered(self) -> bool: ...

    @abstractmethod
    def register(self) -> None:
        """Have the manager read the file anew."""

    @abstractmethod
    def unregister(self) -> None: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def call_off_restart(self) -> None:
        """After a crash, the manager waits a while and then starts the daemon again."""

    @abstractmethod
    def pid(self) -> int | None: ...

    @abstractmethod
    def check_manager(self) -> None:
        """Refuse before anything is changed, if this session has no manager."""

    def advice(self) -> list[str]:
        return []

    def stored(self) -> str | None:
        return self.file.read_text(encoding="utf-8", errors="replace") if self.file.exists() else None

    def write(self, text: str) -> None:
        write_atomically(self.file, text, durable=True)


class SystemdUnit(Service):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = config / "systemd/user" / f"{self.name}.service"

    def render(self, env: Mapping[str, str]) -> str:
        lines = [
            "# Written by `shiftboss service install`. Put changes in a drop-in: systemctl --user edit",
            "[Unit]",
            "Description=Shiftboss",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            "Type=exec",
            f"ExecStart={' '.join(map(_quoted, daemon_command()))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in sorted(env.items())),
            "Restart=on-failure",
            "RestartSec=10",
            "# Runs outlive the daemon, and one that runs out of memory does not take it along.",
            "KillMode=process",
            "OOMPolicy=continue",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def check_manager(self) -> None:
        try:
            self._systemctl("show", "--property=Version")
        except Unavailable as error:
            raise Unavailable(
                f"This session has no systemd user manager ({error}). "
                "Run `shiftboss up --foreground` under your own supervisor, or `shiftboss tick` from cron."
            ) from None

    def is_registered(self) -> bool:
        return self._property("UnitFileState") == "enabled" and self._property("NeedDaemonReload") != "yes"

    def register(self) -> None:
        self._systemctl("daemon-reload")
        # By its path, since the manager does not know an XDG_CONFIG_HOME that only a shell's profile sets.
        self._systemctl("enable", str(self.file))

    def unregister(self) -> None:
        self._systemctl("disable", "--now", self.file.name)
        self.file.unlink()
        self._systemctl("daemon-reload")

    def start(self) -> None:
        self._systemctl("start", self.file.name)

    def call_off_restart(self) -> None:
        _attempt("systemctl", "--user", "stop", self.file.name)

    def pid(self) -> int | None:
        return int(self._property("MainPID") or 0) or None

    def advice(self) -> list[str]:
        if _attempt("loginctl", "show-user", str(os.getuid()), "--property=Linger", "--value") == "no":
            return ["It stops when you log out, and so do live runs. To prevent that: loginctl enable-linger"]
        return []

    def _property(self, name: str) -> str | None:
        return _attempt("systemctl", "--user", "show", self.file.name, f"--property={name}", "--value")

    def _systemctl(self, *arguments: str) -> str:
        return _run("systemctl", "--user", *arguments)


class LaunchAgent(Service):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.label = f"local.{self.name}"
        self.file = Path.home() / "Library/LaunchAgents" / f"{self.label}.plist"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.label}"

    def render(self, env: Mapping[str, str]) -> str:
        import plistlib

        job = {
            "Label": self.label,
            "ProgramArguments": daemon_command(),
            "EnvironmentVariables": dict(env),
            "RunAtLoad": True,
            # After a crash, but not after `shiftboss down`.
            "KeepAlive": {"SuccessfulExit": False},
            "AbandonProcessGroup": True,
            # Otherwise launchd throttles the CPU and disk of every build that an agent starts.
            "ProcessType": "Interactive",
            "SoftResourceLimits": {"NumberOfFiles": 10_240},
            "StandardErrorPath": str(self.home.root / "startup.log"),
        }
        return plistlib.dumps(job).decode()

    def check_manager(self) -> None:
        if _attempt("launchctl", "print", self._domain) is None:
            raise Unavailable("A LaunchAgent needs you to be logged in at this Mac's own screen.")

    def is_registered(self) -> bool:
        return self._description() is not None

    def register(self) -> None:
        self._unload()
        _run("launchctl", "enable", self._target)
        _run("launchctl", "bootstrap", self._domain, str(self.file))

    def unregister(self) -> None:
        self._unload()
        self.file.unlink()

    def start(self) -> None:
        if not self.is_registered():
            _run("launchctl", "bootstrap", self._domain, str(self.file))
        _run("launchctl", "kickstart", self._target)

    def call_off_restart(self) -> None:
        # Nothing less than unloading does that. The next login loads it again, and so does `start`.
        if re.search(r"^\s*state = spawn scheduled", self._description() or "", re.MULTILINE):
            self._unload()

    def pid(self) -> int | None:
        found = re.search(r"^\s*pid = (\d+)", self._description() or "", re.MULTILINE)
        return int(found[1]) if found else None

    def _unload(self) -> None:
        """`bootout` returns before the job has gone, and until it has, `bootstrap` fails."""
        _attempt("launchctl", "bootout", self._target)
        deadline = time.monotonic() + _UNLOADING_TIMEOUT
        while self.is_registered() and time.monotonic() < deadline:
            time.sleep(0.1)

    def _description(self) -> str | None:
        return _attempt("launchctl", "print", self._target)


def service_for(home: Home) -> Service:
    return LaunchAgent(home) if sys.platform == "darwin" else SystemdUnit(home)


def _quoted(word: str) -> str:
    escaped = re.sub(r'[\\"\x00-\x1f]', lambda match: f"\\x{ord(match[0]):02x}", word)
    return f'"{escaped.replace("%", "%%")}"'


def _run(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        raise Unavailable(f"{command[0]} is not installed, or did not answer") from None
    if done.returncode:
        raise Unavailable(f"`{' '.join(command)}` failed: {first_line(done.stderr, 300)}")
    return done.stdout.strip()


def _attempt(*command: str) -> str | None:
    try:
        return _run(*command)
    except Unavailable:
        return None
