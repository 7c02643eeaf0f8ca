"""Say why each agent, routine and sensor is not running, for `why` and as signals."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from shiftboss.config.agent import Agent
from shiftboss.config.triggers import QUEUE, duration
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET
from shiftboss.fleet.routines import beats
from shiftboss.fleet.routines.briefs import local_time
from shiftboss.fleet.routines.cadence import next_cron
from shiftboss.fleet.routines.catalog import Duty, available, duties
from shiftboss.fleet.routines.rails import current_rails
from shiftboss.fleet.routines.reports import fresh_reports
from shiftboss.fleet.routines.scheduler import verdicts
from shiftboss.fleet.routines.sensors.polling import armed_sensors, stored
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables import routines as tables
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.work import threads

FAILED_POLLS_BEFORE_TELLING = 3
_FAILED_BEATS_BEFORE_TELLING = 2
_NO_DAEMON = Hold(kind="daemon_down", reason="The daemon is not running. Start it with: shiftboss up")
_REMEDIES = {
    "budget": "Raise max_dollars or max_turns of {agent}, or give it less to do",
    "timeout": "Raise timeout of {agent}, or give it less to do",
}


class About(Hold):
    title: str | None = None
    agent: str | None = None
    project: str | None = None
    # Too ordinary to list unless its subject is named.
    on_request: bool = False


class Standing(NamedTuple):
    duty: Duty
    state: Row | None
    # None while it has work under way, whose own threads say what holds them.
    hold: Hold | None


def standings(fleet: Fleet, tx: Tx, wanted: Callable[[Duty], object] = bool) -> Iterator[Standing]:
    if not (current := list(filter(wanted, duties(fleet, wait=not fleet.url)))):
        return
    judged = {duty.key: (state, verdict) for duty, state, verdict in verdicts(fleet, tx, current)}
    under_way = threads.select().where(threads.c.state == "active", beats.HAS_WAKE | beats.IS_RUNNING)
    beating = {(t.agent, t.data["routine"]) for t in tx.all(under_way.where(threads.c.kind == beats.KIND))}
    queued = {p for (p,) in tx.all(under_way.with_only_columns(threads.c.project).filter_by(kind="ticket"))}
    for duty in current:
        (agent, routine), (state, verdict) = duty, judged.get(duty.key, (None, None))
        hold: Hold | None = None
        if routine.problem:
            hold = Hold(kind="broken_config", reason=routine.problem)
        elif duty.key in beating:
            pass
        elif routine.name in agent.disabled:
            hold = _disabled(routine.name, agent)
        elif QUEUE in routine.on:
            empty = f"No ticket of {agent.project} is waiting. Queue one with: shiftboss do TEXT"
            hold = None if agent.project in queued else Hold(kind="idle", reason=empty)
        elif not duty.is_scheduled:
            command = f"shiftboss routine run {routine.name} --agent {agent.name}"
            hold = Hold(kind="manual", reason=f"It has no trigger. Start it with: {command}")
        elif isinstance(verdict, Hold):
            last = state and routine.cron and state.finding
            hold = (
                verdict.model_copy(update={"reason": f"{verdict.reason}. Last time: {last}"})
                if last
                else verdict
            )
        elif not state and routine.cron:
            first = next_cron(routine.cron, fleet.config.zone, tx.now)
            hold = Hold(kind="not_due", reason=f"Not due: it runs {routine.cadence}", until=first)
        elif not state and duty.topics:
            hold = Hold(kind="not_due", reason=f"Nothing new: it runs {routine.cadence}")
        else:
            hold = Hold(kind="looking", reason="Looking whether it has work") if fleet.url else _NO_DAEMON
        yield Standing(duty, state, hold)


def explain(fleet: Fleet, tx: Tx) -> Iterator[tuple[str, Hold]]:
    config, all_standings = fleet.config, list(standings(fleet, tx))
    for duty, _, hold in all_standings:
        if hold:
            quiet = duty.agent.implied and hold.kind == "idle"
            yield duty.label, _about(hold, duty.agent, title=duty.routine.name, on_request=quiet)
            if duty.is_scheduled and not fleet.url and hold is not _NO_DAEMON:
                yield duty.label, _about(_NO_DAEMON, duty.agent, title=duty.routine.name)
    working = sa.select(threads.c.agent).where(threads.c.state == "active", beats.HAS_WAKE | beats.IS_RUNNING)
    occupied = {agent for (agent,) in tx.all(working)}
    occupied |= {standing.duty.agent.name for standing in all_standings if not standing.hold}
    with_duties = {standing.duty.agent.name for standing in all_standings}
    blocked = _blocks(fleet, tx)
    for name, agent in config.agents.items():
        if name in occupied:
            continue
        if name not in with_duties:
            reason = f"It has no routine, and runs for a note, or: shiftboss prompt {name} TEXT"
            yield name, _about(Hold(kind="manual", reason=reason), agent)
        accounts = [blocked.get(f"account:{account.name}", []) for account in config.accounts_of(agent)]
        own = [blocked.get(subject, []) for subject in (FLEET, f"project:{agent.project}", f"agent:{name}")]
        for holds in (*own, *(accounts if all(accounts) else ())):
            for hold in holds:
                # A pause is listed once, under its own subject.
                if hold.kind != "paused" or holds is not own[2]:
                    yield name, _about(hold, agent, on_request=agent.implied or holds is not own[2])
    listed = {standing.duty.routine.name for standing in all_standings}
    for name in sorted({n for p in (None, *config.projects.values()) for n in available(fleet, p)} - listed):
        yield name, About(**dict(_disabled(name, None)), on_request=True)
    rows = stored(tx) if config.sensors else {}
    for armed in armed_sensors(fleet):
        sensor, state = armed.sensor, armed.state(rows)
        kind, reason = "not_due", f"The sensor is polled every {duration(sensor.every)}"
        if problem := armed.problem or (state and state.error):
            kind, reason = "broken_config" if armed.problem else "sensor_failing", problem
        until = None if armed.problem else armed.next_poll(state, tx.now)
        yield sensor.name, About(kind=kind, reason=reason, until=until, project=sensor.project)


def routine_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    config = fleet.config
    for name, agent in config.agents.items():
        if agent.role_problem and not fleet.config_file.error:
            yield _broken(name, f"agents.{name}.role: {agent.role_problem}", name)
    current = list(standings(fleet, tx, lambda duty: duty.is_scheduled or duty.routine.problem))
    reports = fresh_reports(tx) if any(standing.duty.is_scheduled for standing in current) else {}
    for duty, state, hold in current:
        agent = duty.agent
        about = {"subject": duty.label, "agent": agent.name, "project": agent.project}
        if duty.routine.problem:
            yield _broken(duty.label, duty.routine.problem, agent.name)
        elif state and state.failed_looks >= FAILED_POLLS_BEFORE_TELLING:
            headline = f"Repair the condition of {duty.label}, which never runs while it fails"
            yield Signal(kind="failing", group="needs_you", headline=headline, detail=state.finding, **about)
        elif hold and duty.is_scheduled:
            planned = hold.kind == "not_due"
            upcoming = f". Next: {local_time(fleet, hold.until)}" if planned and hold.until else ""
            yield Signal(
                kind="scheduled",
                group="scheduled",
                headline=f"Runs {duty.routine.cadence}{upcoming}",
                detail=_last_words(reports.get(duty.key)) if planned else hold.reason,
                remedies=[_run_now(*duty.key)],
                **about,
            )
    for row in tx.all(tables.duties.select().where(tables.duties.c.failures > 0)):
        if row.agent in config.agents:
            yield _failing(row, config.agents[row.agent])


def sensor_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    rows = stored(tx) if fleet.config.sensors else {}
    for armed in armed_sensors(fleet):
        name, state = armed.sensor.name, armed.state(rows)
        if armed.problem:
            if armed.problem not in (fleet.config_file.error or ""):
                yield _broken(name, armed.problem, None)
        elif state and state.failures >= FAILED_POLLS_BEFORE_TELLING:
            command = f"shiftboss sensor poll {name}"
            yield Signal(
                kind="sensor_failing",
                # One that has never worked is misconfigured. Any other may only be waiting for a network.
                group="watching" if state.succeeded_at else "needs_you",
                subject=name,
                headline=f"The sensor {name} has failed {state.failures} times in a row",
                detail=state.error,
                project=armed.sensor.project,
                since=state.succeeded_at,
                remedies=[
                    Remedy(label="Poll now", action="sensors.poll", params={"name": name}, command=command)
                ],
            )


def _last_words(report: Row | None) -> str:
    return f"{first_line(report.summary, 100)} (shiftboss reports {report.agent})" if report else ""


def _blocks(fleet: Fleet, tx: Tx) -> dict[str, list[Hold]]:
    """What would hold a wake, by subject, for agents that have none."""
    blocked: dict[str, list[Hold]] = {}
    in_force = obstacles.c.holds_work, obstacles.c.until.is_(None) | (obstacles.c.until > tx.now)
    for row in tx.all(obstacles.select().where(*in_force)):
        blocked.setdefault(row.subject, []).append(Hold(kind=row.kind, reason=row.headline, until=row.until))
    for rail in current_rails(fleet, tx):
        if rail.crossed:
            blocked.setdefault(rail.owner.subject, []).append(rail.hold)
    return blocked


def _about(hold: Hold, agent: Agent, *, title: str | None = None, on_request: bool = False) -> About:
    title = None if title == agent.name else title
    return About(**dict(hold), title=title, agent=agent.name, project=agent.project, on_request=on_request)


def _disabled(routine: str, agent: Agent | None) -> Hold:
    command = f"shiftboss routine enable {routine}{f' --agent {agent.name}' if agent else ''}"
    return Hold(kind="disabled", reason=f"It is off. Turn it on with: {command}")


def _broken(subject: str, problem: str, agent: str | None) -> Signal:
    headline = f"Correct {problem}"
    return Signal(kind="broken_config", group="needs_you", subject=subject, headline=headline, agent=agent)


def _run_now(agent: str, routine: str) -> Remedy:
    if routine == agent:
        return Remedy(
            label="Run now", action="agents.beat", params={"agent": agent}, command=f"shiftboss beat {agent}"
        )
    params, command = {"name": routine, "agent": agent}, f"shiftboss routine run {routine} --agent {agent}"
    return Remedy(label="Run now", action="routines.run", params=params, command=command)


def _failing(state: Row, agent: Agent) -> Signal:
    label, run = "/".join(dict.fromkeys((state.agent, state.routine))), state.failure.split()[0]
    remedy = next((text for cause, text in _REMEDIES.items() if f"({cause})" in state.failure), None)
    times = "once" if state.failures == 1 else f"{state.failures} times in a row"
    return Signal(
        kind="failing",
        group="needs_you" if state.failures >= _FAILED_BEATS_BEFORE_TELLING else "watching",
        subject=label,
        headline=f"{remedy.format(agent=agent.name) if remedy else f'See `shiftboss logs {run}`'}: "
        f"{label} has failed {times}",
        detail=state.failure,
        agent=agent.name,
        project=agent.project,
        remedies=[_run_now(state.agent, state.routine)],
    )
