"""How much of each plan is used, and when queued work should start."""

import time

from pydantic import Field

from shiftboss.accounts import forecast
from shiftboss.accounts.capacity import missing_clis
from shiftboss.accounts.holds import Quotas
from shiftboss.accounts.ping_signals import next_pings
from shiftboss.accounts.probing import FRESH_FOR_WATCHERS, needs_probe, probe_all, probe_in_background
from shiftboss.accounts.recommendation import recommended
from shiftboss.accounts.roster import account_named
from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.config.account import Account
from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import DAY
from shiftboss.model.runs import Billing, Window
from shiftboss.model.signals import Hold
from shiftboss.model.usage import title_of
from shiftboss.model.values import Instant, RunId, ThreadId, Value
from shiftboss.providers.billing import billing_of
from shiftboss.store.tables.accounts import readings

_WAIT_FOR_A_READING = 6


class Look(Value):
    account: str | None = None
    # Someone is looking at the answer, so old readings are renewed in the background.
    watching: bool = False


class Refresh(Value):
    account: str | None = None
    # Also if the reading is recent, or the last try failed.
    force: bool = False


class WindowUse(Window):
    title: str
    read_at: Instant
    age_seconds: float


class AccountUse(Value):
    id: str
    provider: str
    billing: Billing
    plan: str | None
    # Empty when there is no reading, which is not zero.
    windows: list[WindowUse]
    read_at: Instant | None
    error: str | None
    recommended: bool
    # Null when pacing is off.
    reserve: float | None
    # What would hold unattended work.
    hold: Hold | None
    next_ping: Instant | None


class Usage(Value):
    accounts: list[AccountUse]


class Span(Value):
    account: str | None = None
    # By default, a week ago.
    since: Instant | None = None
    limit: int = Field(2_000, ge=1, le=20_000)


class PastReading(Value):
    account: str
    at: Instant
    run_id: RunId | None
    windows: list[Window]


class History(Value):
    readings: list[PastReading]


class Queued(Value):
    thread: ThreadId | None = None


class Forecast(Value):
    lines: list[str]
    hold: Hold | None


@action("usage.show", callers=[OPERATOR, OUTSIDE], writes=False)
def show(fleet: Fleet, caller: Caller, params: Look) -> Usage:
    """Each account's usage windows as last read, with their age."""
    with fleet.store.read() as tx:
        quotas, pings, accounts = Quotas(fleet, tx), next_pings(fleet, tx), _chosen(fleet, params.account)
        best = recommended(_chosen(fleet, None), quotas.gauges, tx.now)
        uses = [_use(quotas, account, account is best, pings.get(account.name)) for account in accounts]
    if params.watching and fleet.url and caller.kind == OPERATOR:
        for account in filter(quotas.has_plan, accounts):
            if needs_probe(quotas.gauges[account.name], FRESH_FOR_WATCHERS, tx.now):
                probe_in_background(fleet, account, None, FRESH_FOR_WATCHERS)
    return Usage(accounts=uses)


@action("usage.refresh", callers=[OPERATOR], writes=True)
def refresh(fleet: Fleet, caller: Caller, params: Refresh) -> Usage:
    """Ask the CLIs for usage that is over five minutes old. This starts no turn and opens no window."""
    plans = [account for account in _chosen(fleet, params.account) if billing_of(account) == "subscription"]
    probe_all(fleet, plans, None if params.force else FRESH_FOR_WATCHERS)
    return show(fleet, caller, Look(account=params.account))


@action("usage.history", callers=[OPERATOR, OUTSIDE], writes=False)
def history(fleet: Fleet, caller: Caller, params: Span) -> History:
    """Past readings, oldest first."""
    names = [account.name for account in _chosen(fleet, params.account)]
    with fleet.store.read() as tx:
        recent = readings.select().where(
            readings.c.account.in_(names), readings.c.at >= (params.since or tx.now - 7 * DAY)
        )
        rows = tx.all(recent.order_by(readings.c.id.desc()).limit(params.limit))
    return History(readings=[PastReading.model_validate(row) for row in reversed(rows)])


@action("quota.forecast", callers=[OPERATOR], writes=True)
def foresee(fleet: Fleet, caller: Caller, params: Queued) -> Forecast:
    """When a queued thread should start and what holds it. By default, the newest."""
    deadline = time.monotonic() + _WAIT_FOR_A_READING
    while True:
        with fleet.store.read() as tx:
            hold, ahead = forecast.outlook(fleet, tx, params.thread)
        if not (
            fleet.url
            and hold
            and hold.kind in ("login_check", "reading_usage")
            and time.monotonic() < deadline
        ):
            break
        time.sleep(0.1)
    with fleet.store.write(quiet=True) as tx:
        lines = [forecast.start_line(fleet, hold, ahead, tx.now), *forecast.first_use(fleet, tx)]
    return Forecast(lines=[*lines, *forecast.machine_warnings(fleet)], hold=hold)


def _chosen(fleet: Fleet, name: str | None) -> list[Account]:
    if name:
        return [account_named(fleet.config, name)]
    missing = missing_clis(fleet)
    return [a for a in fleet.config.accounts.values() if not (a.implied and a.name in missing)]


def _use(quotas: Quotas, account: Account, is_best: bool, next_ping: float | None) -> AccountUse:
    gauge, now = quotas.gauges[account.name], quotas.now
    return AccountUse(
        id=account.name,
        provider=account.provider,
        billing=billing_of(account),
        plan=gauge.plan,
        windows=[
            WindowUse(
                **dict(level), title=title_of(level.kind), age_seconds=round(max(0, now - level.read_at))
            )
            for level in gauge.windows(now)
        ],
        read_at=gauge.read_at,
        error=gauge.probe_error,
        recommended=is_best,
        reserve=quotas.facts(account, None).reserve if billing_of(account) == "subscription" else None,
        hold=quotas.hold(account, None, attended=False),
        next_ping=next_ping,
    )
