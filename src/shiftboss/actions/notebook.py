"""An agent's notebook and inbox."""

from typing import Annotated, Self

import sqlalchemy as sa
from pydantic import Field, model_validator

from shiftboss.actions.limits import RowNumber, at_most
from shiftboss.actions.registry import AGENT, OPERATOR, Caller, Nothing, action
from shiftboss.fleet import inbox
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import Forbidden, InvalidInput, UnknownTarget
from shiftboss.model.text import clip
from shiftboss.model.values import GateId, Instant, Value
from shiftboss.store.database import Tx
from shiftboss.store.tables.notebooks import journal, memories, panels, todos
from shiftboss.team.notebook import entries
from shiftboss.team.notebook.views import render_views

_PAGE = 20
Key = Annotated[str, at_most(100)]


class Changes(Value):
    journal: Annotated[str, at_most(4_000)] | None = None
    replaces_through: RowNumber | None = Field(None, description="journal sums up all entries to this id")
    remember: dict[Key, Annotated[str, at_most(2_000, may_be_empty=True)]] = Field(
        {}, description='"" forgets a key'
    )
    todos: list[Annotated[str, at_most(500)]] = []
    done: list[RowNumber] = []
    panel: Annotated[str, at_most(20_000, may_be_empty=True)] | None = Field(
        None, description="Markdown for the operator's dashboard"
    )

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.replaces_through is not None and not self.journal:
            raise ValueError("replacesThrough needs the summary in journal")
        if not (self.journal or self.remember or self.todos or self.done or self.panel is not None):
            raise ValueError("give at least one of journal, remember, todos, done and panel")
        if max(len(self.remember), len(self.todos), len(self.done)) > 100:
            raise ValueError("remember, todos and done take at most 100 items each")
        return self


class Written(Value):
    entry: int | None = None
    todos: list[int] | None = None


class Reading(Value):
    agent: Key | None = None
    search: Annotated[str, at_most(200, may_be_empty=True)] | None = None
    before: RowNumber | None = None


class Item(Value):
    id: int
    text: str
    created_at: Instant


class Lesson(Value):
    gate: GateId = Field(validation_alias="id")
    title: str
    reason: str


class NoteView(Value):
    id: int
    kind: str
    sender: str
    # Null for another agent, since a message is for its participants.
    text: str | None
    created_at: Instant


class Notebook(Value):
    """A part is null where it is not the caller's to read, or was not asked for."""

    agent: str
    journal: list[Item] | None = None
    # The `before` of the journal's next page.
    before: int | None = None
    todos: list[Item] | None = None
    memory: dict[str, str] | None = None
    lessons: list[Lesson] | None = None
    inbox: list[NoteView] | None = None
    panel: str | None = None


class Forgetting(Value):
    agent: Key
    key: Key | None = None
    todo: RowNumber | None = None
    entry: RowNumber | None = None
    lesson: GateId | None = None


class NewNote(Value):
    agent: Key
    text: Annotated[str, at_most(inbox.NOTE_CHARACTERS)]


class Delivered(Value):
    note: int
    wakes: bool


@action("notebook.write", callers=[AGENT], writes=True)
def write(fleet: Fleet, caller: Caller, params: Changes) -> Written:
    """Keep something for your later runs: a journal entry, facts by key, new todos, ids of done ones."""
    agent, written = caller.name, Written()
    with fleet.store.write() as tx:
        if params.journal:
            written.entry = entries.add_entry(
                tx, agent, params.journal, replaces_through=params.replaces_through
            )
        entries.complete_todos(tx, agent, params.done)
        written.todos = entries.add_todos(tx, agent, params.todos) or None
        entries.remember(tx, agent, params.remember)
        if params.panel is not None:
            entries.set_panel(tx, agent, params.panel)
    _refresh_views(fleet, agent)
    return written


