"""Stop a live run that would break a promise about quota or money. Its thread waits, and resumes later."""

import sqlalchemy as sa

from shiftboss.accounts.billing import mismatch
from shiftboss.accounts.errands import ERRAND_AGENT
from shiftboss.accounts.gauges import CLOCK_SKEW, could_cost
from shiftboss.accounts.holds import Quotas
from shiftboss.accounts.pacing import RESET_MARGIN, must_stop, spent
from shiftboss.accounts.probing import FRESH_FOR_WATCHERS, FRESH_FOR_WORK, needs_probe, probe_in_background
from shiftboss.config.account import Account
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import obstruct
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.runs import Outcome, Tally
from shiftboss.providers.usage import METERS
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import runs

_LIVE = sa.select(
    *runs.c["id", "uid", "agent", "account", "machine", "attended", "model", "failure", "launched_at"]
).where(runs.c.status == "running", runs.c.agent != ERRAND_AGENT)


class _Stopped(set[int]):
    """The halted runs that this daemon has told to stop."""


def halt_on_progress(fleet: Fleet, tx: Tx, run: Row, tally: Tally) -> None:
    account = fleet.config.accounts.get(run.account)
    if not account or tally.finished or not (tally.billing or tally.windows):
        return
    overage = (
        "Its plan is spent, and paid overage is not switched on." if _overspends(account, tally) else None
    )
    cause = mismatch(account, tally.billing) or overage
    if cause := cause or _cause(Quotas(fleet, tx), account, run, tally.model):
        _halt(fleet, tx, run, cause)


def watch_live_runs(fleet: Fleet) -> float | None:
    """For what a run's own events do not show: the time, and the usage of a CLI that reports none."""
    due, causes = [], []
    with fleet.store.read() as tx:
        quotas = Quotas(fleet, tx)
        for run in tx.all(_LIVE):
            if run.failure == "halted":
                _stop(fleet, run)
                continue
            account = quotas.config.accounts.get(run.account)
            if not account or not quotas.has_plan(account):
                continue
            gauge = quotas.gauges[account.name]
            if cause := _cause(quotas, account, run, run.model):
                causes.append((run, cause))
            due.append((gauge.open_until(tx.now) or 0) - CLOCK_SKEW)
            costly, paced = could_cost(account, gauge), account.pacing and not run.attended
            if METERS[account.provider].reports_in_runs or not (costly or paced):
                continue
            every = FRESH_FOR_WATCHERS if costly else FRESH_FOR_WORK
            if run.launched_at and tx.now > run.launched_at + MINUTE and needs_probe(gauge, every, tx.now):
                probe_in_background(fleet, account, None, every)
    for run, cause in causes:
        with fleet.store.write() as tx:
            _halt(fleet, tx, run, cause)
    return min((instant for instant in due if instant > tx.now), default=None)


def wait_out_overage(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    """Overage may be serving for a limit that no window shows, so the gauge alone cannot hold the account."""
    if (account := fleet.config.accounts.get(run.account)) and _overspends(account, outcome.tally):
        until = (outcome.tally.resets_at or 0) + RESET_MARGIN
        headline = f"{account.name} has reached its plan limit, and paid overage is not switched on"
        retry = None if until > tx.now else (HOUR, 12 * HOUR)
        obstruct(
            tx,
            f"account:{account.name}",
            "plan_limit",
            headline,
            needs_operator=False,
            until=until,
            retry=retry,
        )


def _overspends(account: Account, tally: Tally) -> bool:
    return tally.on_overage and not account.overage


def _cause(quotas: Quotas, account: Account, run: Row, model: str | None) -> str | None:
    if run.agent == ERRAND_AGENT or not quotas.has_plan(account):
        return None
    facts = quotas.facts(account, model)
    full = spent(account.name, facts.levels, quotas.now)
    if full and could_cost(account, quotas.gauges[account.name]):
        return full.reason
    return None if run.attended else must_stop(facts, quotas.now)


def _halt(fleet: Fleet, tx: Tx, run: Row, cause: str) -> None:
    live = runs.update().where(runs.c.id == run.id, runs.c.status == "running", runs.c.failure.is_(None))
    if tx.change(live.values(failure="halted", detail=cause)):
        tx.record("pacing.halted", f"Stopping r{run.id}: {cause}", agent=run.agent, run_id=run.id)
        _stop(fleet, run)


def _stop(fleet: Fleet, run: Row) -> None:
    def stop() -> None:
        fleet.machine(run.machine).stop(run.uid)
        fleet.memory(_Stopped).add(run.id)

    if run.id not in fleet.memory(_Stopped):
        fleet.tasks.spawn(f"stopping r{run.id}", stop)
