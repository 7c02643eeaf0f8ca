"""The copy of the backlog on `origin`: asking for its tip, fetching it, and pushing to it without force."""

from collections.abc import Iterator, Mapping

from shiftboss.git.command import GitError
from shiftboss.git.repository import Repository
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.secrets import find_secrets

BRANCH = "agent-data"
BRANCH_REF = f"refs/heads/{BRANCH}"
# Origin's tip when we last looked.
ORIGIN_REF = f"refs/shiftboss/origin/{BRANCH}"
_TIMEOUT = 60
_ASKING_TIMEOUT = 20


class Unshared(Unavailable):
    """Origin does not have our writes, and cannot be given them now."""

    category = "originUnreachable"


class PushRefused(Unshared):
    category = "pushRefused"


class SecretInHistory(Unshared):
    category = "secretFound"


class Origin:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository

    def tip(self) -> str | None:
        """One ref query."""
        try:
            listed = self.repository.git(
                "ls-remote", "--heads", "origin", BRANCH_REF, timeout=_ASKING_TIMEOUT
            )
        except GitError as error:
            raise Unshared(f"origin cannot be reached: {error}") from None
        return next(
            (line.split()[0] for line in listed.splitlines() if line.endswith(f"\t{BRANCH_REF}")), None
        )

    def fetch(self) -> str | None:
        """Its tip, with everything that leads to it. None if origin has no backlog."""
        try:
            self.repository.fetch("origin", f"+{BRANCH_REF}:{ORIGIN_REF}", timeout=_TIMEOUT)
        except GitError as error:
            if "couldn't find remote ref" not in str(error):
                raise Unshared(f"origin cannot be reached: {error}") from None
            if self.repository.tips(ORIGIN_REF):
                self.repository.git("update-ref", "-d", ORIGIN_REF)
        return self.repository.tips(ORIGIN_REF).get(ORIGIN_REF)

    def push(self, commit: str) -> None:
        alone = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
        try:
            self.repository.git("push", *alone, "origin", f"{commit}:{BRANCH_REF}", timeout=_TIMEOUT)
        except GitError as error:
            raise PushRefused(f"origin refuses the branch {BRANCH}: {error}") from None

    def refuse_secrets(self, commit: str, shared: str | None) -> None:
        """A push carries every commit, so a secret that a later one removed counts too."""
        for where, text in self._additions(commit, shared):
            if found := find_secrets(text):
                raise SecretInHistory(
                    f"{where} seems to hold a secret ({found[0].kind}), so nothing is pushed"
                )

    def _additions(self, commit: str, shared: str | None) -> Iterator[tuple[str, str]]:
        plain = (
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            "--no-renames",
            "--no-show-signature",
            "--text",
        )
        log = self.repository.git(
            *("log", *plain, "--root", "--cc", "-p", "-U0", "--format=%x00%x00%h %B"),
            *(commit, *([f"^{shared}"] if shared else []), "--"),
        )
        for record in log.split("\0\0")[1:]:
            message, *files = record.split("\ndiff --")
            name = message.partition(" ")[0]
            yield f"The message of commit {name}", message
            for patch in files:
                header, *lines = patch.split("\n")
                added = (line.lstrip(" +") for line in lines if "+" in line[:2] and line[0] != "-")
                yield f"{header.rpartition(' b/')[2]} in commit {name}", "\n".join(added)


def refuse_new_secrets(changes: Mapping[str, str | None], before: Mapping[str, str | None]) -> None:
    """Ahead of the commit, since a secret in the history would hold up every later push."""
    for path, text in changes.items():
        old = set((before.get(path) or "").splitlines())
        if found := find_secrets("\n".join(line for line in (text or "").splitlines() if line not in old)):
            raise InvalidInput(
                f"The text seems to hold a secret ({found[0].kind}), and this backlog is pushed to origin. "
                "Nothing was stored. Leave the secret out.",
                category="secretFound",
            )
