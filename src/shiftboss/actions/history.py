"""For looking back: decided gates, what the feed holds, and a run's output as its CLI wrote it."""

import sqlalchemy as sa
from pydantic import Field

from shiftboss.actions.gates import Gates, gate_view
from shiftboss.actions.registry import OPERATOR, Caller, Nothing, action
from shiftboss.actions.runs import LogRequest, run_by_id
from shiftboss.fleet.core import Fleet
from shiftboss.model.values import ThreadId, Value
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.proposals import proposals

_RAW_PAGE_BYTES = 250_000


class Decisions(Value):
    thread: ThreadId | None = None
    limit: int = Field(20, ge=1, le=1_000)


class Kinds(Value):
    kinds: list[str]


class RawOutput(Value):
    text: str
    # Where the next page starts, if there is one.
    offset: int | None


@action("gates.decided", callers=[OPERATOR], writes=False)
def decided(fleet: Fleet, caller: Caller, params: Decisions) -> Gates:
    """Gates that have been decided, the latest decision first."""
    query = proposals.select().where(proposals.c.decided_at.is_not(None), proposals.c.state != "open")
    if params.thread:
        query = query.where(proposals.c.thread_id == params.thread)
    with fleet.store.read() as tx:
        rows = tx.all(
            query.order_by(proposals.c.decided_at.desc(), proposals.c.id.desc()).limit(params.limit)
        )
        return Gates(gates=[gate_view(tx, row) for row in rows])


@action("fleet.feed_kinds", callers=[OPERATOR], writes=False)
def feed_kinds(fleet: Fleet, caller: Caller, params: Nothing) -> Kinds:
    """What the feed can be filtered by, such as `run` and `gate`."""
    found = [""]
    with fleet.store.read() as tx:
        # One step in the index for each kind, where DISTINCT would read every event.
        while kind := tx.scalar(sa.select(sa.func.min(feed.c.kind)).where(feed.c.kind > found[-1])):
            found.append(kind)
    return Kinds(kinds=sorted({kind.partition(".")[0] for kind in found[1:]}))


@action("runs.raw", callers=[OPERATOR], writes=False)
def raw(fleet: Fleet, caller: Caller, params: LogRequest) -> RawOutput:
    """A page of one run's output, unparsed."""
    with fleet.store.read() as tx:
        output = fleet.runner.output(run_by_id(tx, params.run).uid)
    if not output.exists():
        return RawOutput(text="", offset=None)
    with output.open("rb") as file:
        file.seek(params.offset)
        content = file.read(_RAW_PAGE_BYTES) + file.readline(_RAW_PAGE_BYTES)
        offset = file.tell()
        return RawOutput(text=content.decode(errors="replace"), offset=offset if file.read(1) else None)
