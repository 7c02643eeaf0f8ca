"""Confine a command with this platform's sandbox, and say why when none can start."""

import shutil
import subprocess
import sys
from pathlib import Path

from shiftboss.model.files import read_tail
from shiftboss.model.text import first_line
from shiftboss.sandbox import bubblewrap, seatbelt
from shiftboss.sandbox.policy import Policy

_ON_MACOS = sys.platform == "darwin"
_INSTALLERS = {
    "apt-get": "sudo apt-get install bubblewrap socat",
    "dnf": "sudo dnf install bubblewrap socat",
    "pacman": "sudo pacman -S bubblewrap socat",
    "zypper": "sudo zypper install bubblewrap socat",
    "apk": "sudo apk add bubblewrap socat",
}
_APPARMOR_FIX = (
    "Let bubblewrap use user namespaces: "
    "echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' "
    "| sudo tee /etc/apparmor.d/bwrap && sudo systemctl reload apparmor"
)
_KERNEL_SWITCHES = (
    ("kernel/apparmor_restrict_unprivileged_userns", "1", _APPARMOR_FIX),
    ("kernel/unprivileged_userns_clone", "0", "Run: sudo sysctl -w kernel.unprivileged_userns_clone=1"),
    ("user/max_user_namespaces", "0", "Run: sudo sysctl -w user.max_user_namespaces=15000"),
)


def confine(policy: Policy, argv: list[str]) -> list[str]:
    """Spawn the result with `policy.env` alone: the sandbox can read its parent's environment."""
    return (seatbelt.wrap if _ON_MACOS else bubblewrap.wrap)(policy, argv)


def sandbox_fix(sysctl: Path = Path("/proc/sys")) -> str | None:
    """None if a sandbox starts here; otherwise what the operator has to do."""
    if not _ON_MACOS and not (shutil.which("bwrap") and shutil.which("socat")):
        install = next((line for tool, line in _INSTALLERS.items() if shutil.which(tool)), None)
        return f"Install bubblewrap and socat: {install}" if install else "Install bubblewrap and socat"
    root = Path("/")
    nothing = Policy(root, root, writable=(), readable=(), pinned=(), hidden=(), domains=(), env={})
    probe = subprocess.run(
        confine(nothing, ["/bin/sh", "-c", ":"]), env={}, capture_output=True, text=True, timeout=30
    )
    if probe.returncode == 0:
        return None
    for switch, bad_value, fix in _KERNEL_SWITCHES:
        if read_tail(sysctl / switch, 20).strip() == bad_value:
            return fix
    return f"Allow this machine or container to create sandboxes ({first_line(probe.stderr, 200)})"
