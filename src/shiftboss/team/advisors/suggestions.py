"""Advice as rows: stored, applied or dismissed, and followed up."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import project_named
from shiftboss.fleet.threads import IS_OPEN
from shiftboss.model.clock import DAY
from shiftboss.model.errors import InvalidInput, Refusal, UnknownTarget
from shiftboss.model.files import locked
from shiftboss.model.signals import Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.team import suggestions, workflows
from shiftboss.store.tables.work import threads
from shiftboss.team import roster
from shiftboss.team.advisors import figures, rules
from shiftboss.team.batches import open_titles
from shiftboss.team.workflows.launching import propose_launch

Reason = Literal["not_now", "wrong_evidence", "disagree"]
_Draft = tuple[rules.Advice, list[roster.Change]]
LASTS = 7 * DAY
OBSERVED_FOR = 3 * DAY
# How long an advisor keeps quiet about a subject afterwards, by the reason for a dismissal or by the state.
_QUIET = {"not_now": 7 * DAY, "wrong_evidence": 30 * DAY, "disagree": 180 * DAY, "reverted": 180 * DAY}
_QUIET_OTHERWISE = 14 * DAY


def refresh(fleet: Fleet) -> None:
    config = fleet.config
    if fleet.config_file.error:
        return
    with fleet.store.read() as tx:
        gathered = figures.gather(tx, config.zone)
        dry = [
            name for name in rules.busy_projects(gathered) if name in config.projects and _is_idle(tx, name)
        ]
    open_tickets = {}
    for name in dry:
        with suppress(Refusal):
            open_tickets[name] = len(open_titles(fleet, config.projects[name]))
    text, drafts = fleet.config_file.text(), []
    written = tomllib.loads(text)
    for advice in rules.advise(config, gathered, open_tickets) if config.advisors else ():
        with suppress(InvalidInput):
            drafts.append(
                (advice, roster.differences(config, written, advice.settings) if advice.settings else [])
            )
    planned = {
        (advice.advisor, advice.subject): (advice, [change.model_dump() for change in changes])
        for advice, changes in _valid(text, drafts)
    }
    with fleet.store.write() as tx:
        for row in tx.all(suggestions.select().filter_by(state="observing")):
            _follow_up(fleet, tx, row)
        for row in tx.all(suggestions.select().filter_by(state="open")):
            again = planned.get((row.advisor, row.subject))
            if row.created_at + LASTS <= tx.now:
                tx.update(suggestions, row.id, state="expired", decided_at=tx.now)
            elif not again or again[1] != row.changes:
                tx.update(suggestions, row.id, state="superseded")
        for advice, stored in planned.values():
            if not _is_quiet(tx, advice):
                _suggest(tx, advice, stored)


def apply(fleet: Fleet, suggestion_id: int, decider: str) -> Row:
    with locked(fleet.home.root / "locks" / "suggestions"):
        with fleet.store.read() as tx:
            row = _undecided(tx, suggestion_id, same=("observing", "settled"))
        if row.state != "open":
            return row
        outcome = None
        if row.workflow:
            project = project_named(fleet, row.subject.partition(":")[2])
            workflow, gate = propose_launch(fleet, row.workflow, project, "", None, decider)
            outcome = f"Proposed w{workflow.id}. Its estimate waits for you as g{gate.id}."
        else:
            roster.apply(fleet, roster.changes_of(row.changes))
        with fleet.store.write() as tx:
            tx.update(suggestions, row.id, state="observing", decided_at=tx.now, outcome=outcome)
            tx.record("suggestion.applied", f"Applied: {row.headline}", changes=row.changes, **_about(row))
            return tx.get(suggestions, row.id)


def dismiss(tx: Tx, suggestion_id: int, reason: Reason) -> Row:
    row = _undecided(tx, suggestion_id, same=("dismissed",))
    if row.state == "open":
        tx.update(suggestions, row.id, state="dismissed", reason=reason, decided_at=tx.now)
        tx.record("suggestion.dismissed", f"Dismissed: {row.headline}", reason=reason, **_about(row))
    return tx.get(suggestions, row.id)


def suggestion_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for row in tx.all(suggestions.select().filter_by(state="open")) if fleet.config.advisors else ():
        name = f"s{row.id}"
        yield Signal(
            kind="suggestion",
            group="watching",
            subject=name,
            headline=f"Suggestion: {row.headline}",
            detail=row.evidence,
            since=row.created_at,
            remedies=[
                Remedy(
                    label=verb.title(),
                    action=f"suggestions.{verb}",
                    params={"suggestion": name},
                    command=f"shiftboss advice {verb} {name}",
                )
                for verb in ("apply", "dismiss")
            ],
            **_about(row),
        )


def _valid(text: str, drafts: list[_Draft]) -> list[_Draft]:
    """Without those that would make the configuration invalid. Each trial reads all of it, hence by halves."""
    try:
        if changes := [change for _, own in drafts for change in own]:
            roster.rewritten(text, changes)
    except InvalidInput:
        half = len(drafts) // 2
        return _valid(text, drafts[:half]) + _valid(text, drafts[half:]) if half else []
    return drafts


def _undecided(tx: Tx, suggestion_id: int, *, same: tuple[str, ...]) -> Row:
    if not (row := tx.find(suggestions, id=suggestion_id)):
        raise UnknownTarget(f"There is no suggestion s{suggestion_id}. `shiftboss advice` lists them.")
    if row.state not in ("open", *same):
        state = "applied" if row.state in ("observing", "settled") else row.state
        raise InvalidInput(f"s{row.id} was already {state}.", category="alreadyDecided")
    return row


def _is_idle(tx: Tx, project: str) -> bool:
    """Nothing is queued, and no sweep was launched or turned down lately."""
    queued = sa.select(threads.c.id).where(IS_OPEN).filter_by(kind="ticket", project=project, agent=None)
    swept = sa.select(workflows.c.id).filter_by(name="backlog-sweep", project=project)
    lately = workflows.c.created_at > tx.now - _QUIET_OTHERWISE
    return not tx.first(queued.limit(1)) and not tx.first(swept.where(lately).limit(1))


def _is_quiet(tx: Tx, advice: rules.Advice) -> bool:
    own = suggestions.select().filter_by(advisor=advice.advisor, subject=advice.subject)
    last = tx.first(own.order_by(suggestions.c.id.desc()).limit(1))
    if not last or last.state == "superseded":
        return False
    quiet_for = _QUIET.get(last.reason or last.state, _QUIET_OTHERWISE)
    return bool(last.state in ("open", "observing") or tx.now < last.decided_at + quiet_for)


def _suggest(tx: Tx, advice: rules.Advice, changes: list[dict[str, object]]) -> None:
    said = {key: getattr(advice, key) for key in ("advisor", "subject", "headline", "evidence", "workflow")}
    row = tx.insert(suggestions, changes=changes, state="open", created_at=tx.now, **said)
    tx.record("suggestion.made", f"Suggestion: {row.headline}", **_about(row))


def _follow_up(fleet: Fleet, tx: Tx, row: Row) -> None:
    group, _, name = row.subject.partition(":")
    if name not in getattr(fleet.config, f"{group}s"):
        state, outcome = "superseded", f"{name} was removed."
    elif not roster.in_force(fleet.config_file.text(), roster.changes_of(row.changes)):
        state, outcome = "reverted", "The setting was changed again."
    elif row.decided_at + OBSERVED_FOR <= tx.now:
        before = _runs_of(fleet, tx, row.subject, row.decided_at - OBSERVED_FOR)
        after = _runs_of(fleet, tx, row.subject, row.decided_at)
        state, outcome = "settled", f"The three days before: {before}. The three days after: {after}."
    else:
        return
    tx.update(suggestions, row.id, state=state, outcome=outcome)
    tx.record(f"suggestion.{state}", f"{state.title()}: {row.headline}", outcome=outcome, **_about(row))


def _runs_of(fleet: Fleet, tx: Tx, subject: str, start: float) -> str:
    by_agent = figures.runs_between(tx, fleet.config.zone, start, start + OBSERVED_FOR).items()
    return figures.describe(
        [
            run
            for name, own in by_agent
            for run in own
            if subject in (f"agent:{name}", f"project:{run.project}")
        ]
    )


def _about(row: Row) -> dict[str, Any]:
    group, _, name = row.subject.partition(":")
    return {group: name}
