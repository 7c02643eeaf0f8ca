"""Rails: daily limits on dollars, tokens and runs, for each agent and for the fleet."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from shiftboss.config.rails import DailyRails
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET
from shiftboss.fleet.routines.cadence import day_start
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.runs import Outcome
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.routines import rail_overrides
from shiftboss.store.tables.work import runs, threads, wakes

NEAR = 0.8
# A run that the provider turned away, or that never started, has used nothing.
_REACHED_MODEL = (runs.c.status == "running") | runs.c.summary.is_not(None) | (runs.c.failure == "crash")
_USE = sa.select(
    runs.c.agent,
    sa.func.sum(runs.c.cost_usd),
    sa.func.sum(sa.func.coalesce(runs.c.input_tokens, 0) + sa.func.coalesce(runs.c.output_tokens, 0)),
    sa.func.sum(sa.case((_REACHED_MODEL, 1), else_=0)),
).where(runs.c.started_at >= sa.bindparam("since"))
_USE = _USE.group_by(runs.c.agent)


class Rail(NamedTuple):
    # None for the fleet's.
    agent: str | None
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
            amounts = f"${self.used:,.2f} of its ${self.limit:,.2f}"
        note = " (list-price equivalent on a subscription)" if self.measure == "dollars" else ""
        return f"{self.agent or 'The fleet'} has used {amounts} today{note}"

    @property
    def command(self) -> str:
        return f"shiftboss override {self.agent or ''}".strip()

    @property
    def hold(self) -> Hold:
        return Hold(kind="rail", reason=f"{self.statement}. For more: {self.command}", until=self.resets_at)


def current_rails(fleet: Fleet, tx: Tx) -> list[Rail]:
    config = fleet.config
    owners: dict[str | None, DailyRails] = {None: config}
    owners.update(config.agents.items())
    use, tomorrow = _use_today(fleet, tx), day_start(tx.now, config.zone, days_later=1)
    today = rail_overrides.select().where(rail_overrides.c.at >= day_start(tx.now, config.zone))
    forgiven = {row.subject: row.forgiven for row in tx.all(today)}
    rails = []
    for agent, owner in owners.items():
        for measure, limit in owner.rails.items():
            used = use.get((agent, measure), 0) - forgiven.get(_subject(agent), {}).get(measure, 0)
            rails.append(Rail(agent, measure, limit, round(used, 6), tomorrow))
    return rails


def override(fleet: Fleet, tx: Tx, agent: str | None) -> None:
    """Start the day's count again: one more allowance, never an open tap."""
    used = {measure: amount for (name, measure), amount in _use_today(fleet, tx).items() if name == agent}
    tx.change(rail_overrides.delete().where(rail_overrides.c.subject == _subject(agent)))
    tx.insert(rail_overrides, subject=_subject(agent), at=tx.now, forgiven=used)
    tx.record("rail.overridden", f"{agent or 'The fleet'} has a new allowance for today", agent=agent)


def rail_rule(fleet: Fleet, tx: Tx) -> Judge:
    crossed = {rail.agent: rail for rail in current_rails(fleet, tx) if rail.crossed}

    def judge(candidate: Candidate) -> Hold | None:
        rail = crossed.get(None) or crossed.get(candidate.agent.name)
        return rail.hold if rail else None

    return judge


def record_crossing(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    tokens = (run.input_tokens or 0) + (run.output_tokens or 0)
    share = {"dollars": run.cost_usd or 0, "tokens": tokens, "runs": outcome.tally.heard}
    for rail in current_rails(fleet, tx):
        if rail.agent in (None, run.agent) and rail.used - share[rail.measure] < rail.limit <= rail.used:
            tx.record("rail.hit", rail.statement, agent=rail.agent, run_id=run.id, measure=rail.measure)


def rail_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    # For each owner, the one that is furthest along.
    near = [rail for rail in current_rails(fleet, tx) if rail.used >= NEAR * rail.limit]
    for agent, rail in {rail.agent: rail for rail in sorted(near, key=lambda r: r.used / r.limit)}.items():
        # To use up a count of runs is an ordinary day, until work has to wait for it.
        urgent = rail.crossed and (rail.measure != "runs" or _has_work_waiting(fleet, tx, agent))
        remedy = Remedy(
            label="Allow as much again today",
            action="rails.override",
            params={"agent": agent} if agent else {},
            command=rail.command,
        )
        yield Signal(
            kind="rail_hit" if rail.crossed else "rail_near",
            group="needs_you" if urgent else "watching",
            subject=agent or FLEET,
            headline=rail.hold.reason if rail.crossed else rail.statement,
            detail=f"daily_{rail.measure} in fleet.toml sets the limit. The count starts again at midnight.",
            agent=agent,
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


def _use_today(fleet: Fleet, tx: Tx) -> dict[tuple[str | None, str], float]:
    use: dict[tuple[str | None, str], float] = defaultdict(float)
    for agent, *amounts in tx.all(_USE.params(since=day_start(tx.now, fleet.config.zone))):
        for measure, amount in zip(("dollars", "tokens", "runs"), amounts, strict=True):
            for owner in (agent, None):
                use[owner, measure] += float(amount or 0)
    return use


def _subject(agent: str | None) -> str:
    return f"agent:{agent}" if agent else FLEET
