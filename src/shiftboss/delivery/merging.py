"""A commit and the branch that it is meant for, merged in the mirror without a checkout."""

from typing import NamedTuple

from shiftboss.git.command import NO_USER_CONFIG, Git, GitError
from shiftboss.git.mirror import Mirror
from shiftboss.git.repository import Base

# Fixed, so that the same two commits always give the same merge.
_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Shiftboss"), ("EMAIL", "shiftboss@localhost"), ("DATE", "@1 +0000"))
}
# Git exits with 1 on a conflict, which is an answer and no failure.
_ONE_IS_FINE = ("/bin/sh", "-c", '"$@"; [ $? -le 1 ]', "merge")


class Merge(NamedTuple):
    commit: str | None
    conflicts: list[str]


def is_ancestor(mirror: Mirror, older: str, newer: str) -> bool:
    return older == newer or mirror.git.attempt("merge-base", "--is-ancestor", older, newer) is not None


def trial_merge(mirror: Mirror, tip: str, commit: str) -> Merge | None:
    """None if git cannot tell: it is older than 2.38, or the two have no history in common."""
    try:
        listed = mirror.git.raw(
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            tip,
            commit,
            prefix=_ONE_IS_FINE,
        )
    except GitError:
        return None
    tree, *conflicts = listed.decode(errors="replace").rstrip("\0").split("\0")
    if conflicts:
        return Merge(None, conflicts)
    git = Git(mirror.path, NO_USER_CONFIG | _IDENTITY)
    merged = git("commit-tree", "-p", tip, "-p", commit, "-m", "Trial merge", tree)
    mirror.keep(merged)
    return Merge(merged, [])


def catch_up_note(target: Base, conflicts: list[str], first: str | None = None) -> str:
    """`first` is a later commit of the work that it stands on."""
    before = f"`git merge {first}`, which has changed the work below yours, and then " if first else ""
    trouble = (
        f"conflicts with yours in: {', '.join(conflicts[:20])}"
        if conflicts
        else "your work has to include it"
    )
    return (
        f"{target.name} has moved, and {trouble}.\n"
        f"Run {before}`git merge {target.commit}` (your checkout has that commit), keep the intent of both sides, "
        "test the result and commit it."
    )
