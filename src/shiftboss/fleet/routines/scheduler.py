"""Turn routines that are due into beats. It knows triggers, and no routine by name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import sqlalchemy as sa

from shiftboss.config.fleet import Config
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.prompts import quote
from shiftboss.fleet.routines import beats
from shiftboss.fleet.routines.cadence import Due, Facts, decide
from shiftboss.fleet.routines.catalog import Duty, duties
from shiftboss.fleet.routines.probes import forget_probes, probe
from shiftboss.fleet.routines.records import digest, newest_event, state_of
from shiftboss.fleet.routines.sources import Item, Look
from shiftboss.fleet.threads import finish
from shiftboss.model.clock import DAY, iso
from shiftboss.model.errors import Refusal
from shiftboss.model.signals import Hold
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables import routines as tables
from shiftboss.store.tables.routines import events, firings
from shiftboss.store.tables.work import notes, threads, wakes

# A beat takes no more evidence once it has this much. The rest waits for the next one.
EVIDENCE_PER_BEAT = 16_000
_UNSCHEDULED = "off|"
_EMPTY_OUTPUTS = ("", "[]", "{}", "null", "false", "0", '""')
_EVIDENCE_HELD = sa.select(sa.func.sum(sa.func.length(notes.c.text))).where(
    notes.c.thread_id == threads.c.id, notes.c.run_id.is_(None)
)
_IN_FLIGHT = sa.select(*threads.c["agent", "data"], _EVIDENCE_HELD.scalar_subquery().label("evidence")).where(
    threads.c.state == "active", threads.c.kind == beats.KIND, beats.HAS_WAKE | beats.IS_RUNNING
)
_BUSY_PROJECTS = (
    sa.select(threads.c.project)
    .distinct()
    .where(threads.c.state == "active", beats.HAS_WAKE | beats.IS_RUNNING)
)


@dataclass
class _Memory:
    enrolled: list[Duty] | None = None
    # Each source's fingerprint at a duty's last look.
    looked: dict[tuple[str, str], object] = field(default_factory=dict)


def fire_due_routines(fleet: Fleet) -> float | None:
    memory, current = fleet.memory(_Memory), duties(fleet)
    if current is not memory.enrolled:
        _enrol(fleet, current)
        memory.enrolled = current
    if not any(duty.is_scheduled for duty in current):
        return None
    with fleet.store.read() as tx:
        judged = list(verdicts(fleet, tx, current))
    if any(_ahead_of(state, tx.now) for _, state, _ in judged):
        _enrol(fleet, current)
    ready, taking_turn = [], set()
    # In a rotation, the one that has rested longest goes first.
    for duty, state, due in sorted(judged, key=lambda j: (j[1].fired_at or 0, j[0].routine.rotation or 0)):
        if isinstance(due, Hold):
            continue
        if duty.routine.rotation is not None:
            if duty.agent.project in taking_turn:
                continue
            taking_turn.add(duty.agent.project)
        if (duty.routine.when or duty.source) and not due.skip:
            fleet.tasks.spawn(f"looking for work for {duty.label}", _look_and_fire, fleet, duty, state, due)
        else:
            ready.append((duty, state, due))
    if ready:
        with fleet.store.write() as tx:
            for duty, state, due in ready:
                _fire(tx, duty, state, due, Look([] if due.skip else [Item()]))
    return min((hold.until for _, _, hold in judged if isinstance(hold, Hold) and hold.until), default=None)


def verdicts(fleet: Fleet, tx: Tx, current: Sequence[Duty]) -> Iterator[tuple[Duty, Row, Due | Hold]]:
    """What `decide` says of each scheduled duty that a daemon has seen."""
    config, looked = fleet.config, fleet.memory(_Memory).looked
    states = {(row.agent, row.routine): row for row in tx.all(tables.duties.select())}
    scheduled = [duty for duty in current if duty.is_scheduled and duty.key in states]
    in_flight = {
        (row.agent, row.data["routine"]): row.evidence or 0
        for row in sorted(tx.all(_IN_FLIGHT), key=lambda row: row.evidence or 0)
        if row.data["item"] != beats.INBOX
    }
    rotating = [duty for duty in scheduled if duty.routine.rotation is not None]
    busy = {project for (project,) in tx.all(_BUSY_PROJECTS)} if rotating else set()
    newest = _newest_events(
        tx, min((states[d.key].events_through for d in scheduled if d.topics), default=None)
    )
    for duty in scheduled:
        state, project = states[duty.key], duty.agent.project
        pending = (
            row.topic
            for row in (newest if duty.topics else ())
            if row.topic in duty.topics and row.id > state.events_through and _concerns(row, duty)
        )
        turns = (states[other.key].fired_at or 0 for other in rotating if other.agent.project == project)
        facts = Facts(
            tx.now,
            config.zone,
            event=next(pending, None),
            in_flight=duty.key in in_flight,
            full=in_flight.get(duty.key, 0) >= EVIDENCE_PER_BEAT,
            source_changed=bool(duty.source) and looked.get(duty.key) != _source_print(fleet, duty),
            project_busy=project in busy,
            rotated_at=max(turns, default=None),
        )
        yield duty, state, decide(duty, state, facts)


def run_now(fleet: Fleet, duty: Duty, cause: str) -> list[Row]:
    """Skips cadence and `when`. A source is still asked, since its items are the work."""
    look = Look([Item()])
    with fleet.store.read() as tx:
        known = tx.find(tables.duties, agent=duty.agent.name, routine=duty.routine.name)
    if duty.source:
        look = _look_at_source(fleet, duty, None)
    elif duty.routine.when:
        found = _look_at_when(fleet, duty, known.fired_at if known else None, None)
        look = found if found.items else look
    with fleet.store.write() as tx:
        state = state_of(tx, *duty.key)
        if opened := _fire(tx, duty, state, Due(cause, tx.now), look, attended=True):
            return opened
    raise Refusal(f"{duty.label} was not started. {_finding(look)}.", outcome="unavailable")


def _enrol(fleet: Fleet, current: Sequence[Duty]) -> None:
    """Give every listed routine a row, and drop what belongs to agents and routines that are gone."""
    config = fleet.config
    listed = {(a.name, name) for a in config.agents.values() for name in (a.name, *a.listed)}
    schedules = {(a.name, a.name): _UNSCHEDULED for a in config.agents.values() if a.name not in a.listed}
    schedules |= {duty.key: _schedule(config, duty) for duty in current if not duty.routine.problem}
    with fleet.store.write() as tx:
        states = {(row.agent, row.routine): row for row in tx.all(tables.duties.select())}
        gone = [states.pop(key) for key in states.keys() - listed]
        if gone:
            tx.change(tables.duties.delete().where(tables.duties.c.id.in_([row.id for row in gone])))
        for key in listed:
            state = states.get(key) or state_of(tx, *key)
            if schedules.get(key, state.schedule) != state.schedule or _ahead_of(state, tx.now):
                _start_afresh(tx, state, schedules.get(key, state.schedule))
        unbegun = beats.OPEN_BEATS.where(threads.c.state == "active", beats.HAS_WAKE, ~threads.c.briefed)
        for thread in tx.all(unbegun):
            name, item = beats.work_of(thread)
            by_itself = item != beats.INBOX and not tx.find(wakes, thread_id=thread.id, attended=True)
            if (thread.agent, name) not in listed or (
                by_itself and name in config.agents[thread.agent].disabled
            ):
                finish(tx, thread, "withdrawn")
    if gone:
        forget_probes(fleet, *(f"{row.agent}/{row.routine}" for row in gone))


def _schedule(config: Config, duty: Duty) -> str:
    """Its cron, then its topics. What happened under another schedule does not count for this one."""
    if not duty.is_scheduled:
        return _UNSCHEDULED
    return f"{duty.routine.cron and f'{duty.routine.cron} {config.zone}'}|{' '.join(duty.topics)}"


def _start_afresh(tx: Tx, state: Row, schedule: str | None) -> None:
    # A row has no schedule while its routine cannot be read, and is owed the events of that time.
    same_topics = not state.schedule or state.schedule.split("|")[1] == (schedule or "|").split("|")[1]
    tx.update(
        tables.duties,
        state.id,
        schedule=schedule,
        cron_through=tx.now,
        events_through=state.events_through if same_topics else newest_event(tx),
        fired_at=state.fired_at and min(state.fired_at, tx.now),
        next_beat=None,
        backoff_until=None,
    )


def _ahead_of(state: Row, now: float) -> bool:
    """The clock was far wrong once. Waiting for it to get there again would stop the routine."""
    return bool(max(state.cron_through, state.fired_at or 0) > now + DAY)


def _newest_events(tx: Tx, after: int | None) -> Sequence[Row]:
    if after is None:
        return ()
    newest = sa.select(*events.c["topic", "project"], sa.func.max(events.c.id).label("id"))
    return tx.all(newest.where(events.c.id > after).group_by(*events.c["topic", "project"]))


def _concerns(event: Row, duty: Duty) -> bool:
    """Two projects may have the same routine. Each one's followers wait for their own."""
    return not event.project or duty.agent.project in (None, event.project)


