"""The policy as arguments for bubblewrap, on Linux."""

import os
import shutil
from pathlib import Path

from shiftboss.sandbox.policy import Policy
from shiftboss.sandbox.toolchains import SYSTEM, is_within

# /etc/resolv.conf is often a link into one of these.
_RESOLVERS = (
    "/run/systemd/resolve/stub-resolv.conf",
    "/run/NetworkManager/resolv.conf",
    "/mnt/wsl/resolv.conf",
)


def wrap(policy: Policy, argv: list[str]) -> list[str]:
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
    command += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for system in (*SYSTEM, *(_RESOLVERS if policy.open_network else ())):
        command += ["--ro-bind-try", system, system]
    if policy.open_network:
        command.append("--share-net")
    real = {seen: str(path) for path, seen in policy.stand_ins}
    mounts = {path: ["--tmpfs"] for path in policy.hidden if path.is_dir()}
    mounts |= {path: ["--ro-bind", os.devnull] for path in policy.hidden if path.is_file()}
    for flag, paths in (
        ("--ro-bind", _not_yet_shown(policy)),
        ("--bind", policy.writable),
        ("--ro-bind", policy.pinned),
    ):
        mounts |= {path: [flag, real.get(path, str(path))] for path in paths}
    # Outer paths first, so that the innermost rule wins.
    for path in sorted(mounts, key=lambda path: len(path.parts)):
        command += [*mounts[path], str(path)]
    return [*command, "--chdir", str(policy.directory), "--", *argv]


def _not_yet_shown(policy: Policy) -> list[Path]:
    """Each mount costs start-up time, and one on top of a link that already shows would fail."""
    return [
        path
        for path in policy.readable
        if (is_within(path, policy.hidden) or not is_within(path, SYSTEM))
        and not (path.is_symlink() and policy.shows(path.parent))
    ]
