"""The one funnel through which the agent-data branch is read and written. It needs no checkout."""

import random
import threading
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from typing import Literal, TypeVar

from shiftboss.backlog.merging import carry_over, join
from shiftboss.backlog.origin import (
    BRANCH,
    BRANCH_REF,
    ORIGIN_REF,
    Origin,
    PushRefused,
    Unshared,
    refuse_new_secrets,
)
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.git.command import GitError
from shiftboss.git.repository import Repository
from shiftboss.model.errors import Unavailable
from shiftboss.model.files import locked
from shiftboss.model.secrets import redact

# Takes our writes while the operator has the branch checked out.
ASIDE_REF = "refs/shiftboss/agent-data"
# The last commit of the operator's that went into that.
_TAKEN_REF = "refs/shiftboss/agent-data-taken"
# Takes a guest's writes. They never reach the local branch, from which a daemon would take work.
_GUEST_REF = "refs/shiftboss/guest/agent-data"
_TRACKING_REF = f"refs/remotes/origin/{BRANCH}"
_TRIES = 200
# A failure with no rival in sight may still be a race, for the lock on the ref.
_TRIES_WITHOUT_A_RIVAL = 3
_JOURNAL_LENGTH = 16

# A guest is a clone that is no project, of an origin that has a backlog.
Mode = Literal["local", "shared", "guest"]
# When a write goes to origin: with the next exchange; now if origin answers; or now, or else not at all.
Push = Literal["later", "now", "or_fail"]
T = TypeVar("T")


