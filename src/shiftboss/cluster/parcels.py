"""Commits on their way between two mirrors, as one tar file."""

import hashlib
import io
import re
import shutil
import tarfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from shiftboss.git.command import GitError
from shiftboss.git.mirror import Mirror, init_repository, kept_ref
from shiftboss.model.files import locked, remove_tree

_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_LFS_OBJECT = re.compile("lfs/objects/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{64}")


def newest_commits(mirror: Mirror) -> list[str]:
    """What to tell a sender, so that it can leave out the history that we have."""
    if not mirror.path.exists():
        return []
    return mirror.git(
        "for-each-ref", "--count=200", "--sort=-committerdate", "--format=%(objectname)", kept_ref("")
    ).split()


def pack(mirror: Mirror, commits: Collection[str], theirs: Collection[str], parcel: Path) -> None:
    """The commits with their submodules' and their LFS files, less what is reachable from `theirs`."""
    wanted = list(dict.fromkeys(each for commit in commits for each in _with_submodules(mirror, commit)))
    asked = "".join(f"{commit}\n" for commit in theirs if _COMMIT.fullmatch(commit))
    known = [
        line.split()[0]
        for line in mirror.git("cat-file", "--batch-check", stdin=asked.encode()).splitlines()
        if " commit " in line
    ]
    revisions = "".join(f"{line}\n" for line in (*wanted, *(f"^{commit}" for commit in known))).encode()
    members = {
        "commits": " ".join(wanted).encode(),
        "pack": mirror.git.raw("pack-objects", "--quiet", "--revs", "--stdout", stdin=revisions),
    }
    with tarfile.open(parcel, "w") as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
        for name in ("shallow", *_lfs_files(mirror, revisions)):
            if (mirror.path / name).is_file():
                tar.add(mirror.path / name, name)


def unpack(mirror: Mirror, parcel: Path, *, from_agent: bool) -> None:
    """An agent's objects must pass fsck. The operator's history is taken as it is."""
    with tarfile.open(parcel, "r:") as tar, locked(mirror.path.with_suffix(".lock")):
        files = {entry.name: file for entry in tar if entry.isfile() and (file := tar.extractfile(entry))}
        commits = files["commits"].read().decode().split()
        if not commits or not all(map(_COMMIT.fullmatch, commits)):
            raise GitError("The parcel names no commits.")
        if not mirror.path.exists():
            draft = mirror.path.with_suffix(".draft")
            remove_tree(draft)
            init_repository(draft, commits[0], "--bare")
            draft.rename(mirror.path)
        if "shallow" in files and not from_agent:
            (mirror.path / "shallow").write_bytes(files["shallow"].read())
        mirror.git.raw(
            "index-pack", "--stdin", *(["--strict"] if from_agent else []), stdin=files["pack"].read()
        )
        # Fails unless every object that the commits need is here.
        mirror.git("rev-list", "--quiet", "--objects", *commits, "--not", "--all")
        for name in filter(_LFS_OBJECT.fullmatch, files):
            _store_lfs_object(files[name], mirror.path / name)
        for commit in commits:
            mirror.keep(commit)


def _with_submodules(mirror: Mirror, commit: str) -> Iterator[str]:
    yield commit
    for pinned in mirror.submodules(commit).values():
        if mirror.has(pinned):
            yield from _with_submodules(mirror, pinned)


def _lfs_files(mirror: Mirror, revisions: bytes) -> list[str]:
    if not (mirror.path / "lfs").exists():
        return []
    # A pointer is a small blob.
    small = mirror.git.raw(
        "rev-list",
        "--objects",
        "--no-object-names",
        "--filter=combine:blob:limit=1k+object:type=blob",
        "--stdin",
        stdin=revisions,
    )
    oids = re.findall(
        rb"^oid sha256:([0-9a-f]{64})$", mirror.git.raw("cat-file", "--batch", stdin=small), re.M
    )
    return [f"lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}" for oid in map(bytes.decode, set(oids))]


def _store_lfs_object(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with (draft := path.with_suffix(".draft")).open("w+b") as file:
        shutil.copyfileobj(content, file)
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != path.name:
        draft.unlink()
        raise GitError(f"The LFS object {path.name} does not have that hash.")
    draft.rename(path)
