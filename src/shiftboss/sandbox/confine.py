"""Confine a command with this platform's sandbox, and say why when none can start."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from shiftboss.model.files import read_tail
from shiftboss.model.text import first_line
from shiftboss.sandbox import bubblewrap, seatbelt
from shiftboss.sandbox.policy import ON_MACOS, Policy
from shiftboss.sandbox.toolchains import PROXY_VARIABLES, inherited_variables

_GATEWAY = Path(__file__).resolve().with_name("gateway.py")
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
    return (seatbelt.wrap if ON_MACOS else bubblewrap.wrap)(policy, argv)


def confine_job(policy: Policy, argv: list[str]) -> tuple[list[str], dict[str, str]]:
    """A command that also reaches the policy's domains and ports, and the environment to spawn it with."""
    # Set only inside: what starts the sandbox is not confined, and LD_LIBRARY_PATH may name an agent's folder.
    env = {"SHIFTBOSS_ENV": policy.exports()}
    argv = ["/bin/sh", "-c", 'eval "$SHIFTBOSS_ENV"; unset SHIFTBOSS_ENV; exec "$@"', "job", *argv]
    if policy.open_network or not (policy.domains or policy.ports):
        return confine(policy, argv), env
    gateway = [str(Path(sys.executable).resolve()), "-I", "-S", str(_GATEWAY)]
    # On macOS the sandbox shares the machine's loopback, so services need no relay.
    ports = json.dumps([] if ON_MACOS else policy.ports)
    inside = [*gateway, "inside", ports, "proxy" if policy.domains else "", *argv]
    confined = confine(policy.showing(Path(sys.base_prefix).resolve(), _GATEWAY), inside)
    upstream = {f"UPSTREAM_{name}": value for name, value in inherited_variables(*PROXY_VARIABLES).items()}
    return [*gateway, "outside", ports, json.dumps(policy.domains), *confined], env | upstream


def sandbox_fix(sysctl: Path = Path("/proc/sys")) -> str | None:
    """None if a sandbox starts here; otherwise what the operator has to do."""
    if not ON_MACOS and not (shutil.which("bwrap") and shutil.which("socat")):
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
