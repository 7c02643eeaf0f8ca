"""Obstacles: stored conditions that hold work, tell the operator, or both. A pause is one too."""

from collections.abc import Iterator
from typing import Any

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.clock import backoff
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.conditions import obstacles

FLEET = "fleet"


def obstruct(
    tx: Tx,
    subject: str,
    kind: str,
    headline: str,
    *,
    detail: str = "",
    needs_operator: bool = True,
    holds_work: bool = True,
    until: float | None = None,
    retry: tuple[float, float] | None = None,
    data: dict[str, Any] | None = None,
) -> Row:
    """Raise it, or renew it. `retry` is the first and the longest wait of a backoff, in place of `until`."""
    stored = tx.find(obstacles, subject=subject, kind=kind)
    times = stored.times + 1 if stored else 1
    values = {
        "headline": headline,
        "detail": detail,
        "needs_operator": needs_operator,
        "holds_work": holds_work,
        "until": tx.now + backoff(times, first=retry[0], most=retry[1]) if retry else until,
        "times": times,
        "data": data or {},
    }
    if stored:
        tx.update(obstacles, stored.id, **values)
        return tx.get(obstacles, stored.id)
    tx.record(f"obstacle.{kind}", headline, subject=subject, **_about(subject))
    return tx.insert(obstacles, subject=subject, kind=kind, since=tx.now, **values)


def clear(tx: Tx, subject: str, *kinds: str, only_lapsed: bool = False) -> bool:
    matching = obstacles.select().where(obstacles.c.subject == subject, obstacles.c.kind.in_(kinds))
    found = tx.all(matching.where(obstacles.c.until <= tx.now) if only_lapsed else matching)
    for obstacle in found:
        tx.change(obstacles.delete().where(obstacles.c.id == obstacle.id))
        what = f"{subject.replace(':', ' ')}: {obstacle.kind.replace('_', ' ')}"
        tx.record("obstacle.cleared", f"Over for {what}", subject=subject, **_about(subject))
    return bool(found)


def try_again_now(tx: Tx, subject: str | None) -> int:
    """The operator has seen to it: end the waits of what needed them, for one subject or for all."""
    waiting = obstacles.update().where(obstacles.c.needs_operator, obstacles.c.holds_work)
    return tx.change(
        (waiting.where(obstacles.c.subject == subject) if subject else waiting).values(until=tx.now)
    )


def subjects_of(candidate: Candidate) -> tuple[str, ...]:
    wake, agent, account = candidate
    return FLEET, f"project:{wake.project}", f"agent:{agent.name}", f"account:{account.name}"


def obstacle_rule(fleet: Fleet, tx: Tx) -> Judge:
    holding = obstacles.select().where(
        obstacles.c.holds_work, obstacles.c.until.is_(None) | (obstacles.c.until > tx.now)
    )
    # For each subject, the one that lasts longest.
    rows = sorted(tx.all(holding), key=lambda row: row.until or float("inf"))
    holds = {row.subject: Hold(kind=row.kind, reason=row.headline, until=row.until) for row in rows}
    return lambda candidate: next((holds[name] for name in subjects_of(candidate) if name in holds), None)


def obstacle_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    config = fleet.config
    sections = {
        "project": config.projects.keys(),
        "agent": config.agents.keys(),
        "account": config.accounts.keys(),
    }
    for obstacle in tx.all(obstacles.select()):
        group, _, name = obstacle.subject.partition(":")
        lapsed = obstacle.until is not None and obstacle.until <= tx.now
        if (group in sections and name not in sections[group]) or (lapsed and not obstacle.needs_operator):
            continue
        paused = obstacle.kind == "paused"
        resume = Remedy(
            label="Resume" if paused else "Try again now",
            action="fleet.resume",
            params={"name": name} if name else {},
            command=f"shiftboss resume {name}".strip(),
        )
        yield Signal(
            kind=obstacle.kind,
            group="needs_you" if obstacle.needs_operator else "watching",
            subject=name or FLEET,
            headline=obstacle.headline,
            detail=obstacle.detail,
            since=obstacle.since,
            remedies=[resume] if obstacle.holds_work and (paused or obstacle.needs_operator) else [],
            **_about(obstacle.subject),
        )


def _about(subject: str) -> dict[str, Any]:
    group, _, name = subject.partition(":")
    return {group: name} if group in ("agent", "project") else {}
