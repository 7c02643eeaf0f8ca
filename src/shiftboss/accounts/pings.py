"""Pings: one tiny turn that opens a five-hour window at a chosen time. Each is a thread on the one path."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from shiftboss.accounts.cloud_rules import SETTLING
from shiftboss.accounts.errands import ERRAND_AGENT, Errand, errand_brief
from shiftboss.accounts.gauges import adjusting, all_gauges, gauge_of, has_five_hour_windows
from shiftboss.accounts.ping_rules import STALE_AFTER, Slot, Verdict, after_ping, before_ping
from shiftboss.accounts.probing import probe_usage
from shiftboss.accounts.timetable import Anchor, anchors, plan_in_force
from shiftboss.config.account import Account
from shiftboss.config.agent import Agent
from shiftboss.config.hours import working_spans
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Brief, Withdrawn
from shiftboss.fleet.threads import open_thread, wake
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.text import first_line
from shiftboss.model.usage import WEEK
from shiftboss.providers.errands import PING_PROMPT
from shiftboss.providers.usage import METERS
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.accounts import pings
from shiftboss.store.tables.work import runs

OPEN_STATES = ("waiting", "firing", "verifying")
# Work that was waiting for the planned time gets there first, and saves the ping.
GRACE = MINUTE
# By then a reset that stands still can be told from one that slides along with the clock.
_SECOND_LOOK = 90


@dataclass
class Upcoming:
    """For each account, the next planned ping that has no row yet."""

    plan: dict[str, tuple[int, ...]] | None = None
    next: dict[str, Anchor] | None = None


class Ping(Errand):
    name = "ping"

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        account = fleet.config.accounts[thread.account]
        probe_usage(fleet, account, "before a ping", fresh_for=MINUTE)
        with fleet.store.write() as tx:
            ping = tx.find(pings, thread_id=thread.id, state="firing")
            verdict = _judge(fleet, tx, ping) if ping else Verdict("skipped", "it is no longer wanted")
            if ping and verdict:
                settle(fleet, tx, ping, verdict)
        if verdict or not ping:
            raise Withdrawn(verdict.detail if verdict else "")
        return errand_brief(fleet, thread, PING_PROMPT, kind="ping", method=ping.method)

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        with fleet.store.read() as tx:
            ping = tx.find(pings, thread_id=thread.id, state="firing")
        if ping:
            _verify(fleet, ping)


def tend_pings(fleet: Fleet) -> float | None:
    upcoming = _add_due_pings(fleet)
    with fleet.store.read() as tx:
        pending = tx.all(pings.select().where(pings.c.state.in_(("waiting", "verifying"))))
    for ping in (ping for ping in pending if ping.due_at <= tx.now):
        if ping.state == "verifying":
            fleet.tasks.spawn(f"verifying a ping of {ping.account}", _verify, fleet, ping)
            continue
        with fleet.store.write() as writing:
            if writing.find(pings, id=ping.id, state="waiting"):
                fire(fleet, writing, ping)
    due = [*upcoming, *(ping.due_at for ping in pending)]
    return min((instant for instant in due if instant > tx.now), default=None)


def add_ping(fleet: Fleet, tx: Tx, account: Account, anchor: Anchor | None, method: str | None = None) -> Row:
    cloud_first = anchor and anchor.begins_day and account.cloud_routine
    return tx.insert(
        pings,
        account=account.name,
        planned_at=anchor and anchor.at,
        method=method or account.ping_method or fleet.config.schedule.ping_method,
        state="waiting",
        due_at=anchor.at + (SETTLING if cloud_first else GRACE) if anchor else tx.now,
    )


def fire(fleet: Fleet, tx: Tx, ping: Row) -> None:
    if verdict := _judge(fleet, tx, ping):
        settle(fleet, tx, ping, verdict)
        return
    title = f"Ping {ping.account} to open a five-hour window"
    thread = open_thread(tx, Ping.name, f"ping:{ping.id}:{ping.due_at}", title, account=ping.account)
    wake(tx, thread.id, "ping", not_after=ping.due_at + STALE_AFTER, attended=True)
    tx.update(pings, ping.id, state="firing", thread_id=thread.id)


def settle(fleet: Fleet, tx: Tx, ping: Row, verdict: Verdict) -> None:
    account = fleet.config.accounts.get(ping.account)
    resets_at = gauge_of(tx, account).open_until(tx.now) if account else None
    due_at = verdict.due_at or ping.due_at
    tx.update(pings, ping.id, state=verdict.state, detail=verdict.detail, due_at=due_at, resets_at=resets_at)
    # Waiting out the last minutes of the window before is how every second ping goes.
    if verdict.state == "verifying" or (verdict.state == "waiting" and due_at < ping.planned_at + SETTLING):
        return
    state = "deferred" if verdict.state == "waiting" else verdict.state
    planned = f" planned for {_clock_time(fleet, ping.planned_at)}" if ping.planned_at else ""
    ending = f". The window ends at {_clock_time(fleet, resets_at)}" if resets_at else ""
    headline = f"Ping of {ping.account}{planned} {state}: {verdict.detail}{ending}"
    tx.record(f"ping.{state}", headline, account=ping.account, ping=ping.id)


def _add_due_pings(fleet: Fleet) -> list[float]:
    config, upcoming = fleet.config, fleet.memory(Upcoming)
    if not config.schedule.pings and upcoming.plan == {}:
        return []
    with fleet.store.read() as tx:
        plan = plan_in_force(fleet, all_gauges(config, tx))
    if plan != upcoming.plan or any(anchor.at <= tx.now for anchor in (upcoming.next or {}).values()):
        with fleet.store.write() as tx:
            following = {
                a.name: _catch_up(fleet, tx, a, plan.get(a.name, ())) for a in config.accounts.values()
            }
        upcoming.plan, upcoming.next = plan, {name: anchor for name, anchor in following.items() if anchor}
    return [anchor.at for anchor in (upcoming.next or {}).values()]


def _catch_up(fleet: Fleet, tx: Tx, account: Account, minutes: tuple[int, ...]) -> Anchor | None:
    """Give a row to each planned time that has come, also while we slept, and return the next one."""
    with adjusting(tx, account) as gauge:
        if gauge.ping_plan != minutes:
            gauge.ping_plan, gauge.ping_plan_since = minutes, tx.now
    if not minutes:
        return None
    last = tx.scalar(sa.select(sa.func.max(pings.c.planned_at)).where(pings.c.account == account.name)) or 0
    start = max(gauge.ping_plan_since - STALE_AFTER, last + 1, tx.now - WEEK)
    for anchor in anchors(fleet.config, minutes, start, tx.now + WEEK + DAY):
        if anchor.at > tx.now:
            return anchor
        add_ping(fleet, tx, account, anchor)
    return None


def _judge(fleet: Fleet, tx: Tx, ping: Row) -> Verdict | None:
    config = fleet.config
    if not (account := config.accounts.get(ping.account)):
        return Verdict("skipped", "the account was removed")
    gauges = all_gauges(config, tx)
    if not has_five_hour_windows(account, gauges[account.name]):
        return Verdict("skipped", "its plan has no five-hour window")
    if not ping.planned_at:
        return before_ping(gauges[account.name], None, ping.due_at, tx.now)
    if not (minutes := plan_in_force(fleet, gauges).get(account.name)):
        return Verdict("skipped", "its pings were switched off")
    following = anchors(config, minutes, ping.planned_at + 1, ping.planned_at + WEEK + DAY)[0]
    working = working_spans(config.schedule.hours, config.zone, tx.now, tx.now + DAY)
    slot = Slot(ping.planned_at, following.at, working, config.schedule.min_slice)
    return before_ping(gauges[account.name], slot, ping.due_at, tx.now) or _replaced_by_run(tx, ping)


def _replaced_by_run(tx: Tx, ping: Row) -> Verdict | None:
    """For a CLI whose runs report no usage: a model that answers has an open window."""
    live = runs.select().where(runs.c.status == "running", runs.c.account == ping.account)
    for run in tx.all(live.where(runs.c.agent != ERRAND_AGENT, runs.c.launched_at >= ping.planned_at)):
        if (run.tally or {}).get("heard"):
            return Verdict("replaced", f"r{run.id} opened the window")
    return None


def _verify(fleet: Fleet, ping: Row) -> None:
    with fleet.store.read() as tx:
        run, account = tx.find(runs, thread_id=ping.thread_id), fleet.config.accounts.get(ping.account)
        shown = run and account and after_ping(gauge_of(tx, account), run.started_at, run.ended_at, tx.now)
    if account and run and run.launched_at and shown is None:
        probe_usage(fleet, account, "after a ping")
    with fleet.store.write() as tx:
        if tx.find(pings, id=ping.id, state=ping.state):
            settle(fleet, tx, ping, _what_came_of(fleet, tx, ping, run, account))


def _what_came_of(fleet: Fleet, tx: Tx, ping: Row, run: Row | None, account: Account | None) -> Verdict:
    if not run or not account:
        return _judge(fleet, tx, ping) or Verdict("stale", "it could not start in time")
    gauge = gauge_of(tx, account)
    moved = after_ping(gauge, run.started_at, run.ended_at, tx.now)
    if moved:
        return Verdict("anchored", "it opened a window")
    if run.status not in ("succeeded", "interrupted") and run.failure != "timeout":
        return Verdict(
            "failed", f"r{run.id} ({run.failure or run.status}): {first_line(run.detail or '', 200)}"
        )
    if moved is False:
        return _judge(fleet, tx, ping) or Verdict("unverified", "the window did not move")
    if ping.state == "firing" and METERS[account.provider].idle_reset_slides and not gauge.probe_failures:
        return Verdict("verifying", "its window cannot be told from none yet", run.ended_at + _SECOND_LOOK)
    return Verdict("unverified", f"no reading shows a new window after r{run.id}")


def _clock_time(fleet: Fleet, instant: float) -> str:
    return datetime.fromtimestamp(instant, fleet.config.zone).strftime("%H:%M")
