"""See every live run through to its end, whether this daemon started it or a dead one did."""

import logging
from contextlib import suppress

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.outcomes import close_run
from shiftboss.fleet.prompts import compose_prompt
from shiftboss.fleet.seams import Withdrawn
from shiftboss.fleet.threads import finish
from shiftboss.model.errors import Refusal, Unavailable
from shiftboss.model.files import write_atomically
from shiftboss.model.runs import Outcome, Spend, Tally
from shiftboss.model.specs import Limits, RunSpec
from shiftboss.store.database import Row, StoreUnavailable
from shiftboss.store.tables.work import notes, runs, threads

log = logging.getLogger(__name__)


def follow_live_runs(fleet: Fleet) -> None:
    with fleet.store.read() as tx:
        live = tx.all(sa.select(runs.c.id).where(runs.c.status == "running"))
    for run in live:
        follow_run(fleet, run.id)


def follow_run(fleet: Fleet, run_id: int) -> None:
    fleet.tasks.spawn(f"following r{run_id}", _see_through, fleet, run_id)


def _see_through(fleet: Fleet, run_id: int) -> None:
    with fleet.store.read() as tx:
        run = tx.find(runs, id=run_id, status="running")
    if not run:
        return
    machine = fleet.machine(run.machine)
    try:
        outcome = machine.execute(
            _spec_of(fleet, run),
            Tally.model_validate(run.tally or {}),
            lambda tally: _note_progress(fleet, run, tally),
        )
    except Withdrawn as reason:
        _withdraw(fleet, run, str(reason))
        return
    except Exception as error:
        # Once the CLI has started, only its own end closes the run; this task is tried again.
        if isinstance(error, StoreUnavailable) or machine.has_begun(run.uid):
            raise
        log.error("r%d could not start: %s", run.id, error, exc_info=not isinstance(error, Refusal | OSError))
        outcome = Outcome(status="failed", failure="environment", detail=str(error))
    with fleet.store.write() as tx:
        close_run(fleet, tx, run.id, outcome)


def _spec_of(fleet: Fleet, run: Row) -> RunSpec:
    """Made once. A daemon that adopts the run reads the same one."""
    stored = fleet.home.run(run.uid) / "spec.json"
    if stored.exists():
        return RunSpec.model_validate_json(stored.read_bytes())
    with fleet.store.read() as tx:
        thread = tx.get(threads, run.thread_id)
    kind, config = fleet.kinds[thread.kind], fleet.config
    # An errand's agent is its kind's own.
    offered = (agent for agent in kind.agents(config, thread) if agent.name == run.agent)
    agent, account = config.agents.get(run.agent) or next(offered, None), config.accounts.get(run.account)
    if not agent or not account:
        raise Unavailable(f"fleet.toml no longer has the agent {run.agent} or the account {run.account}")
    brief = kind.prepare(fleet, thread, agent)
    with fleet.store.read() as tx:
        prompt = compose_prompt(tx, thread, run, brief.task)
    spec = RunSpec(
        uid=run.uid,
        login=account.login,
        workspace=brief.workspace,
        instructions=brief.instructions,
        prompt=prompt,
        result_schema=brief.result_schema,
        session=thread.session,
        session_totals=Spend.model_validate(thread.session_totals or {}),
        model=agent.model,
        effort=agent.effort,
        errand=brief.errand,
        limits=Limits(silence=agent.silence_timeout, total=agent.timeout),
    )
    for edit in () if brief.errand else fleet.parts.spec_editors:
        edit(fleet, thread, run, spec)
    write_atomically(stored, spec.model_dump_json(), durable=True)
    return spec


def _note_progress(fleet: Fleet, run: Row, tally: Tally) -> None:
    # The transcript has it all, so a missed write costs nothing.
    with suppress(StoreUnavailable), fleet.store.write(quiet=True) as tx:
        launched_at = sa.func.coalesce(runs.c.launched_at, tx.now)
        tx.update(runs, run.id, tally=tally.model_dump(), model=tally.model, launched_at=launched_at)
        for observe in fleet.parts.progress_observers:
            observe(fleet, tx, run, tally)


def _withdraw(fleet: Fleet, run: Row, reason: str) -> None:
    with fleet.store.write() as tx:
        thread = tx.get(threads, run.thread_id)
        tx.change(notes.update().where(notes.c.run_id == run.id).values(run_id=None))
        tx.change(runs.delete().where(runs.c.id == run.id))
        tx.record("thread.withdrawn", f"{thread.title}: {reason}", thread)
        finish(tx, thread, "withdrawn")
