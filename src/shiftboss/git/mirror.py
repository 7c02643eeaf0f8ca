"""A project's bare mirror. Checkouts borrow its objects, so nothing in it is ever pruned."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shiftboss.git import large_files
from shiftboss.git.command import NO_USER_CONFIG, Git
from shiftboss.model.files import locked, remove_tree

_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--find-renames")
MAX_SUBMODULE_DEPTH = 4


class FileChange(NamedTuple):
    path: str
    # None for a binary file.
    added: int | None
    removed: int | None
    renamed_from: str | None


class Moved(NamedTuple):
    """A submodule whose commit differs between two commits."""

    path: str
    old: str
    new: str


def init_repository(path: Path, commit: str, *options: str) -> None:
    """An empty repository that can hold this commit."""
    path.mkdir(parents=True, exist_ok=True)
    hashes = "sha256" if len(commit) == 64 else "sha1"
    Git(path, NO_USER_CONFIG)("init", "--quiet", "--template=", f"--object-format={hashes}", *options)


def kept_ref(commit: str) -> str:
    return f"refs/shiftboss/kept/{commit}"


def thread_ref(uid: str) -> str:
    return f"refs/shiftboss/threads/{uid}"


class Mirror:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.git = Git(path, NO_USER_CONFIG)
        # Exists only if the project uses Git LFS.
        self.large_files = large_files.store_of(path)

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

    def moved_submodules(self, base: str, commit: str, depth: int = MAX_SUBMODULE_DEPTH) -> Iterator[Moved]:
        """Those of which the mirror has both commits, nested ones included."""
        after = self.submodules(commit) if depth else {}
        for path, old in (self.submodules(base) if after else {}).items():
            if (new := after.get(path, old)) != old and self.has(old) and self.has(new):
                yield Moved(path, old, new)
                for inner in self.moved_submodules(old, new, depth - 1):
                    yield inner._replace(path=f"{path}/{inner.path}")

    def diff(self, base: str, commit: str) -> str:
        """Includes what changed inside submodules."""
        patch = b""
        for folder, old, new in self.spans(base, commit):
            prefixes = (f"--src-prefix=a/{folder}", f"--dst-prefix=b/{folder}")
            patch += self.git.raw(
                "-c", "core.quotePath=false", "diff", *_PLAIN_DIFF, *prefixes, old, new, "--"
            )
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

    def spans(self, base: str, commit: str) -> list[tuple[str, str, str]]:
        """The repository and each moved submodule: what goes before its paths, and its two commits."""
        inner = [(f"{path}/", old, new) for path, old, new in self.moved_submodules(base, commit)]
        return [("", base, commit), *inner]

    def _fetch(self, repository: Path, commit: str) -> None:
        # Fetched, not cloned: a local clone would hard-link the operator's objects.
        Git(self.path)("fetch", "--quiet", "--no-tags", "--update-shallow", "--", str(repository), commit)
        for path, pinned in self.submodules(commit).items():
            if (repository / path / ".git").exists() and Git(repository / path).resolve(pinned):
                self._fetch(repository / path, pinned)
        self._fetch_large_files(repository, commit)
        self.keep(commit)

    def _fetch_large_files(self, repository: Path, commit: str) -> None:
        attributes = repository / ".gitattributes"
        tracked = attributes.is_file() and b"filter=lfs" in attributes.read_bytes()
        if not tracked and not (repository / ".git/lfs/objects").exists():
            return
        theirs, wanted = Git(repository), large_files.pointers(self.git, "--no-walk", commit)
        self.large_files.mkdir(parents=True, exist_ok=True)
        if large_files.copy_objects(
            wanted, large_files.store_of(theirs.common_directory()), self.large_files
        ):
            # What their remote cannot supply stays a pointer, as it does in their own checkout.
            theirs.attempt("lfs", "fetch", "origin", commit)
            large_files.copy_objects(
                wanted, large_files.store_of(theirs.common_directory()), self.large_files
            )
