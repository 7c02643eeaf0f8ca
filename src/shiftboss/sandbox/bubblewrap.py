"""The policy as arguments for bubblewrap, on Linux."""

import shutil
from pathlib import Path

from shiftboss.sandbox.policy import Policy

_SYSTEM = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store")
# /etc/resolv.conf is often a link into one of these.
_RESOLVERS = (
    "/run/systemd/resolve/stub-resolv.conf",
    "/run/NetworkManager/resolv.conf",
    "/mnt/wsl/resolv.conf",
)


def wrap(policy: Policy, argv: list[str]) -> list[str]:
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
    command += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for system in (*_SYSTEM, *(_RESOLVERS if policy.open_network else ())):
        command += ["--ro-bind-try", system, system]
    if policy.open_network:
        command.append("--share-net")
    mounts = dict.fromkeys((path for path in policy.hidden if path.is_dir()), "--tmpfs")
    mounts |= dict.fromkeys(_not_yet_shown(policy), "--ro-bind")
    mounts |= dict.fromkeys(policy.writable, "--bind")
    mounts |= dict.fromkeys(policy.pinned, "--ro-bind")
    # Outer paths first, so that the innermost rule wins.
    for path in sorted(mounts, key=lambda path: len(path.parts)):
        command += (
            ["--tmpfs", str(path)] if mounts[path] == "--tmpfs" else [mounts[path], str(path), str(path)]
        )
    return [*command, "--chdir", str(policy.directory), "--", *argv]


def _not_yet_shown(policy: Policy) -> list[Path]:
    """Each mount costs start-up time, so leave out those that the system folders already cover."""
    system = tuple(f"{folder}/" for folder in _SYSTEM)
    hidden = tuple(f"{folder}/" for folder in policy.hidden)
    return [p for p in policy.readable if not f"{p}/".startswith(system) or f"{p}/".startswith(hidden)]
