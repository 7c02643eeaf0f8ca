"""Join two lines of the backlog's history. Nothing that either side wrote is lost."""

from typing import NamedTuple

from shiftboss.backlog import cards, claims, queue
from shiftboss.backlog.lines import Lines
from shiftboss.backlog.snapshot import Snapshot, decode, encode
from shiftboss.git.command import Git
from shiftboss.git.merge_file import merge_file
from shiftboss.git.repository import Repository

# The losing side of a real conflict is kept here, as conflicts/<object>/<path>.
CONFLICTS = "conflicts"


class _File(NamedTuple):
    mode: str
    object: str


def conflicting_path(copy: str) -> str:
    return copy.split("/", 2)[-1]


def join(repository: Repository, ours: str | None, theirs: str | None) -> str | None:
    """A commit that contains both, on no ref yet. Where they disagree, theirs stays in place."""
    if not ours or not theirs or ours == theirs:
        return ours or theirs
    base = repository.git.attempt("merge-base", ours, theirs)
    if base in (ours, theirs):
        return theirs if base == ours else ours
    return _commit(repository, base, ours, theirs, merging=ours)


def carry_over(repository: Repository, base: str, ours: str, theirs: str) -> str:
    """What we did since `base`, done again on a history that was rewritten to leave `base` out."""
    return _commit(repository, base, ours, theirs, merging=None)


def _commit(repository: Repository, base: str | None, ours: str, theirs: str, merging: str | None) -> str:
    git, merged = repository.git, Snapshot(repository, theirs)
    start = base or git("hash-object", "-t", "tree", "--stdin")
    their_changes, entries = _changes(git, start, theirs), list[tuple[str, str, str]]()
    for path, mine in _changes(git, start, ours).items():
        if path not in their_changes:
            if mine:
                entries.append((path, *mine))
            else:
                merged.changes[path] = None
        elif (other := their_changes[path]) == mine or path.startswith(f"{cards.FOLDER}/"):
            continue
        elif path.endswith(claims.SUFFIX):
            # A claim counts only once it is shared, so theirs stands.
            continue
        elif mine and other:
            before, own = (Snapshot(repository, commit).read(path) or "" for commit in (base, ours))
            text, is_whole = _join_texts(git, path, before, own, merged.read(path) or "")
            merged.write(path, text)
            if not is_whole:
                entries.append((f"{CONFLICTS}/{mine.object[:10]}/{path}", *mine))
        elif edited := mine or other:
            merged.changes[path] = None
            entries.append((f"{CONFLICTS}/{edited.object[:10]}/{path}", *edited))
    return merged.commit(None, "merge the backlog", automatic=True, merging=merging, entries=entries)


def _changes(git: Git, start: str, end: str) -> dict[str, _File | None]:
    fields = git("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", start, end).split("\0")[:-1]
    described = zip(fields[1::2], (about.split() for about in fields[::2]), strict=True)
    return {path: None if kind == "D" else _File(mode, new) for path, (_, mode, _, new, kind) in described}


def _join_texts(git: Git, path: str, base: str, ours: str, theirs: str) -> tuple[str, bool]:
    """The joined text, and whether it has all that our side did."""
    if path == queue.PATH:
        # A side that only added, removed or reprioritised entries can do so again on the other's file.
        for simple, other in ((ours, theirs), (theirs, ours)):
            if _outline(_replay(base, simple, base)) == _outline(simple):
                return _replay(base, simple, other), True
    if (joined := merge_file(git, encode(theirs), encode(base), encode(ours))) is not None:
        return decode(joined), True
    return _replay(base, ours, theirs) if path == queue.PATH else theirs, False


def _replay(base: str, changed: str, onto: str) -> str:
    before, after = ({entry.key: entry for entry in queue.parse(text)} for text in (base, changed))
    for key in before.keys() - after.keys():
        onto = queue.without_entry(onto, key)
    for key, entry in after.items():
        old, present = before.get(key), next((e for e in queue.parse(onto) if e.key == key), None)
        # What the other side has finished stays out, and what it has changed too is not undone.
        if (old and present and entry[:3] != old[:3]) or (not old and not present):
            mine = (
                entry._replace(notes=present.notes) if old and present and entry.notes == old.notes else entry
            )
            both = old and present and old.notes != present.notes != mine.notes
            notes = f"{present.notes}\n{mine.notes}" if present and both else mine.notes
            onto = queue.with_entry(queue.without_entry(onto, key), mine._replace(notes=notes))
    return onto


def _outline(text: str) -> object:
    """The entries in order, and whatever else a person wrote around them."""
    entries = queue.parse(text)
    inside = {number for entry in entries for number in range(entry.start, entry.end)}
    rest = (line.strip() for number, line in enumerate(Lines(text).bare) if number not in inside)
    return [entry[:3] for entry in entries], [
        line for line in rest if line and not line.startswith("## Priority ")
    ]
