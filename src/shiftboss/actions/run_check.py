"""The tool with which an agent runs the project's check in mid-run."""

from shiftboss.actions.registry import AGENT, Caller, Nothing, action
from shiftboss.delivery.checks import LOG_FOR_AGENT, judge_failure
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.environments.scratch import scratch_check
from shiftboss.fleet.environments.waiting import result_of
from shiftboss.fleet.projects import project_named
from shiftboss.fleet.workspaces import check_spec
from shiftboss.model.errors import Unavailable
from shiftboss.model.specs import RunSpec
from shiftboss.model.values import Value
from shiftboss.providers import PROVIDERS
from shiftboss.runner.checks import CheckResult, Live
from shiftboss.store.database import Row
from shiftboss.store.tables.work import runs


class Checked(Value):
    # passed, failed or running
    status: str
    note: str | None = None
    log: str | None = None


def _without_a_check(fleet: Fleet, caller: Caller) -> str | None:
    project = fleet.config.projects.get(caller.project or "")
    return None if project and project.check else "This project has no check."


@action("run.check", callers=[AGENT], writes=True, unless=_without_a_check)
def run_check(fleet: Fleet, caller: Caller, params: Nothing) -> Checked:
    """Run the project's check on your files as they are. It has the test services that your shell lacks."""
    with fleet.store.read() as tx:
        run = tx.find(runs, id=caller.run_id, status="running")
    if not run:
        raise Unavailable("Only a live run can be checked.")
    if not (result := result_of(fleet, f"checking for r{run.id}", lambda: _check_now(fleet, run))):
        return Checked(status="running", note="Call again to wait for this same check.")
    status = "passed" if result.passed else "failed"
    return Checked(status=status, note=result.note, log=result.log[-LOG_FOR_AGENT:])


def _check_now(fleet: Fleet, run: Row) -> CheckResult:
    workspace = RunSpec.model_validate_json((fleet.home.run(run.uid) / "spec.json").read_bytes()).workspace
    if not workspace.source:
        raise Unavailable("This run has no checkout.")
    project, machine, base = (
        project_named(fleet, run.project),
        fleet.machine(run.machine),
        workspace.source.commit,
    )
    with scratch_check(fleet, machine) as uid:
        spec = check_spec(fleet, project, uid, base, base)
        spec.live = Live(workspace=workspace, litter=PROVIDERS[run.provider].litter)
        if spec.hooks:
            # The message of that commit is ours, and is thrown away.
            spec.hooks.messages = False
        result = machine.check(spec)
    if result.broken:
        # Its log is of a set-up that had secrets, or of a command outside the sandbox.
        raise Unavailable(f"The check cannot run, and the operator has to mend that. {result.note}")
    return judge_failure(fleet, project, base, result)[0]
