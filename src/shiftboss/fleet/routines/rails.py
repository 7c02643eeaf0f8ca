"""Rails: daily limits on dollars, tokens and runs, for each agent, each account and the fleet."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET
from shiftboss.fleet.routines.cadence import day_start
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.money import dollars
from shiftboss.model.runs import Outcome
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.providers.billing import rails_of
from shiftboss.store.database import Row, Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.routines import rail_overrides
from shiftboss.store.tables.work import runs, threads, wakes

NEAR = 0.8
# A run that the provider turned away, or that never started, has used nothing.
_REACHED_MODEL = (runs.c.status == "running") | runs.c.summary.is_not(None) | (runs.c.failure == "crash")
_WHO = (unindexed(runs.c.agent).label("name"), runs.c.account)
_USE = sa.select(
    *_WHO,
    sa.func.sum(runs.c.cost_usd),
    sa.func.sum(sa.func.coalesce(runs.c.input_tokens, 0) + sa.func.coalesce(runs.c.output_tokens, 0)),
    sa.func.sum(sa.case((_REACHED_MODEL, 1), else_=0)),
).where(runs.c.started_at >= sa.bindparam("since"))
_USE = _USE.group_by(*_WHO)


class Owner(NamedTuple):
    """Whose rails: an agent's, an account's, or with neither the fleet's."""

    agent: str | None = None
    account: str | None = None

    @property
    def name(self) -> str | None:
        return self.agent or self.account

    @property
    def title(self) -> str:
        return f"The account {self.account}" if self.account else self.agent or "The fleet"

    @property
    def subject(self) -> str:
        return f"{'account' if self.account else 'agent'}:{self.name}" if self.name else FLEET

    @property
    def command(self) -> str:
        return f"shiftboss override {'--account ' if self.account else ''}{self.name or ''}".strip()


class Rail(NamedTuple):
    owner: Owner
    measure: str
    limit: float
    used: float
    resets_at: float

    @property
    def crossed(self) -> bool:
        return self.used >= self.limit

    @property
    def statement(self) -> str:
        amounts = f"{self.used:,.0f} of its {self.limit:,.0f} {self.measure}"
        if self.measure == "dollars":
            amounts = f"{dollars(self.used)} of its {dollars(self.limit)}"
        notional = self.measure == "dollars" and not self.owner.account
        note = " (list-price equivalent on a subscription)" if notional else ""
        return f"{self.owner.title} has used {amounts} today{note}"

    @property
    def hold(self) -> Hold:
        reason = f"{self.statement}. For more: {self.owner.command}"
        return Hold(kind="rail", reason=reason, until=self.resets_at)


def current_rails(fleet: Fleet, tx: Tx) -> list[Rail]:
    config = fleet.config
    limits = {Owner(): config.rails}
    limits |= {Owner(agent=name): agent.rails for name, agent in config.agents.items()}
    limits |= {Owner(account=name): rails_of(account) for name, account in config.accounts.items()}
    use, tomorrow = _use_today(fleet, tx), day_start(tx.now, config.zone, days_later=1)
    today = rail_overrides.select().where(rail_overrides.c.at >= day_start(tx.now, config.zone))
    forgiven = {row.subject: row.forgiven for row in tx.all(today)}
    rails = []
    for owner, own_limits in limits.items():
        own_forgiven = forgiven.get(owner.subject, {})
        for measure, limit in own_limits.items():
            used = use.get((owner, measure), 0) - own_forgiven.get(measure, 0)
            rails.append(Rail(owner, measure, limit, round(used, 6), tomorrow))
    return rails


def override(fleet: Fleet, tx: Tx, owner: Owner) -> None:
    """Start the day's count again: one more allowance, never an open tap."""
    used = {measure: amount for (whose, measure), amount in _use_today(fleet, tx).items() if whose == owner}
    tx.change(rail_overrides.delete().where(rail_overrides.c.subject == owner.subject))
    tx.insert(rail_overrides, subject=owner.subject, at=tx.now, forgiven=used)
    tx.record("rail.overridden", f"{owner.title} has a new allowance for today", agent=owner.agent)


def rail_rule(fleet: Fleet, tx: Tx) -> Judge:
    crossed = {rail.owner: rail for rail in current_rails(fleet, tx) if rail.crossed}

    def judge(candidate: Candidate) -> Hold | None:
        owners = _owners(candidate.agent.name, candidate.account.name)
        return next((crossed[owner].hold for owner in owners if owner in crossed), None)

    return judge


def record_crossing(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    tokens = (run.input_tokens or 0) + (run.output_tokens or 0)
    share = {"dollars": run.cost_usd or 0, "tokens": tokens, "runs": outcome.tally.heard}
    owners = _owners(run.agent, run.account)
    for rail in current_rails(fleet, tx):
        if rail.owner in owners and rail.used - share[rail.measure] < rail.limit <= rail.used:
            tx.record("rail.hit", rail.statement, agent=rail.owner.agent, run_id=run.id, measure=rail.measure)


def rail_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    # For each owner, the one that is furthest along.
    near = [rail for rail in current_rails(fleet, tx) if rail.used >= NEAR * rail.limit]
    for owner, rail in {rail.owner: rail for rail in sorted(near, key=lambda r: r.used / r.limit)}.items():
        # To use up a count of runs is an ordinary day, until work has to wait for it.
        urgent = rail.crossed and (rail.measure != "runs" or _has_work_waiting(fleet, tx, owner.agent))
        remedy = Remedy(
            label="Allow as much again today",
            action="rails.override",
            params={key: name for key, name in owner._asdict().items() if name},
            command=owner.command,
        )
        yield Signal(
            kind="rail_hit" if rail.crossed else "rail_near",
            group="needs_you" if urgent else "watching",
            subject=owner.name or FLEET,
            headline=rail.hold.reason if rail.crossed else rail.statement,
            detail=f"daily_{rail.measure} in fleet.toml sets the limit. The count starts again at midnight.",
            agent=owner.agent,
            remedies=[remedy] if rail.crossed else [],
        )


def _has_work_waiting(fleet: Fleet, tx: Tx, agent: str | None) -> bool:
    config, waiting = fleet.config, tx.all(threads.select().join(wakes))
    return any(
        agent in (None, thread.agent)
        or (
            not thread.agent and any(a.name == agent for a in fleet.kinds[thread.kind].agents(config, thread))
        )
        for thread in waiting
    )


def _use_today(fleet: Fleet, tx: Tx) -> dict[tuple[Owner, str], float]:
    use: dict[tuple[Owner, str], float] = defaultdict(float)
    for agent, account, *amounts in tx.all(_USE.params(since=day_start(tx.now, fleet.config.zone))):
        for owner in _owners(agent, account):
            for measure, amount in zip(("dollars", "tokens", "runs"), amounts, strict=True):
                use[owner, measure] += float(amount or 0)
    return use


@lru_cache(maxsize=4096)
def _owners(agent: str, account: str) -> tuple[Owner, ...]:
    """Those whose rails a run counts against."""
    return Owner(), Owner(agent=agent), Owner(account=account)
