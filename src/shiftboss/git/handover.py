"""Bring an approved commit into the operator's repository as they would have made it."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from shiftboss.git import large_files
from shiftboss.git.command import Git, GitError
from shiftboss.git.mirror import Mirror, Moved

_SIGNED = "refs/shiftboss/signed"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
# Long enough to type a passphrase or touch a key.
_SIGNING_TIMEOUT = 120


class Handed(NamedTuple):
    commit: str
    approved: str
    # The new commit of each submodule that got a branch.
    submodules: dict[str, str]

    def record(self) -> dict[str, Any]:
        signed = {"approvedCommit": self.approved, "signedCommit": self.commit}
        return (signed if self.commit != self.approved else {}) | (
            {"submodules": self.submodules} if self.submodules else {}
        )


def hand_over(repository: Path, mirror: Mirror, base: str, commit: str, branch: str) -> Handed:
    """Safe to repeat. It makes no branch in the repository itself."""
    git, branched = Git(repository), {}
    _fetch(git, mirror, base, commit)
    for moved in _own_submodule_commits(repository, mirror, base, commit):
        inner = Git(repository / moved.path)
        _fetch(inner, mirror, moved.old, moved.new)
        # A name of its own for each commit, so that no branch ever moves.
        inner("update-ref", f"refs/heads/{branch}-{moved.new[:7]}", moved.new)
        branched[moved.path] = moved.new
    return Handed(_sign(git, base, commit) if _signs(git) else commit, commit, branched)


def handed_over_as(repository: Path, commit: str) -> str:
    return Git(repository).resolve(f"{_SIGNED}/{commit}") or commit


def describe_handover(repository: Path, mirror: Mirror, base: str, commit: str) -> list[str]:
    signing = ["Sign the commits with your key, which changes their ids and not their files."]
    return (signing if _signs(Git(repository)) else []) + [
        f"Put {moved.new[:10]} on a new branch in the submodule {moved.path}; pushing that is left to you."
        for moved in _own_submodule_commits(repository, mirror, base, commit)
    ]


def push_large_files(repository: Path, mirror: Mirror, remote: str, commit: str) -> None:
    """What git-lfs's pre-push hook would do, had we not switched hooks off."""
    if mirror.large_files.exists():
        Git(repository)("lfs", "push", remote, commit)


def _own_submodule_commits(repository: Path, mirror: Mirror, base: str, commit: str) -> list[Moved]:
    return [
        moved
        for moved in mirror.moved_submodules(base, commit)
        if (repository / moved.path / ".git").exists()
        and not Git(repository / moved.path).attempt("for-each-ref", "--contains", moved.new, "refs/remotes")
    ]


def _fetch(git: Git, mirror: Mirror, base: str, commit: str) -> None:
    git(*_FETCH, "--refmap=", "--", str(mirror.path), commit)
    if mirror.large_files.exists():
        wanted = large_files.pointers(mirror.git, commit, f"^{base}")
        large_files.copy_objects(wanted, mirror.large_files, large_files.store_of(git.common_directory()))


def _signs(git: Git) -> bool:
    return git.attempt("config", "--type=bool", "commit.gpgsign") == "true"


def _sign(git: Git, base: str, commit: str) -> str:
    """Make each new commit again with a signature. A commit that was signed before keeps that twin."""
    listed = git("for-each-ref", "--format=%(refname:strip=3) %(objectname)", _SIGNED)
    twins = {old: new for old, new in (line.split() for line in listed.splitlines())}
    theirs = ("--remotes", "--glob=refs/shiftboss/origin", "--glob=refs/shiftboss/upstream")
    for line in git(
        "rev-list", "--topo-order", "--reverse", "--parents", commit, "--not", base, *theirs
    ).splitlines():
        old, *parents = line.split()
        if old not in twins:
            twins[old] = _signed_twin(git, old, [twins.get(parent, parent) for parent in parents])
            git("update-ref", f"{_SIGNED}/{old}", twins[old])
    return twins.get(commit, commit)


def _signed_twin(git: Git, commit: str, parents: list[str]) -> str:
    head, _, message = git.raw("cat-file", "commit", commit).partition(b"\n\n")
    dated = re.search(rb"^author .* (\d+ [+-]\d{4})$", head, re.M)
    # The author is the operator, whatever the agent wrote: their key must vouch for nobody else's name.
    signer = Git(git.directory, {"GIT_AUTHOR_DATE": f"@{dated[1].decode()}"} if dated else {})
    lineage = [part for parent in parents for part in ("-p", parent)]
    try:
        twin = signer(
            "commit-tree", "-S", *lineage, f"{commit}^{{tree}}", stdin=message, timeout=_SIGNING_TIMEOUT
        )
    except GitError as error:
        raise GitError(f"The commit could not be signed. Unlock your signing key. {error}") from None
    if len(set(git("rev-parse", f"{commit}^{{tree}}", f"{twin}^{{tree}}").split())) != 1:
        raise GitError(f"Signing changed the files of {commit}")
    return twin
