"""The figures that advisors read."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from shiftboss.model.clock import DAY
from shiftboss.model.money import dollars
from shiftboss.model.text import count
from shiftboss.store.database import Tx
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.team import document_versions
from shiftboss.store.tables.work import asks, notes, runs, threads
from shiftboss.team import messages

WINDOW = 7 * DAY
GATE_WINDOW = 30 * DAY


class Run(NamedTuple):
    kind: str
    project: str | None
    model: str
    day: date
    dollars: float | None
    tokens: int | None
    # It proposed something that was not turned down, asked a question, sent a message or wrote a document.
    fruitful: bool
    # The agent's own `cron` started it: not a note, a sensor, the operator or another of its routines.
    on_own_cron: bool


class Decision(NamedTuple):
    project: str
    class_name: str
    # Approved by the operator as it was first proposed.
    unchanged: bool


class Figures(NamedTuple):
    # By agent.
    runs: dict[str, list[Run]]
    # The operator's own, oldest first.
    decisions: list[Decision]


def gather(tx: Tx, zone: ZoneInfo) -> Figures:
    return Figures(runs_between(tx, zone, tx.now - WINDOW, tx.now + 1), _decisions(tx))


def runs_between(tx: Tx, zone: ZoneInfo, start: float, end: float) -> dict[str, list[Run]]:
    useful = (proposals.c.state.not_in(("rejected", "revised")), proposals.c.created_at >= start)
    proposing = {row.run_id for row in tx.all(sa.select(proposals.c.run_id).where(*useful))}
    shown = defaultdict(list)
    for author, table, condition in (
        (asks.c.agent, asks, sa.true()),
        (notes.c.sender, notes, notes.c.kind == messages.KIND),
        (document_versions.c.author, document_versions, sa.true()),
    ):
        made = sa.select(author, table.c.created_at).where(table.c.created_at >= start, condition)
        for agent, instant in tx.all(made):
            shown[agent].append(instant)
    columns = runs.c["id", "agent", "project", "reason", "model", "cost_usd", "started_at", "ended_at"]
    tokens = (runs.c.input_tokens + runs.c.output_tokens).label("tokens")
    finished = (runs.c.started_at >= start, runs.c.started_at < end, runs.c.ended_at.is_not(None))
    query = sa.select(*columns, tokens, threads.c.kind, threads.c.data).join(threads).where(*finished)
    by_agent = defaultdict(list)
    for row in tx.all(query.where(runs.c.launched_at.is_not(None))):
        fruitful = row.id in proposing or any(row.started_at <= at <= row.ended_at for at in shown[row.agent])
        day = datetime.fromtimestamp(row.started_at, zone).date()
        own = row.reason == "cron" and row.data.get("routine") == row.agent
        by_agent[row.agent].append(
            Run(row.kind, row.project, row.model or "", day, row.cost_usd, row.tokens, fruitful, own)
        )
    return dict(by_agent)


def share_fruitful(own: Sequence[Run]) -> float:
    return sum(run.fruitful for run in own) / len(own) if own else 0


def describe(own: Sequence[Run]) -> str:
    if not own:
        return "no runs"
    costs = [run.dollars for run in own if run.dollars is not None]
    cost = f"{'at least ' * (len(costs) < len(own))}{dollars(sum(costs))}" if costs else "cost unknown"
    return f"{count(len(own), 'run')}, {share_fruitful(own):.0%} with something to show, {cost}"


def _decisions(tx: Tx) -> list[Decision]:
    decided = sa.select(*proposals.c["id", "project", "class_name", "state", "thread_id"]).where(
        proposals.c.decided_by == "operator",
        proposals.c.decided_at >= tx.now - GATE_WINDOW,
        proposals.c.project.is_not(None),
    )
    edits = sa.select(feed.c.data).where(feed.c.kind == "gate.amended", feed.c.at >= tx.now - GATE_WINDOW)
    amended = {event.data["gate"] for event in tx.all(edits)}
    found, sent_back = [], set()
    for gate, project, name, state, thread in tx.all(
        decided.order_by(proposals.c.decided_at, proposals.c.id)
    ):
        approved = state in ("approved", "performed") and f"g{gate}" not in amended
        found.append(Decision(project, name, approved and thread not in sent_back))
        if not approved:
            sent_back.add(thread)
    return found
