"""The commands that put the wake helper in place as a system service, and take it away again."""

import os
import sys
from pathlib import Path

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import read_tail, write_atomically
from shiftboss.model.home import Home

SOURCE = Path(__file__).with_name("wake_helper.py")
# Root must not run an interpreter that the operator, or anything running as them, can change.
_PYTHON = "/usr/bin/python3"


def request_file(home: Home) -> Path:
    return home.root / "wake.json"


class WakeService:
    def __init__(self, home: Home, platform: str = sys.platform, root: Path = Path("/")) -> None:
        self.home, self.is_mac = home, platform == "darwin"
        self.name = f"shiftboss-wake-{os.getuid()}"
        # On a Mac, /usr/local may belong to the operator.
        folder = "Library/PrivilegedHelperTools" if self.is_mac else "usr/local/libexec"
        self.helper = root / folder / f"{self.name}.py"
        unit = (
            f"Library/LaunchDaemons/{self.name}.plist"
            if self.is_mac
            else f"etc/systemd/system/{self.name}.service"
        )
        self.unit = root / unit

    @property
    def installed(self) -> bool:
        return self.unit.exists()

    @property
    def current(self) -> bool:
        return read_tail(self.unit, 100_000) == self.render() and read_tail(
            self.helper, 100_000
        ) == read_tail(SOURCE, 100_000)

    def render(self) -> str:
        argv = [_PYTHON, "-I", "-S", str(self.helper), str(request_file(self.home)), str(os.getuid())]
        if not all(word.isprintable() for word in argv):
            raise Unavailable(
                "The wake helper needs a SHIFTBOSS_HOME without control characters in its path."
            )
        if self.is_mac:
            import plistlib

            return plistlib.dumps({"Label": self.name, "ProgramArguments": argv, "KeepAlive": True}).decode()
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})
        command = " ".join(f'"{word.translate(escapes)}"' for word in argv)
        return (
            "[Unit]\nDescription=Wakes this machine for Shiftboss\n\n"
            f"[Service]\nExecStart={command}\nRestart=always\nRestartSec=30\n"
            "NoNewPrivileges=yes\nProtectSystem=strict\nProtectHome=read-only\nPrivateNetwork=yes\n\n"
            "[Install]\nWantedBy=multi-user.target\n"
        )

    def install_commands(self) -> list[list[str]]:
        """Each is to be run as root."""
        draft = self.home.root / self.unit.name
        write_atomically(draft, self.render())
        as_root = ["install", "-o", "0", "-g", "0", "-m", "0644"]
        copy = [
            ["mkdir", "-p", str(self.helper.parent)],
            [*as_root, str(SOURCE), str(self.helper)],
            [*as_root, str(draft), str(self.unit)],
        ]
        if self.is_mac:
            old = [["launchctl", "bootout", f"system/{self.name}"]] if self.installed else []
            return [*old, *copy, ["launchctl", "bootstrap", "system", str(self.unit)]]
        return [
            *copy,
            ["systemctl", "daemon-reload"],
            *(["systemctl", v, self.name] for v in ("enable", "restart")),
        ]

    def uninstall_commands(self) -> list[list[str]]:
        stop = (
            ["launchctl", "bootout", f"system/{self.name}"]
            if self.is_mac
            else ["systemctl", "disable", "--now", self.name]
        )
        return [stop, ["rm", "-f", str(self.unit), str(self.helper)]]
