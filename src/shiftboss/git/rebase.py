"""Move commits of the mirror onto another base, in a scratch repository that no agent has touched."""

import shutil
from pathlib import Path

from shiftboss.git.command import NO_USER_CONFIG, Git
from shiftboss.git.mirror import Mirror, init_repository, kept_ref
from shiftboss.git.repository import Settings
from shiftboss.model.files import remove_tree


def rebase(mirror: Mirror, scratch: Path, head: str, old: str, new: str, committer: Settings) -> str | None:
    """The new head, now in the mirror. None if the commits conflict with the new base."""
    remove_tree(scratch)
    init_repository(scratch, head)
    try:
        (scratch / ".git/objects/info/alternates").write_text(f"{mirror.path / 'objects'}\n")
        if (mirror.path / "shallow").exists():
            shutil.copy(mirror.path / "shallow", scratch / ".git")
        who = {"GIT_COMMITTER_NAME": committer.author_name, "GIT_COMMITTER_EMAIL": committer.author_email}
        git = Git(scratch, NO_USER_CONFIG | who)
        git("checkout", "--quiet", "--detach", head)
        if git.attempt("rebase", "--quiet", "--onto", new, old) is None:
            return None
        moved = git("rev-parse", "HEAD")
        mirror.git("fetch", "--quiet", "--no-tags", "--", str(scratch), f"+HEAD:{kept_ref(moved)}")
        return moved
    finally:
        remove_tree(scratch)