def _source_print(fleet: Fleet, duty: Duty) -> object:
    project = fleet.config.projects.get(duty.agent.project or "")
    try:
        return duty.source.fingerprint(fleet, project) if duty.source and project else None
    except Refusal as refusal:
        return str(refusal)


def _look_and_fire(fleet: Fleet, duty: Duty, state: Row, due: Due) -> None:
    seen, look = _source_print(fleet, duty), Look([Item()])
    try:
        if duty.routine.when:
            # With no other trigger, the same output again is the same work again.
            repeats = due.cause == "when" and not duty.routine.every
            look = _look_at_when(fleet, duty, state.fired_at, state.mark if repeats else None)
        if duty.source and look.items:
            look = _look_at_source(fleet, duty, state.mark)
    except Refusal as refusal:
        with fleet.store.write() as tx:
            finding = f"Its condition fails: {refusal}"
            tx.update(
                tables.duties,
                state.id,
                looked_at=tx.now,
                finding=finding,
                failed_looks=state.failed_looks + 1,
            )
        return
    fleet.memory(_Memory).looked[duty.key] = seen
    with fleet.store.write() as tx:
        _fire(tx, duty, state, due, look)


def _look_at_when(fleet: Fleet, duty: Duty, last_run: float | None, mark: str | None) -> Look:
    routine, folder = duty.routine, duty.routine.folder
    readable = [str(Path(folder).resolve())] if folder and routine.origin != "project" else []
    printed = probe(
        fleet,
        "/".join(duty.key),
        routine.when or "",
        project=duty.agent.project,
        network=routine.network,
        env={"LAST_RUN": iso(last_run or 0), "ROUTINE_DIR": readable[0] if readable else folder or "."},
        readable=readable,
    ).text.strip()
    if printed in _EMPTY_OUTPUTS:
        return Look(mark="", reason="Its `when` found nothing to do")
    if digest(printed) == mark:
        return Look(reason="Its `when` prints the same as for its last beat")
    return Look([Item(evidence=quote("The routine's `when` check printed:", printed))], digest(printed))


