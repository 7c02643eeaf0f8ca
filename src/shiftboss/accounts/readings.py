"""Take readings into the gauge, the history and the feed."""

from collections.abc import Iterable

import sqlalchemy as sa

from shiftboss.accounts.appetite import PastRun, Sample, learn
from shiftboss.accounts.errands import ERRAND_AGENT
from shiftboss.accounts.gauges import Gauge, adjusting
from shiftboss.config.account import Account
from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import DAY, HOUR, MINUTE, backoff
from shiftboss.model.runs import Outcome, Tally, Window
from shiftboss.model.usage import Reading, title_of
from shiftboss.providers.billing import billing_of
from shiftboss.providers.usage import METERS
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.accounts import readings
from shiftboss.store.tables.work import runs

KEEP_HISTORY = 90 * DAY
_RUNS_TO_LEARN_FROM = 16
_READINGS_TO_LEARN_FROM = 400


def describe(windows: Iterable[Window]) -> str:
    return ", ".join(f"{title_of(window.kind)} {window.used_percent:.0f}%" for window in windows)


def note_probe(tx: Tx, account: Account, reading: Reading, purpose: str | None) -> None:
    """One without a purpose is only for someone who is watching, and reaches the feed if it differs."""
    with adjusting(tx, account) as gauge:
        gauge.billing, gauge.plan = reading.billing or gauge.billing, reading.plan or gauge.plan
        if reading.can_overspend is not None:
            gauge.can_overspend = reading.can_overspend
        if not reading.windows:
            _note_failure(tx, account, gauge, "the CLI reported no usage")
            return
        before = describe(gauge.windows(tx.now))
        gauge.take(reading.windows, tx.now, complete=True, sliding=METERS[account.provider].idle_reset_slides)
        gauge.probe_failures, gauge.probe_error, gauge.next_probe_at = 0, None, 0
        _keep(tx, account, [gauge.levels[window.kind] for window in reading.windows], None)
        _learn(tx, account, gauge)
        if (after := describe(gauge.windows(tx.now))) != before or purpose:
            headline = f"Usage of {account.name}{f' {purpose}' if purpose else ''}: {after}"
            tx.record("usage.read", headline, account=account.name)
        tx.change(
            readings.delete().where(readings.c.account == account.name, readings.c.at < tx.now - KEEP_HISTORY)
        )


def note_failed_probe(tx: Tx, account: Account, reason: str) -> None:
    with adjusting(tx, account) as gauge:
        _note_failure(tx, account, gauge, reason)


def note_live_usage(fleet: Fleet, tx: Tx, run: Row, tally: Tally) -> None:
    if not (tally.windows or tally.billing) or not (account := fleet.config.accounts.get(run.account)):
        return
    last = readings.select().where(
        readings.c.account == account.name, readings.c.at >= run.started_at, readings.c.run_id == run.id
    )
    stored = tx.first(last.order_by(readings.c.id.desc()).limit(1))
    with adjusting(tx, account) as gauge:
        gauge.billing = tally.billing or gauge.billing
        # A tally keeps its last windows, which another run's may have overtaken since.
        if tally.windows and (not stored or stored.windows != _plain(tally.windows)):
            gauge.take(tally.windows, tx.now, complete=False)
            _keep(tx, account, tally.windows, run.id)


def note_final_usage(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    tally, account = outcome.tally, fleet.config.accounts.get(run.account)
    note_live_usage(fleet, tx, run, tally)
    if not account or billing_of(account) == "api" or not (tally.windows or METERS[account.provider].real):
        return
    agent = fleet.config.agents.get(run.agent)
    with adjusting(tx, account) as gauge:
        if agent and not agent.model:
            gauge.default_model = tally.model or gauge.default_model
        if tally.windows:
            _learn(tx, account, gauge)
            headline = f"Usage of {account.name} after r{run.id}: {describe(tally.windows)}"
            tx.record("usage.read", headline, account=account.name, run_id=run.id)
        elif agent and (tally.heard or outcome.failure == "plan_limit"):
            gauge.unread_runs += 1
            # The run may have refreshed a login that made the last probe fail.
            gauge.next_probe_at = 0 if gauge.unread_runs == 1 else gauge.next_probe_at


def _note_failure(tx: Tx, account: Account, gauge: Gauge, reason: str) -> None:
    gauge.probe_failures += 1
    gauge.probe_error = reason
    gauge.next_probe_at = tx.now + backoff(gauge.probe_failures, first=5 * MINUTE, most=2 * HOUR)
    if gauge.probe_failures == 1:
        tx.record("usage.unread", f"No reading of {account.name}: {reason}", account=account.name)


def _plain(windows: Iterable[Window]) -> list[dict[str, object]]:
    return [window.model_dump(include=set(Window.model_fields)) for window in windows]


def _keep(tx: Tx, account: Account, windows: Iterable[Window], run_id: int | None) -> None:
    tx.insert(readings, account=account.name, at=tx.now, run_id=run_id, windows=_plain(windows))


def _learn(tx: Tx, account: Account, gauge: Gauge) -> None:
    latest = readings.select().where(readings.c.account == account.name)
    history = tx.all(
        latest.order_by(readings.c.at.desc(), readings.c.id.desc()).limit(_READINGS_TO_LEARN_FROM)
    )
    worked = sa.select(*runs.c["id", "launched_at", "ended_at"]).where(
        runs.c.account == account.name,
        runs.c.started_at >= tx.now - 14 * DAY,
        runs.c.status == "succeeded",
        runs.c.agent != ERRAND_AGENT,
        runs.c.launched_at.is_not(None),
    )
    gauge.appetite = learn(
        gauge.appetite,
        [
            Sample(row.at, row.run_id, {w["kind"]: Window.model_validate(w) for w in row.windows})
            for row in reversed(history)
        ],
        [PastRun(*row) for row in tx.all(worked.order_by(runs.c.id.desc()).limit(_RUNS_TO_LEARN_FROM))],
    )
