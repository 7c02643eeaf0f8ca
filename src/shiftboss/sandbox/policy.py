"""The one confinement policy: what is writable, what is readable, what is hidden, what is reachable."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import remove_tree
from shiftboss.model.home import Home
from shiftboss.model.specs import Source, Workspace
from shiftboss.sandbox.caches import (
    CACHE_FIRST_VARIABLES,
    OFFLINE_VARIABLES,
    agents_cache,
    cache_variables,
    setup_cache,
)
from shiftboss.sandbox.toolchains import PROXY_VARIABLES, inherited_variables, is_within, toolchain_paths

ON_MACOS = sys.platform == "darwin"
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
    # Writable and readable paths inside these show through.
    hidden: tuple[Path, ...]
    domains: tuple[str, ...]
    env: dict[str, str]
    open_network: bool = False
    # Ports of the machine's own loopback that are reachable.
    ports: tuple[int, ...] = ()
    # Pairs of a real path, and the writable or readable path at which it appears. Linux only.
    stand_ins: tuple[tuple[Path, Path], ...] = ()

    def showing(self, *paths: Path) -> "Policy":
        """But never a folder that holds something hidden, as a careless link to HOME would."""
        safe = (path for path in paths if not any(is_within(hidden, [path]) for hidden in self.hidden))
        return replace(self, readable=(*self.readable, *safe))

    def exports(self) -> str:
        """The variables as a shell script."""
        return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in self.env.items())

    def shows(self, path: Path) -> bool:
        """Whether the innermost rule about this path is one that allows reading."""
        rules = dict.fromkeys(self.hidden, False) | dict.fromkeys((*self.readable, *self.writable), True)
        return next((rules[outer] for outer in (path, *path.parents) if outer in rules), False)


def policy_for(home: Home, workspace: Workspace, temp: Path) -> Policy:
    directory, access, source = home.checkout(workspace.uid), workspace.access, workspace.source
    hidden = (Path.home().resolve(), home.root, temp.parent, *map(Path, access.hidden))
    writable = [directory, temp, *map(Path, access.writable)]
    readable = [*toolchain_paths(hidden), *map(Path, access.readable)]
    env = inherited_variables() | {"TMPDIR": str(temp), "GIT_CONFIG_GLOBAL": os.devnull}
    pinned: tuple[Path, ...] = ()
    if source:
        cache = agents_cache(home, source.project)
        cache.mkdir(parents=True, exist_ok=True)
        writable += [directory / ".git", cache]
        readable.append(home.mirror(source.project) / "objects")
        if ON_MACOS:
            # What set-up installs there points into its own cache.
            readable.append(setup_cache(home, source.project))
        pinned = tuple(directory / ".git" / name for name in PINNED_GIT_FILES)
        hidden += tuple(path.resolve() for path in _secret_files(source) if path.exists())
        env |= cache_variables(cache, directory)
    return Policy(
        directory=directory,
        temp=temp,
        writable=tuple(path for path in writable if path.exists()),
        readable=tuple(path for path in readable if path.exists() and path not in hidden),
        pinned=pinned,
        hidden=hidden,
        domains=tuple(access.domains),
        env=env | {name: _expanded(value, env) for name, value in access.env.items()},
    )


def network_variables(policy: Policy) -> dict[str, str]:
    """They tell package managers how much of a network to expect."""
    if policy.open_network:
        return inherited_variables(*PROXY_VARIABLES)
    return CACHE_FIRST_VARIABLES if policy.domains else OFFLINE_VARIABLES


def read_only(policy: Policy) -> Policy:
    """The checkout can be looked at, but not changed."""
    writable = tuple(path for path in policy.writable if not is_within(path, [policy.directory]))
    return replace(policy.showing(policy.directory), writable=writable, pinned=())


def for_trusted_setup(policy: Policy, home: Home, source: Source) -> Policy:
    """The network, the secrets, and the cache that agents cannot write. Never for an agent's commit."""
    own, shared = setup_cache(home, source.project), agents_cache(home, source.project)
    own.mkdir(exist_ok=True)
    files = _secret_files(source)
    real = {file.resolve() for file in files}
    policy = replace(
        policy,
        hidden=tuple(path for path in policy.hidden if path not in real),
        env=inherited_variables(*PROXY_VARIABLES, *source.secrets.variables) | policy.env,
        open_network=True,
    ).showing(*files, *real)
    if ON_MACOS:
        writable = tuple(own if path == shared else path for path in policy.writable)
        return replace(policy, writable=writable, env=policy.env | cache_variables(own, policy.directory))
    # At the same path, because tools record where their cache is. Cargo looks for its files there too.
    cargo = [file for file in files if file.parent.name == ".cargo"]
    stand_ins = ((own, shared), *((file, shared / "cargo" / file.name) for file in cargo))
    return replace(policy.showing(*(seen for _, seen in stand_ins[1:])), stand_ins=stand_ins)


def _secret_files(source: Source) -> list[Path]:
    return [Path(file) for file in source.secrets.files if file.startswith("/")]


def _expanded(value: str, env: dict[str, str]) -> str:
    """So that a project can add to PATH. Every other `$` stays as it is."""
    for name in ("PATH", "HOME"):
        value = value.replace(f"${{{name}}}", env.get(name, "")).replace(f"${name}", env.get(name, ""))
    return value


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
