"""The operator's repository. We read it, and write only refs of our own."""

from pathlib import Path
from typing import NamedTuple

from shiftboss.git.command import Git, GitError
from shiftboss.model.errors import InvalidInput
from shiftboss.model.text import count

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_FETCH_TIMEOUT = 20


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

    @property
    def git_directory(self) -> Path:
        if (usual := self.path / ".git").is_dir():
            return usual
        return Path(self.git("rev-parse", "--path-format=absolute", "--git-common-dir"))

    def settings(self) -> Settings:
        listed = self.git("config", "--null", "--list").split("\0")
        values = {key: value for key, _, value in (entry.partition("\n") for entry in listed)}
        return Settings(
            author_name=values.get("user.name") or "Shiftboss",
            author_email=values.get("user.email") or "shiftboss@localhost",
            has_origin="remote.origin.url" in values,
            global_ignore=Path(values.get("core.excludesfile", "~/.config/git/ignore")).expanduser(),
        )

    def ignore_rules(self, settings: Settings) -> str:
        """The operator's own rules, which a clone would not bring along."""
        files = (settings.global_ignore, self.git_directory / "info" / "exclude")
        return "\n".join(file.read_text("utf-8-sig", "replace") for file in files if file.is_file())

    def newest_default(self, settings: Settings, branch: str | None = None) -> Base:
        """Origin's default branch as it is now, or the local one when origin has none."""
        refs = self._refs()
        branch = branch or self._default_branch(refs, settings)
        local = refs.get(f"refs/heads/{branch}")
        if settings.has_origin:
            ours, warning = f"refs/shiftboss/origin/{branch}", None
            try:
                self.fetch("origin", f"+refs/heads/{branch}:{ours}", timeout=_FETCH_TIMEOUT)
                commit = self.git.resolve(ours)
            except GitError:
                known = [c for ref in (ours, f"refs/remotes/origin/{branch}") if (c := self.git.resolve(ref))]
                commit = self.git("rev-list", "-1", *known) if known else None
                warning = "origin could not be reached, so this is its last known state"
            if commit:
                return Base(f"origin/{branch}", commit, branch if local else None, warning)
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
        self.git("fetch", *quiet, "--refmap=", "--", remote, *refspecs, timeout=timeout)

    def is_checked_out(self, branch: str) -> bool:
        directory = self.git_directory
        heads = (directory / "HEAD", *directory.glob("worktrees/*/HEAD"))
        return any(head.read_bytes().strip() == f"ref: refs/heads/{branch}".encode() for head in heads)

    def _refs(self) -> dict[str, str]:
        """Commits by ref name; for origin/HEAD, the ref that it points at."""
        shape = "--format=%(refname) %(if)%(symref)%(then)%(symref)%(else)%(objectname)%(end)"
        listed = self.git("for-each-ref", shape, "refs/heads", "refs/remotes/origin/HEAD")
        return {name: target for name, target in (line.split(" ") for line in listed.split("\n") if line)}

    def _default_branch(self, refs: dict[str, str], settings: Settings) -> str:
        if (target := refs.get("refs/remotes/origin/HEAD", "")).startswith("refs/"):
            return target.removeprefix("refs/remotes/origin/")
        if settings.has_origin:
            answer = self.git.attempt("ls-remote", "--symref", "origin", "HEAD", timeout=_FETCH_TIMEOUT)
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
