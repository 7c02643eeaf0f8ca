"""The quota's hold rule and router: gather the facts, and put them to the pure rules."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

import sqlalchemy as sa

from shiftboss.accounts.capacity import brief_hold
from shiftboss.accounts.errands import ERRAND_AGENT
from shiftboss.accounts.gauges import Gauge, all_gauges, could_cost, has_plan
from shiftboss.accounts.pacing import Facts, pace, spent
from shiftboss.accounts.probing import FRESH_FOR_WORK, Wanted, needs_probe
from shiftboss.accounts.recommendation import ranked
from shiftboss.accounts.timetable import anchors, plan_in_force
from shiftboss.config.account import Account
from shiftboss.config.agent import Agent
from shiftboss.config.hours import working_spans
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.model.usage import counts_for
from shiftboss.providers.usage import METERS
from shiftboss.store.database import Tx
from shiftboss.store.tables.work import runs, wakes

_PACING = ("weekly_pace", "reserve", "window_full", "planned_ping")
# Other holds end in another look, not in a run.
ENDS_IN_WORK = (*_PACING, "plan_limit", "not_due", "backoff", "rail")
_LOOK_AHEAD = 31 * DAY
# A provider may reset a window early, or the operator buy a larger plan or credit.
_LOOK_AGAIN = DAY / 2


@dataclass
class Held:
    """The pacing holds that the last pass gave, by account, and those that the feed already has."""

    fresh: dict[str, Hold] = field(default_factory=dict)
    told: dict[str, Hold] = field(default_factory=dict)


class Quotas:
    """Every account's quota at one instant. Each fact is read when it is first needed."""

    def __init__(self, fleet: Fleet, tx: Tx) -> None:
        self.fleet, self.tx, self.config, self.now = fleet, tx, fleet.config, tx.now

    @cached_property
    def gauges(self) -> dict[str, Gauge]:
        return all_gauges(self.config, self.tx)

    @cached_property
    def _live(self) -> Counter[str]:
        working = sa.select(runs.c.account).where(runs.c.status == "running", runs.c.agent != ERRAND_AGENT)
        return Counter(run.account for run in self.tx.all(working))

    @cached_property
    def _working(self) -> list[tuple[float, float]]:
        return working_spans(self.config.schedule.hours, self.config.zone, self.now, self.now + _LOOK_AHEAD)

    def has_plan(self, account: Account) -> bool:
        return account.name in self.gauges and has_plan(account, self.gauges[account.name])

    def facts(self, account: Account, model: str | None) -> Facts:
        gauge, config = self.gauges[account.name], self.config
        reserve = config.schedule.reserve if account.reserve is None else account.reserve
        minutes = plan_in_force(self.fleet, self.gauges).get(account.name, ())
        model = model or gauge.default_model
        return Facts(
            account=account.name,
            levels=[level for level in gauge.levels.values() if counts_for(level.kind, model)],
            appetite=gauge.appetite,
            in_flight=self._live[account.name] + gauge.unread_runs,
            reserve=reserve if account.pacing else None,
            working=self._working,
            anchors=[a.at for a in anchors(config, minutes, self.now, self.now + 8 * DAY) if a.begins_day],
        )

    def hold(self, account: Account, model: str | None, *, attended: bool) -> Hold | None:
        """What the gauge says as it stands, however old it is."""
        if not self.has_plan(account):
            return None
        facts = self.facts(account, model)
        full = None if account.overage else spent(account.name, facts.levels, self.now)
        paced = None if attended else pace(facts, self.now)
        return full if full and (not paced or (paced.until or 0) <= (full.until or 0)) else paced or full

    def doubt(self, account: Account, *, attended: bool) -> Hold | None:
        """What holds a run because too little is known."""
        if not self.has_plan(account):
            return None
        gauge, name = self.gauges[account.name], account.name
        paced, meter = account.pacing and not attended, METERS[account.provider]
        # Only a reading shows that such a CLI has credit, on which it would draw without a word.
        unchecked = meter.real and not meter.reports_in_runs and not gauge.read_within(_LOOK_AGAIN, self.now)
        if not (paced or could_cost(account, gauge) or (unchecked and not account.overage)):
            return None
        if needs_probe(gauge, FRESH_FOR_WORK, self.now):
            self.fleet.memory(Wanted).accounts.add(name)
            return brief_hold("reading_usage", f"Reading the usage of {name} first", self.now)
        if not paced or not gauge.blind(self.now) or not meter.real:
            return None
        if gauge.unread_runs:
            return Hold(kind="no_reading", reason=_no_reading_fix(name), until=gauge.next_probe_at)
        if self._live[name]:
            reason = f"{name} has no usage reading yet. Its live run should bring one"
            return Hold(kind="awaiting_reading", reason=reason, until=gauge.next_probe_at)
        return None