@action("notebook.read", callers=[OPERATOR, AGENT], writes=False)
def read(fleet: Fleet, caller: Caller, params: Reading) -> Notebook:
    """Read your notebook, or another agent's todos and memory. search and before page the journal."""
    if not (agent := params.agent or caller.agent):
        raise InvalidInput("Name the agent.")
    private = caller.kind == OPERATOR or agent == caller.agent
    only_journal = bool(params.search or params.before)
    if only_journal and not private:
        raise Forbidden(f"Only {agent} may read its journal.")
    view = Notebook(agent=agent)
    with fleet.store.read() as tx:
        _must_be_known(fleet, tx, agent)
        if private:
            query = entries.journal_of(agent, params.search).where(
                journal.c.id < (params.before or 2**31 - 1)
            )
            page = tx.all(query.limit(_PAGE + 1))
            view.journal = [Item.model_validate(row) for row in page[:_PAGE]]
            view.before = page[_PAGE - 1].id if len(page) > _PAGE else None
        if not only_journal:
            _add_other_parts(tx, view, private=private)
    return view


@action("notebook.forget", callers=[OPERATOR], writes=True)
def forget(fleet: Fleet, caller: Caller, params: Forgetting) -> Nothing:
    """Take a memory key, a todo, a journal entry or a lesson out of an agent's later prompts."""
    agent = params.agent
    chosen = {"memory key": (memories.c.key, params.key), "todo": (todos.c.id, params.todo)}
    chosen["journal entry"] = (journal.c.id, params.entry)
    if params.lesson is None and all(value is None for _, value in chosen.values()):
        raise InvalidInput("Name a key, a todo, an entry or a lesson.")
    with fleet.store.write() as tx:
        for noun, (column, value) in chosen.items():
            matching = sa.delete(column.table).where(column.table.c.agent == agent, column == value)
            if value is not None and not tx.change(matching):
                raise UnknownTarget(f"{agent} has no {noun} {value!r}.")
        if params.lesson is not None:
            entries.drop_lesson(tx, agent, params.lesson)
        tx.record("notebook.pruned", f"You took something out of {agent}'s notebook", agent=agent)
    _refresh_views(fleet, agent)
    return Nothing()


@action("inbox.send", callers=[OPERATOR], writes=True)
def send(fleet: Fleet, caller: Caller, params: NewNote) -> Delivered:
    """Leave a note in an agent's inbox. Notes that come close together wake it once."""
    if not (agent := fleet.config.agents.get(params.agent)):
        raise _unknown(fleet, params.agent)
    with fleet.store.write() as tx:
        note = inbox.deliver(fleet, tx, agent.name, "note", caller.name, params.text)
    return Delivered(note=note.id, wakes=agent.on_note != "ignore")


def _add_other_parts(tx: Tx, view: Notebook, *, private: bool) -> None:
    agent = view.agent
    view.todos = [Item.model_validate(row) for row in tx.all(entries.open_todos(agent))]
    view.memory = {row.key: row.value for row in tx.all(entries.memory_of(agent))}
    view.inbox = [NoteView.model_validate(row) for row in tx.all(inbox.unread(agent).limit(_PAGE))]
    for note in view.inbox:
        note.text = clip(note.text or "", 2_000) if private else None
    if private:
        view.lessons = [Lesson.model_validate(row) for row in tx.all(entries.lessons_of(agent).limit(100))]
        view.panel = tx.scalar(sa.select(panels.c.text).where(panels.c.agent == agent))


def _must_be_known(fleet: Fleet, tx: Tx, agent: str) -> None:
    kept = (tx.find(table, agent=agent) for table in (journal, todos, memories, panels))
    if agent not in fleet.config.agents and not any(kept):
        raise _unknown(fleet, agent)


def _unknown(fleet: Fleet, agent: str) -> UnknownTarget:
    return UnknownTarget(f"There is no agent {agent!r}. Agents: {', '.join(fleet.config.agents) or 'none'}.")


def _refresh_views(fleet: Fleet, agent: str) -> None:
    # The rows are written, so a full disk here must not make the caller write them again.
    fleet.tasks.guard(f"writing the notebook files of {agent}", render_views, fleet, agent)
