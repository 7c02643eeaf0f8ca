"""Commits in a checkout that its HEAD does not lead to: stashes and other branches."""

import os
from itertools import islice
from pathlib import Path

# The size of a HEAD file that holds a commit, by SHA-1 and by SHA-256.
_DETACHED = (41, 65)

# Makes them further parents of HEAD, whose files stay as they are, and names them in the message.
GATHER_SIDE_WORK = """
set -e
rm -f .git/HEAD.lock
branches=$(git for-each-ref --no-merged HEAD --format='%(objectname) branch %(refname:short)' refs/heads)
stashes=$(git stash list --format='%H stash %gs')
found=$(printf '%s\\n%s\\n' "$branches" "$stashes" | sed '/^$/d')
[ -n "$found" ] || exit 0
parents=$(printf '%s\\n' "$found" | sed 's/ .*//; s/^/-p /')
gathered=$(git commit-tree -p HEAD $parents -m "Stashes and side branches" -m "$found" 'HEAD^{tree}')
git update-ref HEAD "$gathered"
"""


def may_have_side_work(checkout: Path) -> bool:
    """An agent wrote these files, so none is opened."""
    dot_git = checkout / ".git"
    branches = (name for _, _, names in os.walk(dot_git / "refs/heads") for name in names)
    return (
        any(os.path.lexists(dot_git / name) for name in ("refs/stash", "packed-refs"))
        or len(list(islice(branches, 2))) > 1
        or (os.path.lexists(head := dot_git / "HEAD") and head.lstat().st_size in _DETACHED)
    )