class Branch:
    def __init__(self, repository: Repository, mode: Mode = "local") -> None:
        self.repository = repository
        self.mode = mode
        self.origin = None if mode == "local" else Origin(repository)
        # Why the last contact with origin failed.
        self.trouble: Unshared | None = None
        self._on_origin: str | None = None
        self._is_aside = False
        self._latest = Snapshot(repository, None)
        # A reader that saw our commit before we have noted what it holds would ask git for all of that.
        self._committing = threading.Lock()
        # The last pair of tips whose first was found to contain the second.
        self._joined: tuple[str | None, str | None] = (None, None)
        # The parent and the changed paths of each of our latest commits.
        self._journal: dict[str, tuple[str | None, Collection[str]]] = {}

    @classmethod
    def of_stranger(cls, repository: Repository, *, ask_origin: bool) -> "Branch":
        """For a repository that is no project. A local branch with commits of its own is never pushed."""
        tips = repository.tips(BRANCH_REF, ORIGIN_REF, _TRACKING_REF)
        own, shared = tips.get(BRANCH_REF), tips.get(ORIGIN_REF) or tips.get(_TRACKING_REF)
        guest = cls(repository, "guest")
        if (shared or ask_origin) and repository.settings().has_origin:
            with guest._turn():
                shared = guest._fetch() or (shared if guest.trouble else None)
            if shared and (not own or repository.contains(shared, own)):
                return guest
        return cls(repository)

    def fingerprint(self) -> object:
        """Changes when the tip may have, or the branch may have come free. It starts no process."""
        prints = self.repository.fingerprint(BRANCH_REF, ASIDE_REF)
        return prints, self.repository.head_fingerprints() if self._is_aside else None

    def snapshot(self) -> Snapshot:
        with self._committing:
            tips = self.repository.tips(*self._refs())
            self._is_aside = ASIDE_REF in tips
            if self.mode != "guest" and not self._is_aside:
                return self._at(tips.get(BRANCH_REF))
        with self._turn():
            return self._at(self._settle())

    def changed_between(self, old: str, new: str, folders: Collection[str]) -> set[str] | None:
        """None if git no longer has the old commit."""
        paths: set[str] = set()
        commit: str | None = new
        while commit and commit != old and (step := self._journal.get(commit)):
            commit = step[0]
            paths.update(path for path in step[1] if path.partition("/")[0] in folders)
        if commit == old:
            return paths
        listed = self.repository.git.attempt("diff-tree", "-r", "-z", "--name-only", old, new, "--", *folders)
        return None if listed is None else set(filter(None, listed.split("\0")))

    def change(
        self, subject: str, edit: Callable[[Snapshot], T], *, automatic: bool = False, push: Push = "now"
    ) -> T:
        """Commit an edit. After a race it is applied again on the new tip, so it must be repeatable."""
        subject = redact(subject) if self.origin else subject
        with self._turn():
            if self.origin and push != "later":
                try:
                    return self._change_on_origin(subject, edit, automatic)
                except Unshared as trouble:
                    self.trouble = trouble
                    if push == "or_fail":
                        raise
            return self._change_here(subject, edit, automatic)

    def exchange(self, *, allow_secrets: bool = False) -> None:
        """Take what origin has and give it what we have. With nothing new, that is one ref query."""
        if not self.origin:
            return
        # What was written offline before this clone became a project.
        if self.mode == "shared" and (left := self.repository.tips(_GUEST_REF).get(_GUEST_REF)):
            with self._turn():
                self._take(left)
                self.repository.git.attempt("update-ref", "-d", _GUEST_REF, left)
        try:
            self._on_origin = self.origin.tip()
            if self.has_unshared():
                with self._turn():
                    self._change_on_origin("", lambda _: None, True, allow_secrets)
            self.trouble = None
        except Unshared as trouble:
            self.trouble = trouble

    def has_unshared(self) -> bool:
        """As far as we know without asking origin."""
        return bool(self.origin) and self.snapshot().tip != self._on_origin

    def _change_here(self, subject: str, edit: Callable[[Snapshot], T], automatic: bool) -> T:
        failures = 0
        for attempt in range(_TRIES):
            snapshot = self._at(self._settle())
            result = edit(snapshot)
            if not snapshot.changes:
                return result
            if self.origin:
                refuse_new_secrets(snapshot.changes, snapshot.stored)
            try:
                with self._committing:
                    self._remember(
                        snapshot, snapshot.commit(self._target(snapshot.tip), subject, automatic=automatic)
                    )
                return result
            except GitError:
                failures = failures + 1 if self._settle() == snapshot.tip else 0
                if failures == _TRIES_WITHOUT_A_RIVAL:
                    raise
            _pause(attempt)
        raise Unavailable(f"{BRANCH} keeps moving. Nothing was written; try again.")

    def _change_on_origin(
        self, subject: str, edit: Callable[[Snapshot], T], automatic: bool, allow_secrets: bool = False
    ) -> T:
        """Origin's ref is the compare-and-swap, and ours follows it."""
        assert self.origin
        theirs, failures = self.origin.fetch(), 0
        for attempt in range(_TRIES):
            snapshot = self._at(self._take(theirs))
            if snapshot.tip and snapshot.tip != theirs and not allow_secrets:
                self.origin.refuse_secrets(snapshot.tip, theirs)
            result, commit = edit(snapshot), snapshot.tip
            if snapshot.changes:
                refuse_new_secrets(snapshot.changes, snapshot.stored)
                commit = snapshot.commit(None, subject, automatic=automatic)
            try:
                if commit and commit != theirs:
                    self.origin.push(commit)
            except PushRefused:
                _pause(attempt)
                before, theirs = theirs, self.origin.fetch()
                # A push can arrive although its answer was lost.
                if not (commit and theirs and theirs != before and self.repository.contains(theirs, commit)):
                    failures = failures + 1 if theirs == before else 0
                    if failures == _TRIES_WITHOUT_A_RIVAL:
                        raise
                    continue
            if commit and snapshot.changes:
                self._remember(snapshot, commit)
                self._joined = (commit, snapshot.tip)
                self._take(commit)
            self.trouble, self._on_origin = None, commit
            return result
        raise Unshared(f"{BRANCH} keeps moving on origin")

    def _fetch(self) -> str | None:
        assert self.origin
        try:
            theirs = self._on_origin = self.origin.fetch()
            self.trouble = None
        except Unshared as trouble:
            theirs, self.trouble = None, trouble
        return theirs

    def _take(self, theirs: str | None) -> str | None:
        """Bring a commit into our line, and return the new tip."""
        for attempt in range(_TRIES_WITHOUT_A_RIVAL):
            ours = self._settle()
            tip = self._join(ours, theirs)
            if not tip or tip == ours or self._move(self._target(ours), tip, ours):
                return tip
            _pause(attempt)
        raise GitError(f"{BRANCH} cannot be moved in {self.repository.path}. Is it locked?")

    def _settle(self) -> str | None:
        """The tip. Takes the operator's commits in, and gives them ours once the branch is free."""
        tips = self.repository.tips(*self._refs())
        if self.mode == "guest":
            own, shared = tips.get(_GUEST_REF), tips.get(ORIGIN_REF) or tips.get(_TRACKING_REF)
            tip = self._join(own, shared)
            if tip and tip != own:
                self._move(_GUEST_REF, tip, own)
            return tip
        aside, branch, taken = tips.get(ASIDE_REF), tips.get(BRANCH_REF), tips.get(_TAKEN_REF)
        if not aside:
            return branch
        git, tip = self.repository.git, aside
        # What they amended or reset away, such as a secret, must not come back through our ref.
        if branch and taken and not self.repository.contains(branch, taken):
            tip = carry_over(self.repository, taken, aside, branch)
        tip = self._join(tip, branch) or tip
        is_free = not self.repository.is_checked_out(BRANCH)
        if tip == branch or (is_free and self._move(BRANCH_REF, tip, branch)):
            git("update-ref", "--stdin", stdin=f"delete {ASIDE_REF} {aside}\ndelete {_TAKEN_REF}\n".encode())
        elif branch and (tip, branch) != (aside, taken):
            moves = f"update {ASIDE_REF} {tip} {aside}\nupdate {_TAKEN_REF} {branch}\n"
            git("update-ref", "--stdin", stdin=moves.encode())
        return tip

    def _join(self, ours: str | None, theirs: str | None) -> str | None:
        if self._joined in ((ours, theirs), (theirs, ours)):
            return self._joined[0]
        tip = join(self.repository, ours, theirs)
        self._joined = (tip, theirs if tip != theirs else ours)
        return tip

    def _move(self, ref: str, tip: str, contained: str | None) -> bool:
        """Only from where we last saw it, or from nothing."""
        old = contained if self.repository.tips(ref) else None
        return self.repository.git.attempt("update-ref", "-m", "shiftboss", ref, tip, old or "") is not None

    def _target(self, base: str | None) -> str:
        """The ref for a commit that follows `base`."""
        if self.mode == "guest":
            return _GUEST_REF
        if self.repository.tips(ASIDE_REF):
            return ASIDE_REF
        if not self.repository.is_checked_out(BRANCH):
            return BRANCH_REF
        self.repository.git("update-ref", *((_TAKEN_REF, base) if base else ("-d", _TAKEN_REF)))
        return ASIDE_REF

    def _refs(self) -> tuple[str, ...]:
        if self.mode == "guest":
            return _GUEST_REF, ORIGIN_REF, _TRACKING_REF
        # They are read one by one. The branch takes our writes before the aside ref goes, so it comes last.
        return ASIDE_REF, _TAKEN_REF, BRANCH_REF

    def _at(self, tip: str | None) -> Snapshot:
        latest = self._latest
        if latest.tip != tip:
            latest = self._latest = Snapshot(self.repository, tip)
        return Snapshot(self.repository, tip, latest.stored)

    def _remember(self, snapshot: Snapshot, commit: str) -> None:
        self._latest = snapshot.after(commit)
        recent = list(self._journal.items())[-_JOURNAL_LENGTH:]
        self._journal = dict([*recent, (commit, (snapshot.tip, tuple(snapshot.changes)))])

    def _turn(self) -> AbstractContextManager[int]:
        """Our own writers take turns, so only people and other machines can race with one."""
        self.repository.require()
        return locked(self.repository.git_directory / "shiftboss.lock")


def _pause(attempt: int) -> None:
    time.sleep(random.uniform(0, min(0.02 * 2 ** min(attempt, 8), 1)))