def _look_at_source(fleet: Fleet, duty: Duty, mark: str | None) -> Look:
    source, project = duty.source, fleet.config.projects.get(duty.agent.project or "")
    if not source or not project:
        return Look()
    look = source.look(fleet, project, duty.routine.name, mark)
    return look._replace(items=[i._replace(data={**i.data, "source": source.name}) for i in look.items])


def _fire(tx: Tx, duty: Duty, state: Row, due: Due, look: Look, *, attended: bool = False) -> list[Row]:
    """Use up the occasion and open its beats together, unless something else has done so meanwhile."""
    agent, routine = duty
    if tx.find(tables.duties, id=state.id) != state:
        return []
    firing = {"agent": agent.name, "routine": routine.name, "cause": due.cause, "instant": due.instant}
    repeated = tx.find(firings, **firing) is not None
    handed = _events_for(tx, duty, state) if due.cause in ("sensor", "after") else []
    evidence = "\n\n".join(event.evidence for event in handed)
    taken = _items_under_way(tx, duty) if duty.source else set()
    opened = [
        beats.open_beat(
            tx,
            agent,
            due.cause,
            attended=attended,
            evidence=evidence,
            routine=routine.name,
            item=item,
            since=state.fired_at,
        )
        for item in look.items
        if item.key not in taken and not (repeated and due.cause == "cron")
    ]
    changes: dict[str, object] = {"next_beat": None} if opened or due.cause == "requested" else {}
    if due.cause in ("cron", "requested") or state.next_beat:
        changes["cron_through"] = max(tx.now, state.cron_through)
    if handed:
        changes["events_through"] = handed[-1].id
    if opened:
        changes["fired_at"] = tx.now
    if (routine.when or duty.source) and not due.skip:
        changes |= {"looked_at": tx.now, "finding": None if opened else _finding(look), "failed_looks": 0}
        if opened or (look.mark == "" and not duty.source):
            changes["mark"] = look.mark
    if changes:
        tx.update(tables.duties, state.id, **changes)
    if not repeated and (opened or due.cause == "cron"):
        tx.insert(firings, thread_id=opened[0].id if opened else None, at=tx.now, **firing)
    if opened:
        tx.record("routine.fired", f"{duty.label} is due ({due.cause})", opened[0], routine=routine.name)
    return opened


def _finding(look: Look) -> str:
    return "All that it found is under way already" if look.items else look.reason


def _events_for(tx: Tx, duty: Duty, state: Row) -> list[Row]:
    """The oldest that it has not had, as many as one beat takes."""
    waiting = events.select().where(events.c.topic.in_(duty.topics), events.c.id > state.events_through)
    if project := duty.agent.project:
        waiting = waiting.where(events.c.project.is_(None) | (events.c.project == project))
    found = tx.all(waiting.order_by(events.c.id).limit(100))
    before = accumulate((len(event.evidence) for event in found), initial=0)
    return [event for event, size in zip(found, before, strict=False) if size < EVIDENCE_PER_BEAT]


def _items_under_way(tx: Tx, duty: Duty) -> set[str]:
    others = tx.all(beats.OPEN_BEATS.where(threads.c.project == duty.agent.project))
    return {item for routine, item in map(beats.work_of, others) if routine == duty.routine.name}
