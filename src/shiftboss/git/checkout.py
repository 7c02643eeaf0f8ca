"""Make a private checkout. Once an agent has had it, git runs there only inside the sandbox."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from shiftboss.git import large_files
from shiftboss.git.command import NO_USER_CONFIG, Git
from shiftboss.git.mirror import MAX_SUBMODULE_DEPTH, Mirror, init_repository
from shiftboss.model.files import remove_tree
from shiftboss.model.specs import Source

MAX_EXPORT_BYTES = 512 * 1024 * 1024
_IN_PARALLEL_IF_LARGE = ("-c", "checkout.workers=0", "-c", "checkout.thresholdForParallelism=2000")
# What running the tests leaves behind, under names that no source has.
_NEVER_COMMITTED = "__pycache__/\n.pytest_cache/\n.coverage\n.tox/\n.nyc_output/\n.eslintcache\n.DS_Store\n"

# Whatever set-up leaves behind is not the agent's work, so it must stay out of the diff.
FORGET_SETUP_OUTPUT = r"""
git -c core.quotePath=false ls-files --others --exclude-standard --directory |
  sed 's/[][*?\\]/\\&/g; s,^,/,' >> .git/info/exclude
git diff --quiet || git checkout -q -- .
"""


def create_checkout(path: Path, mirror: Mirror, source: Source) -> None:
    """Does nothing if it exists. A half-made one never has the real name."""
    if path.exists():
        return
    draft = path.with_suffix(".draft")
    remove_tree(draft)
    _populate(draft, mirror, source, source.commit, MAX_SUBMODULE_DEPTH)
    copy_in(draft, source, source.copies)
    draft.rename(path)


def switch_checkout(path: Path, mirror: Mirror, source: Source) -> None:
    """Move to the source's commit and keep what set-up made. Only where no agent's code has run."""
    _check_out(path, mirror, source, source.commit, MAX_SUBMODULE_DEPTH)


def copy_in(path: Path, source: Source, names: Sequence[str]) -> None:
    """Copy from the operator's checkout, though never over a commit's own file, or through its link."""
    for name in names:
        original, copy = Path(source.origin or "", name), path / name
        if not os.path.lexists(copy) and _is_plain(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copytree(original, copy, symlinks=True) if original.is_dir() else shutil.copy(
                original, copy
            )


def remove_copies(path: Path, names: Sequence[str]) -> None:
    for copy in filter(_is_plain, (path / name for name in names)):
        remove_tree(copy) if copy.is_dir() else copy.unlink(missing_ok=True)


def _is_plain(path: Path) -> bool:
    return os.path.realpath(path) == str(path)


def _populate(path: Path, mirror: Mirror, source: Source, commit: str, depth: int) -> None:
    init_repository(path, commit)
    dot_git = path / ".git"
    (dot_git / "objects/info/alternates").write_text(f"{mirror.path / 'objects'}\n")
    if (mirror.path / "shallow").exists():
        shutil.copy(mirror.path / "shallow", dot_git)
    name, email = (json.dumps(text, ensure_ascii=False) for text in (source.author_name, source.author_email))
    with (dot_git / "config").open("a", encoding="utf-8", errors="replace") as config:
        config.write(f"[user]\n\tname = {name}\n\temail = {email}\n[gc]\n\tauto = 0\n")
        config.write(large_files.FILTER_CONFIG if mirror.large_files.exists() else "")
    (dot_git / "hooks").mkdir()
    (dot_git / "info").mkdir()
    copied = "".join("/" + re.sub(r"[][\\ ]", r"\\\g<0>", name) + "\n" for name in source.copies)
    (dot_git / "info/exclude").write_text(f"{_NEVER_COMMITTED}{source.ignore}\n{copied}", encoding="utf-8")
    _check_out(path, mirror, source, commit, depth)
    # Pinned, or an agent could point it at a config of its own for the CLI's unconfined git to read.
    (dot_git / "commondir").write_text(".\n")


def _check_out(path: Path, mirror: Mirror, source: Source, commit: str, depth: int) -> None:
    # A commit's .lfsconfig must not send git-lfs anywhere. `lfs checkout` uses local objects only.
    git = Git(path, NO_USER_CONFIG | {"GIT_LFS_SKIP_SMUDGE": "1"})
    git(*_IN_PARALLEL_IF_LARGE, "checkout", "--quiet", "--force", "-B", source.branch, commit)
    if mirror.large_files.exists():
        wanted = large_files.pointers(mirror.git, "--no-walk", commit)
        large_files.copy_objects(wanted, mirror.large_files, large_files.store_of(path / ".git"))
        git("lfs", "checkout")
    if depth and (path / ".gitmodules").exists():
        for name, pinned in mirror.submodules(commit).items():
            if mirror.has(pinned) and _is_plain(inner := path / name):
                fill = _check_out if (inner / ".git").exists() else _populate
                fill(inner, mirror, source.model_copy(update={"copies": []}), pinned, depth - 1)
