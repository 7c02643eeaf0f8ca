"""Check each proposed commit. A failure goes back to its thread before the operator sees it."""

import sqlalchemy as sa

from shiftboss.delivery.proposals import open_gate, record
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import project_named
from shiftboss.fleet.threads import remember, send_back
from shiftboss.fleet.workspaces import project_workspace
from shiftboss.model.errors import Unavailable
from shiftboss.runner.checks import CheckResult, CheckSpec, discard_check, run_check
from shiftboss.sandbox.confine import sandbox_fix
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads

MAX_REPAIRS = 2
_LOG_FOR_AGENT = 6_000


def check_proposals(fleet: Fleet) -> None:
    with fleet.store.read() as tx:
        waiting = tx.all(sa.select(proposals.c.id).where(proposals.c.state == "checking"))
    for proposal in waiting:
        fleet.tasks.spawn(f"checking g{proposal.id}", _check, fleet, proposal.id)


def _check(fleet: Fleet, proposal_id: int) -> None:
    with fleet.store.read() as tx:
        proposal = tx.find(proposals, id=proposal_id, state="checking")
    if not proposal:
        return
    project, result = project_named(fleet, proposal.project), None
    if project.check:
        spec = CheckSpec(
            workspace=project_workspace(fleet, project, proposal.uid, proposal.payload["commit"], "check"),
            base=proposal.payload["base"],
            command=project.check,
            timeout=project.check_timeout,
            network=project.check_network,
        )
        result = run_check(fleet.jobs, spec)
        if not result.passed and (fix := sandbox_fix()):
            discard_check(fleet.jobs, proposal.uid)
            raise Unavailable(fix)
    with fleet.store.write() as tx:
        if tx.find(proposals, id=proposal.id, state="checking"):
            _conclude(tx, proposal, project.check, result)
    discard_check(fleet.jobs, proposal.uid)


def _conclude(tx: Tx, proposal: Row, command: str | None, result: CheckResult | None) -> None:
    if result is None:
        tx.update(proposals, proposal.id, check_status="none")
        open_gate(tx, proposal)
        return
    status = "passed" if result.passed else "failed"
    tx.update(
        proposals,
        proposal.id,
        check_status=status,
        check_command=command,
        check_log=result.log,
        check_note=result.note,
    )
    record(tx, proposal, f"check.{status}", f"Check {status}")
    repairs = tx.get(threads, proposal.thread_id).data.get("repairs", 0)
    if result.passed or repairs >= MAX_REPAIRS:
        remember(tx, proposal.thread_id, repairs=0)
        open_gate(tx, proposal)
        return
    tx.update(proposals, proposal.id, state="superseded")
    remember(tx, proposal.thread_id, repairs=repairs + 1)
    note = (
        f"The check `{command}` failed on a clean checkout of your commit. {result.note or ''}\n"
        f"Fix the cause, not the check. The end of its output:\n\n{result.log[-_LOG_FOR_AGENT:]}"
    )
    send_back(
        tx,
        proposal.thread_id,
        "check_failed",
        "daemon",
        note,
        attended=tx.get(runs, proposal.run_id).attended,
    )
