"""A thread's private checkout. Once an agent has had it, git runs there only inside the sandbox."""

import json
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from shiftboss.git.command import NO_USER_CONFIG, Git, GitError
from shiftboss.git.mirror import Mirror, init_repository
from shiftboss.model.files import remove_tree
from shiftboss.model.specs import Source
from shiftboss.sandbox.confine import confine
from shiftboss.sandbox.policy import Policy

MAX_EXPORT_BYTES = 512 * 1024 * 1024
_NEVER_COMMITTED = "__pycache__/\n.pytest_cache/\n.DS_Store\n"

# Whatever set-up leaves behind is not the agent's work, so it must stay out of the diff.
FORGET_SETUP_OUTPUT = r"""
git -c core.quotePath=false ls-files --others --exclude-standard --directory |
  sed 's/[][*?\\]/\\&/g; s,^,/,' >> .git/info/exclude
git diff --quiet || git checkout -q -- .
"""

# Arguments: empty files that a killed CLI's sandbox leaves, then the path that fetch appends.
_COMMIT_LEFTOVERS_AND_SERVE = """
{
  rm -f .git/index.lock .git/HEAD.lock .git/config.lock
  while [ $# -gt 1 ]; do
    if [ -f "$1" ] && [ ! -s "$1" ] && [ -z "$(git ls-files -- "$1")" ]; then rm -f "$1"; fi
    shift
  done
  git add --all --ignore-errors
  [ $? -le 1 ] || exit 1
  git diff --cached --quiet || git -c core.hooksPath=/dev/null commit -qm "$MESSAGE" || exit 1
} </dev/null >&2
exec git upload-pack .
"""


def create_checkout(path: Path, mirror: Mirror, source: Source) -> None:
    """Does nothing if it exists. A half-made one never has the real name."""
    if path.exists():
        return
    draft = path.with_suffix(".draft")
    remove_tree(draft)
    _populate(draft, mirror, source, source.commit)
    draft.rename(path)


def _populate(path: Path, mirror: Mirror, source: Source, commit: str) -> None:
    init_repository(path, commit)
    dot_git = path / ".git"
    (dot_git / "objects/info/alternates").write_text(f"{mirror.path / 'objects'}\n")
    if (mirror.path / "shallow").exists():
        shutil.copy(mirror.path / "shallow", dot_git)
    name, email = (json.dumps(text, ensure_ascii=False) for text in (source.author_name, source.author_email))
    with (dot_git / "config").open("a", encoding="utf-8", errors="replace") as config:
        config.write(f"[user]\n\tname = {name}\n\temail = {email}\n[gc]\n\tauto = 0\n")
    (dot_git / "hooks").mkdir()
    (dot_git / "info").mkdir()
    (dot_git / "info/exclude").write_text(f"{_NEVER_COMMITTED}{source.ignore}\n", encoding="utf-8")
    Git(path, NO_USER_CONFIG)("checkout", "--quiet", "-b", source.branch, commit)
    # Pinned, or an agent could point it at a config of its own for the CLI's unconfined git to read.
    (dot_git / "commondir").write_text(".\n")
    if (path / ".gitmodules").exists():
        for submodule, pinned in mirror.submodules(commit).items():
            if mirror.has(pinned):
                _populate(path / submodule, mirror, source, pinned)


def export(policy: Policy, mirror: Mirror, ref: str, message: str, litter: Sequence[str] = ()) -> str:
    """Commit what is uncommitted, and fetch the checkout's HEAD into the mirror, fsck'd and size-capped."""
    variables = [f"{name}={value}" for name, value in (policy.env | {"MESSAGE": message}).items()]
    serve = confine(policy, ["/bin/sh", "-c", _COMMIT_LEFTOVERS_AND_SERVE, "export", *litter])
    try:
        mirror.git.raw(
            *("-c", "transfer.fsckObjects=true", "-c", "fetch.unpackLimit=1"),
            *("fetch", "--quiet", "--no-tags", "--no-write-fetch-head"),
            f"--upload-pack={shlex.join(['env', '-i', *variables, *serve])}",
            *("--", str(policy.directory), f"+HEAD:{ref}"),
            # What arrives is one pack file, so a limit on file size caps it.
            prefix=["/bin/sh", "-c", 'ulimit -f "$0" && exec "$@"', str(MAX_EXPORT_BYTES // 512)],
        )
    except GitError as error:
        raise GitError(
            f"The commits could not be taken out of {policy.directory}. They must pass git fsck and pack to "
            f"at most {MAX_EXPORT_BYTES >> 20} MiB. {error}"
        ) from None
    head = mirror.git("rev-parse", "--verify", f"{ref}^{{commit}}")
    mirror.keep(head)
    return head
