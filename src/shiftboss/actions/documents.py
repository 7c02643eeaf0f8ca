"""List, read and write subject documents."""

from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, Field

from shiftboss.actions.registry import AGENT, OPERATOR, Caller, action
from shiftboss.config.team import DocumentAccess, check_document_path
from shiftboss.delivery.proposals import propose
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import Forbidden, InvalidInput, Refusal, UnknownTarget
from shiftboss.model.text import first_line, storable
from shiftboss.model.values import GateId, Instant, Value
from shiftboss.store.tables.team import document_versions as versions
from shiftboss.team.authority import calling_run
from shiftboss.team.diffs import unified_diff
from shiftboss.team.documents.folder import check_size, revision_of
from shiftboss.team.documents.roots import (
    VERSIONS_SHOWN,
    access_to,
    folder_of,
    require_revision,
    rights,
    roots_of,
    save,
)
from shiftboss.team.fields import Line
from shiftboss.team.proposing import undecided

MAX_RESULTS = 200


class Search(Value):
    root: str | None = None
    containing: Line | None = None


class Entry(Value):
    path: str
    line: str | None = None


class RootView(Value):
    name: str
    access: DocumentAccess
    documents: list[Entry]
    # How many more there are than can be listed.
    left_off: int


class Roots(Value):
    roots: list[RootView]


class OneDocument(Value):
    root: str
    path: Annotated[str, AfterValidator(check_document_path)]


class Document(OneDocument):
    revision: str
    text: str


class Writing(OneDocument):
    # Not `Text`: a document is kept exactly, its white space too.
    text: Annotated[str, AfterValidator(storable)]
    revision: str | None = Field(None, max_length=64)


class Written(OneDocument):
    revision: str | None = None
    gate: GateId | None = None


class Version(Value):
    revision: str
    author: str | None
    created_at: Instant
    text: str
    diff: str


class History(Value):
    versions: list[Version]


def _has_no_root(fleet: Fleet, caller: Caller) -> str | None:
    return (
        "You have no grant for documents."
        if caller.agent and not roots_of(fleet.config, caller.agent)
        else None
    )


def _only_reads(fleet: Fleet, caller: Caller) -> str | None:
    may_change = any(a.create or a.propose or a.write for a in roots_of(fleet.config, caller.agent).values())
    return "You have no grant to change documents." if caller.agent and not may_change else None


@action("documents.list", callers=[OPERATOR, AGENT], writes=False, unless=_has_no_root)
def list_documents(fleet: Fleet, caller: Caller, params: Search) -> Roots:
    """List or search the subject documents that you may read."""
    views = []
    for root in [params.root] if params.root else roots_of(fleet.config, caller.agent):
        access, folder = access_to(fleet.config, caller.agent, root), folder_of(fleet, root)
        entries = [Entry(path=path) for path in folder.paths() if rights(access, path)]
        if wanted := (params.containing or "").casefold():
            for entry in entries:
                with suppress(Refusal):
                    lines = (entry.path, *(folder.read(entry.path) or "").splitlines())
                    entry.line = next((first_line(x, 200) for x in lines if wanted in x.casefold()), None)
            entries = [entry for entry in entries if entry.line]
        left_off = max(0, len(entries) - MAX_RESULTS)
        views.append(RootView(name=root, access=access, documents=entries[:MAX_RESULTS], left_off=left_off))
    return Roots(roots=views)


@action("documents.read", callers=[OPERATOR, AGENT], writes=False, unless=_has_no_root)
def read(fleet: Fleet, caller: Caller, params: OneDocument) -> Document:
    """Read a document and its revision."""
    granted = rights(access_to(fleet.config, caller.agent, params.root), params.path)
    text = folder_of(fleet, params.root).read(params.path) if granted else None
    if text is None:
        raise UnknownTarget(f"There is no {params.path} that you may read in {params.root}.")
    return Document(root=params.root, path=params.path, revision=revision_of(text), text=text)


@action("documents.write", callers=[OPERATOR, AGENT], writes=True, unless=_only_reads)
def write(fleet: Fleet, caller: Caller, params: Writing) -> Written:
    """Create a document, or replace the revision that you read. Some paths need the operator's approval."""
    root, path, text = params.root, params.path, params.text.removeprefix("\ufeff")
    granted = rights(access_to(fleet.config, caller.agent, root), path)
    if "write" in granted or ("create" in granted and params.revision is None):
        save(fleet, root, path, text, params.revision, caller.name)
        return Written(root=root, path=path, revision=revision_of(text))
    if "propose" not in granted:
        raise Forbidden(f"You may not {'change' if params.revision else 'create'} {path} in {root}.")
    check_size(path, len(text.encode()))
    current = folder_of(fleet, root).read(path)
    require_revision(path, current, params.revision)
    if current == text:
        raise InvalidInput(f"{path} has that text already.")
    payload = {"root": root, "path": path, "revision": params.revision, "text": text}
    payload["diff"] = unified_diff(path, current or "", text)
    with fleet.store.write() as tx:
        run = calling_run(tx, caller.run_id)
        title, summary = f"Change the document {root}/{path}", f"{caller.name} proposes a new text."
        gate = undecided(tx, run, "document", payload) or propose(
            tx, run, "document", payload, title=title, summary=summary
        )
    return Written(root=root, path=path, gate=gate.id)


@action("documents.history", callers=[OPERATOR], writes=False)
def history(fleet: Fleet, caller: Caller, params: OneDocument) -> History:
    """A document's latest versions, newest first, each with what it changed."""
    access_to(fleet.config, None, params.root)
    query = versions.select().filter_by(root=params.root, path=params.path, confirmed=True)
    with fleet.store.read() as tx:
        rows = tx.all(query.order_by(versions.c.id.desc()).limit(VERSIONS_SHOWN + 1))
    earlier = [*(row.text for row in rows[1:]), ""]
    return History(
        versions=[
            Version(
                revision=row.revision,
                author=row.author,
                created_at=row.created_at,
                text=row.text,
                diff=unified_diff(params.path, before, row.text),
            )
            for row, before in zip(rows[:VERSIONS_SHOWN], earlier, strict=False)
        ]
    )
