"""Has a branch's work reached another, whether by a merge, a rebase or a squash?"""

from typing import Literal

from shiftboss.git.command import Git
from shiftboss.git.merge_file import merge_file

# Without context, a patch stays the same when the lines around it have changed meanwhile.
_PATCH = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--full-index", "-U0")
_LOG = ("log", "-p", *_PATCH, "--no-merges", "--no-show-signature", "--format=commit %H")
_MOST_PATHS = 500


def merged(git: Git, commit: str, base: str | None, target: str) -> Literal["whole", "own"] | None:
    """All that the target lacked of it, or only its `own` commits: those since `base`."""
    fork = git.attempt("merge-base", commit, target)
    if not fork or fork == commit:
        return "whole" if fork else None
    if fork == target:
        return None
    if _has_changes(git, fork, commit, fork, target):
        return "whole"
    is_stacked = base and base != fork and git.attempt("merge-base", base, fork) == fork
    return "own" if base and is_stacked and _has_changes(git, base, commit, fork, target) else None


def _has_changes(git: Git, start: str, commit: str, fork: str, target: str) -> bool:
    touched = git("diff", "--name-only", "--no-renames", "-z", start, commit, "--").split("\0")[:-1]
    if not touched:
        return False
    # Limited to these files, a squash that took in other work as well still matches.
    paths = [f":(literal){path}" for path in touched] if len(touched) <= _MOST_PATHS else []
    if (
        git.attempt("diff", "--quiet", "--no-ext-diff", "--no-textconv", commit, target, "--", *paths)
        is not None
    ):
        return True
    if not (theirs := _patch_ids(git, *_LOG, "--full-history", f"{fork}..{target}", "--", *paths)):
        return False
    as_one = _patch_ids(git, "diff", *_PATCH, start, commit, "--")
    one_by_one = _patch_ids(git, *_LOG, f"{start}..{commit}", "--")
    is_alike = any(ours and ours <= theirs for ours in (as_one, one_by_one))
    return is_alike and not _would_change(git, start, commit, target, touched)


def _would_change(git: Git, start: str, commit: str, target: str, paths: list[str]) -> bool:
    """A patch's id says nothing of where in a file it applies, so another's like change elsewhere shares it."""
    before, ours, theirs = (git.read_files(revision, paths) for revision in (start, commit, target))
    return any(
        merge_file(git, theirs[path], before[path], ours[path], "--ours") not in (None, theirs[path])
        for path in before.keys() & ours.keys() & theirs.keys()
        if ours[path] != theirs[path]
    )


def _patch_ids(git: Git, *command: str) -> set[str]:
    patches = git.raw(*command)
    return {line.split()[0] for line in git("patch-id", "--stable", stdin=patches).splitlines()}
