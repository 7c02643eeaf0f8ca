"""Git LFS objects, moved between stores by their hashes. This never runs git-lfs on an agent's files."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from shiftboss.git.command import Git, GitError
from shiftboss.model.values import new_uid

# With these, git-lfs finds nothing to write into a config that it may only read.
FILTER_CONFIG = """[filter "lfs"]
\tclean = git-lfs clean -- %f
\tsmudge = git-lfs smudge -- %f
\tprocess = git-lfs filter-process
\trequired = true
[lfs]
\trepositoryformatversion = 0
\tskipdownloaderrors = true
"""
_POINTER = re.compile(
    rb"^version https://git-lfs\.github\.com/spec/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d+)\n",
    re.M,
)


def store_of(git_directory: Path) -> Path:
    return git_directory / "lfs" / "objects"


def pointers(git: Git, *revisions: str) -> dict[str, int]:
    """Sizes by hash, for the objects that `rev-list` reaches from these."""
    small = ("--objects", "--no-object-names", "--filter=object:type=blob", "--filter=blob:limit=1024")
    blobs = git.raw("rev-list", *small, "--filter-provided-objects", *revisions, "--")
    found = _POINTER.findall(git.raw("cat-file", "--batch", stdin=blobs))
    return {oid.decode(): int(size) for oid, size in found}


def copy_objects(wanted: dict[str, int], source: Path, target: Path) -> list[str]:
    """Returns those that the target still lacks."""
    return [
        oid
        for oid, size in wanted.items()
        if not _path(target, oid).exists() and not _copy(_path(source, oid), _path(target, oid), size)
    ]


def require(missing: Iterable[str], where: str) -> None:
    if lacking := next(iter(missing), None):
        raise GitError(f"The Git LFS object {lacking[:12]} is missing or damaged in {where}")


def _path(store: Path, oid: str) -> Path:
    return store / oid[:2] / oid[2:4] / oid


def _copy(source: Path, target: Path, size: int) -> bool:
    """The source may be a link that an agent planted, so only the right hash is ever kept."""
    if not source.is_file():
        return False
    with open(os.open(source, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size != size:
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        draft, digest = target.with_name(new_uid()), hashlib.sha256()
        with draft.open("wb") as copy:
            while copy.tell() < size and (chunk := file.read(2**20)):
                digest.update(chunk)
                copy.write(chunk)
    if digest.hexdigest() != target.name:
        draft.unlink()
        return False
    draft.rename(target)
    return True
