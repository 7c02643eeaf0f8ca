"""The one funnel through which the agent-data branch is read and written. It needs no checkout."""

import os
import random
import socket
import time
from collections.abc import Callable
from typing import TypeVar

from shiftboss.git.command import GitError
from shiftboss.git.repository import Repository, Settings
from shiftboss.model.files import fingerprint, locked

BRANCH = "agent-data"
_BRANCH_REF = f"refs/heads/{BRANCH}"
# Takes our writes while the operator has the branch checked out.
_ASIDE_REF = "refs/shiftboss/agent-data"
_TRIES = 20

T = TypeVar("T")


class Snapshot:
    """The backlog's files at one commit, with the changes made to them so far."""

    def __init__(self, repository: Repository, tip: str | None) -> None:
        self.repository = repository
        self.tip = tip
        self.changes: dict[str, str | None] = {}
        self._stored: dict[str, str | None] = {}

    def load(self, *paths: str) -> None:
        """Fetch several files at once, ahead of reading them."""
        if missing := [path for path in paths if path not in self._stored]:
            found = self.repository.git.read_files(self.tip, missing) if self.tip else {}
            for path in missing:
                self._stored[path] = found[path].decode("utf-8-sig", "replace") if path in found else None

    def read(self, path: str) -> str | None:
        self.load(path)
        return self.changes.get(path, self._stored[path])

    def write(self, path: str, text: str | None) -> None:
        """None deletes the file."""
        if text != self.read(path):
            self.changes[path] = text


class Branch:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._git_directory = repository.git_directory

    def fingerprint(self) -> object:
        """Changes when the tip may have. It starts no process."""
        return [fingerprint(self._git_directory / name) for name in (_BRANCH_REF, _ASIDE_REF, "packed-refs")]

    def snapshot(self) -> Snapshot:
        names = (_ASIDE_REF, _BRANCH_REF, f"refs/remotes/origin/{BRANCH}")
        listed = self.repository.git("for-each-ref", "--format=%(refname) %(objectname)", *names)
        tips = {name: tip for name, tip in (line.split() for line in listed.splitlines())}
        return Snapshot(self.repository, next((tips[name] for name in names if name in tips), None))

    def change(
        self,
        message: str,
        edit: Callable[[Snapshot], T],
        *,
        automatic: bool = False,
        settings: Settings | None = None,
    ) -> T:
        """Commit an edit. After a race it is applied again on the new tip, so it must be repeatable."""
        if automatic:
            message += f"\n\nDaemon: {socket.gethostname()}"
        for tries_left in reversed(range(_TRIES)):
            with locked(self._git_directory / "shiftboss.lock"):
                snapshot = self.snapshot()
                result = edit(snapshot)
                try:
                    if snapshot.changes:
                        self._commit(snapshot, message, settings or self.repository.settings())
                    break
                except GitError:
                    if not tries_left or self.snapshot().tip == snapshot.tip:
                        raise
            time.sleep(random.uniform(0, 0.05))
        return result

    def _commit(self, snapshot: Snapshot, message: str, settings: Settings) -> None:
        def data(text: str) -> bytes:
            content = text.encode(errors="replace")
            return b"data %d\n%b\n" % (len(content), content)

        aside = self.repository.is_checked_out(BRANCH) or (self._git_directory / _ASIDE_REF).exists()
        who = f"{settings.author_name} <{settings.author_email}> {int(time.time())} +0000"
        stream = [
            os.fsencode(f"commit {_ASIDE_REF if aside else _BRANCH_REF}\ncommitter {who}\n"),
            data(f"{message}\n"),
        ]
        if snapshot.tip:
            stream.append(f"from {snapshot.tip}\n".encode())
        for path, text in snapshot.changes.items():
            name = os.fsencode(path)
            stream.append(
                b"D %b\n" % name if text is None else b"M 100644 inline %b\n%b" % (name, data(text))
            )
        # fast-import only ever moves a ref forwards, which makes this a compare-and-swap.
        self.repository.git("fast-import", "--quiet", stdin=b"".join(stream))
