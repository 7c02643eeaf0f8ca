"""Which commits are the operator's own, and how they make commits."""

import os
import re
from pathlib import Path

from shiftboss.git.command import Git
from shiftboss.git.mirror import Mirror

# A delivered branch is still an agent's work until they merge it.
_THEIR_REFS = (
    *("--exclude=shiftboss/*", "--branches", "--exclude=*/shiftboss/*", "--remotes", "--tags"),
    *("--exclude=*/origin/shiftboss/*", "--glob=refs/shiftboss/origin", "--glob=refs/shiftboss/upstream"),
)
_ANCESTORS_SEARCHED = 1000
_CONVENTIONAL = re.compile(r"(feat|fix|chore|docs|refactor|test|build|ci|perf|style|revert)(\(.+\))?!?: ")


def newest_own_ancestor(repository: Git, mirror: Mirror, commit: str) -> str | None:
    """The commit itself, if it is on a branch, remote or tag of theirs."""
    if repository.attempt("rev-list", "-1", commit, "--not", *_THEIR_REFS, "--") == "":
        return commit
    ancestors = mirror.git.raw("rev-list", "--date-order", f"-{_ANCESTORS_SEARCHED}", commit, "--")
    answers = repository("cat-file", "--batch-check=%(objectname)", stdin=ancestors).splitlines()
    present = [answer for answer in answers if " " not in answer]
    foreign = set(repository("rev-list", *present, "--not", *_THEIR_REFS, "--").split()) if present else set()
    return next((ancestor for ancestor in present if ancestor not in foreign), None)


def uses_conventional_commits(mirror: Mirror, commit: str) -> bool:
    subjects = mirror.git("log", "-20", "--no-merges", "--format=%s", commit, "--").splitlines()
    return 2 * sum(1 for subject in subjects if _CONVENTIONAL.match(subject)) > len(subjects)


def hooks_folder(repository: Git, names: tuple[str, ...]) -> Path | None:
    """The folder of their git hooks, if it has any of these."""
    # The last value is the one with which we switch hooks off for our own commands.
    *chosen, _ = repository("config", "--type=path", "--get-all", "core.hooksPath").split("\n")
    folder = repository.directory / chosen[-1] if chosen else repository.common_directory() / "hooks"
    return folder if any(os.access(folder / name, os.X_OK) for name in names) else None