def quota_rule(fleet: Fleet, tx: Tx) -> Judge:
    quotas = Quotas(fleet, tx)

    @cache
    def verdict(name: str, model: str | None, attended: bool) -> Hold | None:
        account = quotas.config.accounts[name]
        hold, gauge = quotas.hold(account, model, attended=attended), quotas.gauges[name]
        # Use only grows until a reset, so a fresher reading cannot lift a hold unless that rests on a guess.
        if (not hold or gauge.unread_runs) and (doubt := quotas.doubt(account, attended=attended)):
            return doubt
        if hold:
            fleet.memory(Held).fresh.setdefault(name, hold)
            if not gauge.read_within(_LOOK_AGAIN, tx.now) and gauge.next_probe_at <= tx.now:
                fleet.memory(Wanted).accounts.add(name)
        return hold

    @cache
    def is_spent(name: str, model: str | None) -> bool:
        return quotas.hold(quotas.config.accounts[name], model, attended=True) is not None

    def judge(candidate: Candidate) -> Hold | None:
        wake, agent, account = candidate
        if agent.name == ERRAND_AGENT or account.name not in quotas.config.accounts:
            return None
        hold = verdict(account.name, agent.model, wake.attended)
        if hold and hold.kind in _PACING and not is_spent(account.name, agent.model):
            return hold.model_copy(
                update={"reason": f"{hold.reason}. To start it now: shiftboss hurry t{wake.id}"}
            )
        return hold

    return judge


def recommend_accounts(fleet: Fleet, tx: Tx) -> Callable[[Agent, list[Account]], list[Account]]:
    quotas = Quotas(fleet, tx)

    @cache
    def order(names: tuple[str, ...], model: str | None) -> list[Account]:
        accounts = quotas.config.accounts
        return ranked([accounts[name] for name in names if name in accounts], quotas.gauges, model, tx.now)

    return lambda agent, accounts: (
        order(tuple(account.name for account in accounts), agent.model) if len(accounts) > 1 else accounts
    )


def tell_of_holds(fleet: Fleet) -> None:
    """So that the feed explains a quiet night."""
    held = fleet.memory(Held)
    while held.fresh:
        name, hold = held.fresh.popitem()
        told = held.told.get(name)
        if told and told.kind == hold.kind and (told.until is None or told.until > fleet.clock() - MINUTE):
            held.told[name] = hold
            continue
        with fleet.store.write(quiet=True) as tx:
            tx.record("pacing.held", hold.reason, account=name, hold=hold.model_dump(mode="json"))
        held.told[name] = hold


def unread_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for name, gauge in all_gauges(fleet.config, tx).items():
        account = fleet.config.accounts[name]
        given_up = gauge.unread_runs and gauge.blind(tx.now) and gauge.next_probe_at
        if given_up and account.pacing and has_plan(account, gauge) and tx.find(wakes, attended=False):
            yield Signal(
                kind="no_reading",
                group="needs_you",
                subject=name,
                headline=_no_reading_fix(name),
                detail=f"A run brought none, and asking failed: {gauge.probe_error}.",
                remedies=[
                    Remedy(
                        label="Go on without pacing",
                        action="accounts.set",
                        params={"account": name, "pacing": False},
                        command=f"shiftboss account set {name} --no-pacing",
                    ),
                    Remedy(
                        label="Ask again",
                        action="usage.refresh",
                        params={"account": name, "force": True},
                        command=f"shiftboss usage {name} --refresh",
                    ),
                ],
            )


def _no_reading_fix(name: str) -> str:
    return (
        f"To go on without pacing, run: shiftboss account set {name} --no-pacing"
        f" ({name} gives no usage reading, so unattended work waits)"
    )
