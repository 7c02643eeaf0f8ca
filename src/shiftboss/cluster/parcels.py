"""Commits on their way between two mirrors, as one tar file."""

import re
import shutil
import tarfile
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from shiftboss.cluster.archives import extract_plain
from shiftboss.git import large_files
from shiftboss.git.command import GitError
from shiftboss.git.mirror import MAX_SUBMODULE_DEPTH, Mirror, init_repository, kept_ref
from shiftboss.model.files import locked, remove_tree

_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


def newest_commits(mirror: Mirror) -> list[str]:
    """What to tell a sender, so that it can leave out the history that we have."""
    if not mirror.path.exists():
        return []
    newest = ("--count=200", "--sort=-committerdate", "--format=%(objectname)")
    return mirror.git("for-each-ref", *newest, kept_ref("")).split()


def pack(mirror: Mirror, commits: Collection[str], theirs: Collection[str], parcel: Path) -> None:
    """The commits with their submodules' and their LFS files, less what is reachable from `theirs`."""
    wanted = list(with_submodules(mirror, commits))
    asked = "".join(f"{commit}\n" for commit in theirs if _COMMIT.fullmatch(commit)).encode()
    found = mirror.git("cat-file", "--batch-check", stdin=asked).splitlines()
    revisions = [*wanted, *(f"^{line.split()[0]}" for line in found if " commit " in line)]
    with tempfile.TemporaryDirectory(dir=parcel.parent) as scratch, tarfile.open(parcel, "w") as tar:
        folder = Path(scratch)
        (folder / "commits").write_text(" ".join(wanted))
        request = "".join(f"{revision}\n" for revision in revisions).encode()
        (folder / "pack").write_bytes(
            mirror.git.raw("pack-objects", "--quiet", "--revs", "--stdout", stdin=request)
        )
        if (mirror.path / "shallow").exists():
            shutil.copy(mirror.path / "shallow", folder)
        if mirror.large_files.exists():
            large_files.store_of(folder).mkdir(parents=True)
            pointers = large_files.pointers(mirror.git, *revisions)
            large_files.copy_objects(pointers, mirror.large_files, large_files.store_of(folder))
        tar.add(folder, ".")


def unpack(mirror: Mirror, parcel: Path, *, from_agent: bool) -> None:
    """An agent's objects must pass fsck. The operator's history is taken as it is."""
    with tempfile.TemporaryDirectory(dir=parcel.parent) as scratch, locked(mirror.path.with_suffix(".lock")):
        folder = Path(scratch)
        try:
            with tarfile.open(parcel, "r:") as tar:
                extract_plain(tar, folder)
            commits, objects = (folder / "commits").read_text().split(), (folder / "pack").read_bytes()
        except (tarfile.TarError, FileNotFoundError) as error:
            raise GitError(f"The parcel of commits is damaged: {error}") from None
        if not commits or not all(map(_COMMIT.fullmatch, commits)):
            raise GitError("The parcel names no commits.")
        if not mirror.path.exists():
            draft = mirror.path.with_suffix(".draft")
            remove_tree(draft)
            init_repository(draft, commits[0], "--bare")
            draft.rename(mirror.path)
        if (folder / "shallow").exists() and not from_agent:
            shutil.copy(folder / "shallow", mirror.path)
        mirror.git.raw("index-pack", "--stdin", *(["--strict"] if from_agent else []), stdin=objects)
        # Fails unless every object that the commits need is here.
        mirror.git("rev-list", "--quiet", "--objects", *commits, "--not", "--all")
        if large_files.store_of(folder).exists():
            mirror.large_files.mkdir(parents=True, exist_ok=True)
            pointers = large_files.pointers(mirror.git, *commits, "--not", "--all")
            large_files.copy_objects(pointers, large_files.store_of(folder), mirror.large_files)
        for commit in commits:
            mirror.keep(commit)


def with_submodules(
    mirror: Mirror, commits: Collection[str], depth: int = MAX_SUBMODULE_DEPTH
) -> Iterator[str]:
    for commit in commits:
        yield commit
        if depth:
            yield from with_submodules(
                mirror, list(filter(mirror.has, mirror.submodules(commit).values())), depth - 1
            )
