"""The one confinement policy: what is writable, what is readable, what is hidden, what is reachable."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import remove_tree
from shiftboss.model.home import Home
from shiftboss.model.specs import Workspace
from shiftboss.sandbox.toolchains import cache_variables, inherited_variables, toolchain_paths

# Git outside the sandbox would run whatever these name.
PINNED_GIT_FILES = ("config", "hooks", "commondir")


@dataclass(frozen=True)
class Policy:
    directory: Path
    temp: Path
    writable: tuple[Path, ...]
    readable: tuple[Path, ...]
    # Read-only although they lie inside a writable path.
    pinned: tuple[Path, ...]
    # For sandboxes that show everything else. Writable and readable paths show through.
    hidden: tuple[Path, ...]
    domains: tuple[str, ...]
    env: dict[str, str]
    open_network: bool = False


def policy_for(home: Home, workspace: Workspace, temp: Path) -> Policy:
    directory, access, source = home.checkout(workspace.uid), workspace.access, workspace.source
    hidden = (Path.home().resolve(), home.root, temp.parent, *map(Path, access.hidden))
    writable = [directory, temp, *map(Path, access.writable)]
    readable = [*toolchain_paths(hidden), *map(Path, access.readable)]
    env = inherited_variables() | {"TMPDIR": str(temp), "GIT_CONFIG_GLOBAL": os.devnull}
    pinned: tuple[Path, ...] = ()
    if source:
        cache = home.cache(source.project)
        cache.mkdir(parents=True, exist_ok=True)
        writable += [directory / ".git", cache]
        readable.append(home.mirror(source.project) / "objects")
        pinned = tuple(directory / ".git" / name for name in PINNED_GIT_FILES)
        env |= cache_variables(cache)
    return Policy(
        directory=directory,
        temp=temp,
        writable=tuple(path for path in writable if path.exists()),
        readable=tuple(path for path in readable if path.exists()),
        pinned=pinned,
        hidden=hidden,
        domains=tuple(access.domains),
        env=env | access.env,
    )


@contextmanager
def private_temp(uid: str) -> Iterator[Path]:
    """A run's TMPDIR. It lies outside the home because the paths of sockets in it must stay short."""
    root = Path("/tmp").resolve() / f"shiftboss-{os.getuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    status = root.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise Unavailable(f"{root} must be a directory that only you can use. Remove it.")
    temp = root / uid
    temp.mkdir(exist_ok=True)
    yield temp
    # Not after an error: the process that uses it may still be running.
    remove_tree(temp)
