"""The operator's repository. We read it, and write only refs of our own."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from shiftboss.git.command import Git, GitError
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.files import fingerprint
from shiftboss.model.text import count

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_FETCH_TIMEOUT = 20
_LOCK_IS_ABANDONED_AFTER = 600
# Settings can also come from included files, which are not watched.
_SETTINGS_ARE_FRESH_FOR = 30


class Base(NamedTuple):
    """Where work starts."""

    name: str
    commit: str
    # The local branch of the same name, whose commits may not all be in it.
    local_branch: str | None = None
    warning: str | None = None


class Settings(NamedTuple):
    author_name: str
    author_email: str
    has_origin: bool
    global_ignore: Path


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.git = Git(path)
        self._ref_files: dict[tuple[str, ...], list[Path]] = {}

    @classmethod
    def around(cls, directory: Path) -> "Repository":
        """The repository that holds this directory. From a linked worktree, that is the main one."""
        try:
            top, common = Git(directory)(
                "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"
            ).split("\n")
        except GitError as error:
            if "not a git repository" not in str(error):
                raise InvalidInput(f"{directory} cannot be used: {error}") from None
            raise InvalidInput(
                f"{directory} is not in a git repository. Run this in one, or name it with --project."
            ) from None
        return cls((Path(common).parent if Path(common).name == ".git" else Path(top)).resolve())

    @cached_property
    def git_directory(self) -> Path:
        if (usual := self.path / ".git").is_dir():
            return usual
        return Path(self.git("rev-parse", "--path-format=absolute", "--git-common-dir"))

    def require(self) -> None:
        """A repository that was moved, or whose disk is away, must not pass for an empty one."""
        if not (self.git_directory / "HEAD").exists():
            raise Unavailable(f"{self.path} is no longer there, or no longer a git repository")

    def settings(self) -> Settings:
        files = (self.git_directory / "config", Path.home() / ".gitconfig")
        return _settings(self.path, *map(fingerprint, files), time.monotonic() // _SETTINGS_ARE_FRESH_FOR)

    def tips(self, *refs: str) -> dict[str, str]:
        """What those of these refs that exist point at. It starts no process where refs are plain files."""
        directory, found = self.git_directory, {}
        if not (directory / "reftable").exists():
            # Loose before packed, as git does: packing writes the one before it removes the other.
            for ref in refs:
                try:
                    target = _loose_tip(directory / ref)
                except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                    packed = directory / "packed-refs"
                    target = _packed_tip(packed, fingerprint(packed), ref)
                if target:
                    found[ref] = target
            self.require()
            if all(target.isalnum() for target in found.values()):
                return found
        listed = self.git("for-each-ref", "--format=%(refname) %(objectname)", *refs).splitlines()
        return {ref: target for ref, target in (line.split(" ") for line in listed) if ref in refs}

    def fingerprint(self, *refs: str) -> list[object]:
        """Changes when one of these refs may have."""
        if refs not in self._ref_files:
            table = "reftable/tables.list" if (self.git_directory / "reftable").exists() else "packed-refs"
            self._ref_files[refs] = [self.git_directory / name for name in (*refs, table)]
        # This runs on every tick, and a `stat` that raises costs several times what `access` does.
        return [fingerprint(file) if os.access(file, os.F_OK) else None for file in self._ref_files[refs]]

    def head_fingerprints(self) -> list[object]:
        names = ("HEAD", "reftable/tables.list")
        return [fingerprint(folder / name) for folder in self._worktree_folders() for name in names]

    def blobs(self, commit: str, *folders: str) -> dict[str, str]:
        """The object of each file below these folders, by its path."""
        listed = self.git("ls-tree", "-r", "-z", commit, "--", *folders).split("\0")[:-1]
        entries = (entry.split("\t", 1) for entry in listed)
        return {path: about.rpartition(" ")[2] for about, path in entries if " blob " in about}

    def read_blobs(self, objects: Mapping[str, str]) -> dict[str, bytes]:
        output = BytesIO(self.git.raw("cat-file", "--batch", stdin="\n".join(objects.values()).encode()))
        return {path: output.read(int(output.readline().split()[2]) + 1)[:-1] for path in objects}

    def contains(self, commit: str, ancestor: str) -> bool:
        return (
            commit == ancestor
            or self.git.attempt("merge-base", "--is-ancestor", ancestor, commit) is not None
        )

    def ignore_rules(self, settings: Settings) -> str:
        """The operator's own rules, which a clone would not bring along."""
        files = (settings.global_ignore, self.git_directory / "info" / "exclude")
        return "\n".join(file.read_text("utf-8-sig", "replace") for file in files if file.is_file())

    def newest_default(self, settings: Settings, branch: str | None = None, remote: str = "origin") -> Base:
        """The remote's default branch as it is now, or the local one when the remote has none."""
        branch = branch or self.default_branch(settings, remote)
        local = self.tips(f"refs/heads/{branch}").get(f"refs/heads/{branch}")
        if settings.has_origin or remote != "origin":
            ours, warning = f"refs/shiftboss/{'origin' if remote == 'origin' else 'upstream'}/{branch}", None
            try:
                self.fetch(remote, f"+refs/heads/{branch}:{ours}", timeout=_FETCH_TIMEOUT)
                commit = self.tips(ours).get(ours)
            except GitError:
                known = self.tips(ours, f"refs/remotes/{remote}/{branch}").values()
                commit = self.git("rev-list", "-1", *known) if known else None
                warning = f"{remote} could not be reached, so this is its last known state"
            if commit:
                return Base(f"{remote}/{branch}", commit, branch if local else None, warning)
        if not local:
            raise InvalidInput(f"{self.path} has no branch {branch}")
        return Base(branch, local)

    def named_base(self, revision: str) -> Base:
        commit = self.git.resolve(revision) or self.git.resolve(f"origin/{revision}")
        if not commit:
            raise InvalidInput(f"{self.path} has no branch, tag or commit called {revision!r}")
        return Base(revision, commit)

    def left_out(self, base: Base) -> list[str]:
        """The operator's work that a run from this base will not see."""
        notes = []
        if changes := self.git.attempt("status", "--porcelain", "--ignore-submodules=dirty"):
            notes.append(f"uncommitted changes to {count(len(changes.splitlines()), 'file')}")
        tips = ["HEAD", *([f"refs/heads/{base.local_branch}"] if base.local_branch else [])]
        if ahead := int(self.git.attempt("rev-list", "--count", *tips, f"^{base.commit}", "--") or 0):
            adjective = "unpushed or unmerged" if base.local_branch else "unmerged"
            notes.append(f"{count(ahead, f'{adjective} commit')} that {base.name} does not have")
        return notes

    def fetch(self, remote: str, *refspecs: str, timeout: float = 600) -> None:
        """Moves the named refs and nothing else: no tags, no remote-tracking branches, no FETCH_HEAD."""
        quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
        for ref in (refspec.partition(":")[2] for refspec in refspecs):
            self._drop_abandoned_lock(ref)
        self.git("fetch", *quiet, "--refmap=", "--", remote, *refspecs, timeout=timeout)

    def is_checked_out(self, branch: str) -> bool:
        """In any worktree, even one that is in the middle of a rebase or a bisection."""
        ref = f"refs/heads/{branch}"
        names = ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
        for file in (folder / name for folder in self._worktree_folders() for name in names):
            with suppress(FileNotFoundError, NotADirectoryError):
                if os.fsdecode(file.read_bytes()).strip().removeprefix("ref: ") in (ref, branch):
                    return True
        is_opaque = (self.git_directory / "reftable").exists()
        return is_opaque and f"branch {ref}" in self.git("worktree", "list", "--porcelain").splitlines()

    def _drop_abandoned_lock(self, ref: str) -> None:
        """A git that was killed leaves it, and every later fetch would pass for a remote that is away."""
        lock = self.git_directory / f"{ref}.lock"
        with suppress(FileNotFoundError, NotADirectoryError):
            if (
                ref.startswith("refs/shiftboss/")
                and time.time() - lock.stat().st_mtime > _LOCK_IS_ABANDONED_AFTER
            ):
                lock.unlink()

    def _worktree_folders(self) -> list[Path]:
        return [self.git_directory, *sorted(self.git_directory.glob("worktrees/*/"))]

    def _refs(self, remote: str) -> dict[str, str]:
        """Commits by ref name; for the remote's HEAD, the ref that it points at."""
        shape = "--format=%(refname) %(if)%(symref)%(then)%(symref)%(else)%(objectname)%(end)"
        listed = self.git("for-each-ref", shape, "refs/heads", f"refs/remotes/{remote}/HEAD")
        return {name: target for name, target in (line.split(" ") for line in listed.split("\n") if line)}

    def default_branch(self, settings: Settings, remote: str = "origin") -> str:
        has_remote = settings.has_origin or remote != "origin"
        if not has_remote and self.tips(f"refs/heads/{_USUAL_DEFAULTS[0]}"):
            return _USUAL_DEFAULTS[0]
        refs = self._refs(remote)
        if (target := refs.get(f"refs/remotes/{remote}/HEAD", "")).startswith("refs/"):
            return target.removeprefix(f"refs/remotes/{remote}/")
        if has_remote:
            answer = self.git.attempt("ls-remote", "--symref", "--", remote, "HEAD", timeout=_FETCH_TIMEOUT)
            if answer and answer.startswith("ref: refs/heads/"):
                return answer.removeprefix("ref: refs/heads/").partition("\t")[0]
        branches = [name.removeprefix("refs/heads/") for name in refs if name.startswith("refs/heads/")]
        theirs = [name for name in branches if name != "agent-data" and not name.startswith("shiftboss/")]
        if not theirs:
            raise InvalidInput(f"{self.path} has no commits yet. Make a first commit, then try again.")
        if usual := next((name for name in _USUAL_DEFAULTS if name in theirs), None):
            return usual
        current = self.git("branch", "--show-current")
        return current if current in theirs else theirs[0]


@lru_cache(maxsize=64)
def _settings(path: Path, *version: object) -> Settings:
    listed = Git(path)("config", "--null", "--list").split("\0")
    values = {key: value for key, _, value in (entry.partition("\n") for entry in listed)}
    return Settings(
        author_name=values.get("user.name") or "Shiftboss",
        author_email=values.get("user.email") or "shiftboss@localhost",
        has_origin="remote.origin.url" in values,
        global_ignore=Path(values.get("core.excludesfile", "~/.config/git/ignore")).expanduser(),
    )


def _loose_tip(file: Path) -> str:
    """A power cut can leave the file empty, which must not pass for a branch that is not there."""
    target = file.read_text(encoding="ascii", errors="replace").strip()
    if not re.fullmatch("[0-9a-fA-F]{40,64}|ref:.+", target):
        raise Unavailable(f"The ref {file} is damaged. Its last commit is in its reflog, under .git/logs")
    return target


@lru_cache(maxsize=256)
def _packed_tip(file: Path, version: object, ref: str) -> str:
    content = file.read_bytes() if version else b""
    end = content.find(b" %b\n" % os.fsencode(ref))
    return content[content.rfind(b"\n", 0, end) + 1 : end].decode() if end >= 0 else ""
