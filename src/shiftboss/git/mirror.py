"""A project's bare mirror. Checkouts borrow its objects, so nothing in it is ever pruned."""

from pathlib import Path
from typing import NamedTuple

from shiftboss.git.command import NO_USER_CONFIG, Git
from shiftboss.model.files import locked, remove_tree

_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--find-renames")


class FileChange(NamedTuple):
    path: str
    # None for a binary file.
    added: int | None
    removed: int | None
    renamed_from: str | None


def init_repository(path: Path, commit: str, *options: str) -> None:
    """An empty repository that can hold this commit."""
    path.mkdir(parents=True, exist_ok=True)
    hashes = "sha256" if len(commit) == 64 else "sha1"
    Git(path, NO_USER_CONFIG)("init", "--quiet", "--template=", f"--object-format={hashes}", *options)


def kept_ref(commit: str) -> str:
    return f"refs/shiftboss/kept/{commit}"


class Mirror:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.git = Git(path, NO_USER_CONFIG)

    def has(self, commit: str) -> bool:
        return self.path.exists() and self.git.resolve(kept_ref(commit)) is not None

    def take(self, repository: Path, commit: str) -> None:
        """Copy a commit from the operator's repository, with those of its submodules that they have."""
        if (self.path / kept_ref(commit)).exists():
            return
        with locked(self.path.with_suffix(".lock")):
            if not self.path.exists():
                draft = self.path.with_suffix(".draft")
                remove_tree(draft)
                init_repository(draft, commit, "--bare")
                draft.rename(self.path)
            self._fetch(repository, commit)

    def keep(self, commit: str) -> None:
        self.git("update-ref", kept_ref(commit), commit)

    def submodules(self, commit: str) -> dict[str, str]:
        """Commits by path."""
        if not self.git("ls-tree", commit, ".gitmodules"):
            return {}
        entries = (entry.split("\t", 1) for entry in self.git("ls-tree", "-rz", commit).split("\0") if entry)
        return {path: about.split()[2] for about, path in entries if about.startswith("160000")}

    def same_files(self, one: str, other: str) -> bool:
        return (
            one == other
            or len(set(self.git("rev-parse", f"{one}^{{tree}}", f"{other}^{{tree}}").split())) == 1
        )

    def diff(self, base: str, commit: str) -> str:
        patch = self.git.raw("-c", "core.quotePath=false", "diff", *_PLAIN_DIFF, base, commit, "--")
        return patch.decode(errors="replace")

    def changes(self, base: str, commit: str) -> list[FileChange]:
        listed = self.git.raw("diff", *_PLAIN_DIFF, "--numstat", "-z", base, commit, "--")
        fields, changes = iter(listed.decode(errors="replace").split("\0")[:-1]), []
        for field in fields:
            added, removed, path = field.split("\t", 2)
            old, new = (None, path) if path else (next(fields), next(fields))
            counts = (None, None) if added == "-" else (int(added), int(removed))
            changes.append(FileChange(new, counts[0], counts[1], old))
        return changes

    def _fetch(self, repository: Path, commit: str) -> None:
        # Fetched, not cloned: a local clone would hard-link the operator's objects.
        Git(self.path)("fetch", "--quiet", "--no-tags", "--update-shallow", "--", str(repository), commit)
        for path, pinned in self.submodules(commit).items():
            if (repository / path / ".git").exists() and Git(repository / path).resolve(pinned):
                self._fetch(repository / path, pinned)
        self.keep(commit)
