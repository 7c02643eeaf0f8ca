"""Git's three-way merge of one file, outside any checkout."""

import tempfile
from pathlib import Path

from shiftboss.git.command import Git, GitError


def merge_file(git: Git, current: bytes, base: bytes, other: bytes, *options: str) -> bytes | None:
    """`current` with what `other` changed since `base`. None on a conflict, and for a binary file."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("current", "base", "other")]
        for file, content in zip(files, (current, base, other), strict=True):
            file.write_bytes(content)
        try:
            return git.raw("merge-file", "--stdout", *options, *map(str, files))
        except GitError:
            return None
