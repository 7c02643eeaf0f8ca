"""Who may do what in a root, and writes that check the revision and keep every version."""

from pathlib import Path
from typing import Literal

from shiftboss.config.fleet import Config
from shiftboss.config.team import EVERYTHING, DocumentAccess
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.files import locked
from shiftboss.store.tables.team import document_versions as versions
from shiftboss.team.documents.folder import Folder, check_size, revision_of

Right = Literal["read", "create", "propose", "write"]
VERSIONS_SHOWN = 20
_OPERATORS = DocumentAccess.model_construct(write=[EVERYTHING])


class Conflict(InvalidInput):
    category = "conflict"


def roots_of(config: Config, agent: str | None) -> dict[str, DocumentAccess]:
    """None is the operator."""
    if agent is None:
        return dict.fromkeys(config.documents, _OPERATORS)
    return {name: root.agents[agent] for name, root in config.documents.items() if agent in root.agents}


def rights(access: DocumentAccess, path: str) -> set[Right]:
    def covers(entries: list[str]) -> bool:
        return any(e in (EVERYTHING, path) or (e.endswith("/") and path.startswith(e)) for e in entries)

    every: tuple[Right, ...] = ("read", "create", "propose", "write")
    held = {right for right in every if covers(getattr(access, right))}
    return held | {"read"} if held else held


def access_to(config: Config, agent: str | None, root: str) -> DocumentAccess:
    roots = roots_of(config, agent)
    if root not in roots:
        raise UnknownTarget(f"There is no document root {root[:80]!r}. Roots: {', '.join(roots) or 'none'}.")
    return roots[root]


def folder_of(fleet: Fleet, root: str) -> Folder:
    access_to(fleet.config, None, root)
    return Folder(Path(fleet.config.documents[root].path or fleet.home.root / "documents" / root))


def require_revision(path: str, current: str | None, expected: str | None) -> None:
    if current is not None and expected is None:
        raise Conflict(f"{path} exists. To change it, read it and pass its revision.")
    if current is None and expected is not None:
        raise Conflict(f"{path} does not exist any more. To create it, pass no revision.")
    if current is not None and revision_of(current) != expected:
        raise Conflict(f"{path} has changed since revision {expected}. Read it again.")


def save(fleet: Fleet, root: str, path: str, text: str, expected: str | None, author: str) -> None:
    """Saying the same again is harmless, so a retry after a crash or a timeout is safe."""
    check_size(path, len(text.encode()))
    folder, own = folder_of(fleet, root), {"root": root, "path": path}
    with locked(fleet.home.root / "locks" / f"documents-{root}"):
        current = folder.read(path)
        if current != text:
            require_revision(path, current, expected)
            with fleet.store.write(quiet=True) as tx:
                history = versions.select().filter_by(**own, confirmed=True).order_by(versions.c.id.desc())
                last = tx.first(history.limit(1))
                # What someone typed into the file is kept too, before it is replaced.
                if current is not None and (not last or last.revision != expected):
                    found = {"revision": expected, "text": current, "confirmed": True}
                    tx.insert(versions, **own, **found, created_at=tx.now)
                intended = {"revision": revision_of(text), "text": text, "author": author, "confirmed": False}
                tx.insert(versions, **own, **intended, created_at=tx.now)
            folder.write(path, text, new=current is None)
        with fleet.store.write() as tx:
            newest = tx.first(versions.select().filter_by(**own).order_by(versions.c.id.desc()).limit(1))
            if newest and not newest.confirmed and newest.revision == revision_of(text):
                tx.update(versions, newest.id, confirmed=True)
                by = newest.author if newest.author in fleet.config.agents else None
                headline = f"{newest.author} wrote {root}/{path}"
                tx.record(
                    "document.written", headline, agent=by, revision=newest.revision, root=root, path=path
                )
