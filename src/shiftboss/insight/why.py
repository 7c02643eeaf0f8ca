"""Why things are not running: what `admit` says of every wake, and what holds subjects that have none."""

from collections.abc import Iterator

from pydantic import Field

from shiftboss.fleet.admission import verdicts
from shiftboss.fleet.core import Fleet
from shiftboss.model.signals import Hold
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.work import threads

_NO_DAEMON = Hold(kind="daemon_down", reason="The daemon is not running. Start it with: shiftboss up")


class Explanation(Hold):
    subject: str
    title: str | None = None
    agent: str | None = None
    project: str | None = None
    # Too ordinary to list unless it is asked about.
    on_request: bool = Field(False, exclude=True)

    def concerns(self, name: str) -> bool:
        return (
            name in (self.subject, self.agent, self.project)
            or name.casefold() in (self.title or "").casefold()
        )


def explanations(fleet: Fleet, tx: Tx) -> Iterator[Explanation]:
    yield from thread_explanations(fleet, tx)
    for pause in tx.all(obstacles.select().where(obstacles.c.kind == "paused")):
        yield Explanation(subject=pause.subject.rpartition(":")[2], kind="paused", reason=pause.headline)
    for explain in fleet.parts.subject_explainers:
        for subject, hold in explain(fleet, tx):
            yield Explanation(subject=subject, **dict(hold))


def thread_explanations(fleet: Fleet, tx: Tx) -> Iterator[Explanation]:
    for wake, verdict in verdicts(fleet, tx):
        if isinstance(verdict, Hold) or not fleet.url:
            yield _of_thread(fleet, wake, verdict if isinstance(verdict, Hold) else _NO_DAEMON)
    for thread in tx.all(threads.select().where(threads.c.state == "stuck")):
        reason = f"It needs you: {first_line(thread.detail or '', 200)}"
        yield _of_thread(fleet, thread, Hold(kind=thread.reason, reason=reason))
    for explain in fleet.parts.explainers:
        for thread, hold in explain(fleet, tx):
            yield _of_thread(fleet, thread, hold)


def _of_thread(fleet: Fleet, thread: Row, hold: Hold) -> Explanation:
    agent = thread.agent or next(
        (a.name for a in fleet.kinds[thread.kind].agents(fleet.config, thread)), None
    )
    return Explanation(
        subject=f"t{thread.id}", title=thread.title, agent=agent, project=thread.project, **dict(hold)
    )
