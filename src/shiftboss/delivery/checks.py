"""Check each proposed commit. A failure goes back to its thread before the operator sees it."""

import re

import sqlalchemy as sa

from shiftboss.config.project import Project
from shiftboss.delivery.proposals import open_gate, record
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.environments.scratch import clear_abandoned
from shiftboss.fleet.environments.verify import verify
from shiftboss.fleet.obstacles import clear
from shiftboss.fleet.projects import project_named
from shiftboss.fleet.threads import remember, send_back
from shiftboss.fleet.workspaces import begun_checks, check_spec, hooks_of
from shiftboss.model.values import digest_of
from shiftboss.runner.checks import COMMIT_BREAKS_SETUP, HOOK_FAILED, CheckResult, discard_check
from shiftboss.runner.machine import Machine
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads

MAX_REPAIRS = 2
LOG_FOR_AGENT = 6_000
FAILS_ON_THE_BASE = "The check already fails on the base commit."
_TROUBLE = re.compile(r"\b(fix\w*|repair\w*|fail\w*|broken|flaky|red|green|pass(es|ing)?)\b", re.I)
_CHECKING = re.compile(r"\b(tests?|specs?|suite|checks?|ci|build|lint\w*|pipeline)\b", re.I)
_IDENTIFIER = re.compile(r"\w+[_./]\w[\w./]*\w")


class _Swept:
    done = False


def check_proposals(fleet: Fleet) -> None:
    if not (swept := fleet.memory(_Swept)).done:
        swept.done = True
        if any(fleet.home.root.glob("jobs/*")):
            fleet.tasks.spawn("clearing away old checks", _clear_away, fleet)
    with fleet.store.read() as tx:
        waiting = tx.all(sa.select(proposals.c.id).where(proposals.c.state == "checking"))
    for proposal in waiting:
        fleet.tasks.spawn(f"checking g{proposal.id}", _check, fleet, proposal.id)


def check_commit(
    fleet: Fleet, project: Project, uid: str, commit: str, base: str, machine: Machine | None = None
) -> CheckResult | None:
    """None if there is nothing to check it with. The caller discards the check once the result is stored."""
    if not project.check and not hooks_of(fleet, project):
        return None
    return (machine or fleet.machine_for(project.name)).check(check_spec(fleet, project, uid, commit, base))


def judge_failure(
    fleet: Fleet, project: Project, base: str, result: CheckResult
) -> tuple[CheckResult, str | None]:
    """If the base fails at the same step, the result says so, and comes with the base's log."""
    if result.passed or result.broken or result.note == COMMIT_BREAKS_SETUP:
        return result, None
    verdict = verify(fleet, project, base)
    if verdict.status != "failed" or (HOOK_FAILED in verdict.log) != (HOOK_FAILED in result.log):
        return result, None
    return result._replace(note=" ".join(filter(None, (FAILS_ON_THE_BASE, result.note)))), verdict.log


def asks_to_fix_the_check(title: str, command: str, log: str) -> bool:
    """It speaks of mending tests, or of mending something that the failure names."""
    names_it = command in title or any(name in log for name in _IDENTIFIER.findall(title))
    return bool(_TROUBLE.search(title) and (names_it or _CHECKING.search(title)))


def _clear_away(fleet: Fleet) -> None:
    """What a daemon that was killed had no time to discard."""
    clear_abandoned(fleet)
    on_disk = proposals.c.uid.in_(
        [folder.name.partition("-")[0] for folder in fleet.home.root.glob("jobs/*")]
    )
    with fleet.store.read() as tx:
        finished = tx.all(sa.select(proposals.c.uid).where(on_disk, proposals.c.state != "checking"))
    for proposal in finished:
        for uid in begun_checks(fleet, proposal):
            discard_check(fleet.jobs, uid)


def _check(fleet: Fleet, proposal_id: int) -> None:
    with fleet.store.read() as tx:
        if not (proposal := tx.find(proposals, id=proposal_id, state="checking")):
            return
        run = tx.find(runs, id=proposal.run_id)
    project, payload = project_named(fleet, proposal.project), proposal.payload
    machine = fleet.machine(run.machine) if run else fleet.machine_for(project.name)
    command = project.check or "git hooks"
    uid = f"{proposal.uid}-{digest_of(command)[:8]}"
    for outdated in set(begun_checks(fleet, proposal)) - {uid}:
        machine.discard_check(outdated)
    result = check_commit(fleet, project, uid, payload["commit"], payload["base"], machine)
    # The operator's own edit is theirs to mend.
    repairable = bool(run and result and not result.broken and not payload.get("edited"))
    if result:
        result, base_log = judge_failure(fleet, project, payload["base"], result)
        repairable &= base_log is None or asks_to_fix_the_check(proposal.title, command, base_log)
    with fleet.store.write() as tx:
        if tx.find(proposals, id=proposal.id, state="checking"):
            _conclude(tx, proposal, command, result, repairable)
    if result:
        machine.discard_check(uid)


def _conclude(tx: Tx, proposal: Row, command: str, result: CheckResult | None, repairable: bool) -> None:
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
    if result.passed:
        clear(tx, f"project:{proposal.project}", "base_failing")
    repairs = tx.get(threads, proposal.thread_id).data.get("repairs", 0)
    if result.passed or not repairable or repairs >= MAX_REPAIRS:
        remember(tx, proposal.thread_id, repairs=0)
        open_gate(tx, proposal)
        return
    tx.update(proposals, proposal.id, state="superseded")
    remember(tx, proposal.thread_id, repairs=repairs + 1)
    note = (
        f"The check `{command}` failed on a clean checkout of your commit. {result.note or ''}\n"
        f"Fix the cause, not the check. The end of its output:\n\n{result.log[-LOG_FOR_AGENT:]}"
    )
    attended = tx.get(runs, proposal.run_id).attended
    send_back(tx, proposal.thread_id, "check_failed", "daemon", note, attended=attended)
