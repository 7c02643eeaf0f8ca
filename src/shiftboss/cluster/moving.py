"""Move a thread off its machine. Only the operator does this: silence does not prove that a run is dead."""

from shiftboss.cluster.dockets import Docket
from shiftboss.cluster.messages import Report
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import live_run, thread_by_id, update_thread, wake
from shiftboss.fleet.workspaces import begun_checks
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.runs import Outcome
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs


def move_thread(fleet: Fleet, thread_id: int, account: str | None) -> None:
    """It goes on in a new session, from the last commit that the coordinator has."""
    if account and account not in fleet.config.accounts:
        raise UnknownTarget(f"There is no account {account[:80]!r}.")
    with fleet.store.write() as tx:
        thread = thread_by_id(tx, thread_id)
        run = live_run(tx, thread.id)
        if thread.state not in ("active", "stuck"):
            raise InvalidInput(f"t{thread.id} has ended.")
        agent = fleet.config.agents.get(thread.agent)
        if account and agent and account not in (names := [a.name for a in fleet.config.accounts_of(agent)]):
            raise InvalidInput(f"{agent.name} cannot use {account}. Its accounts: {', '.join(names)}.")
        if run and not run.machine:
            raise InvalidInput(
                f"t{thread.id} is running on this machine. Stop it first: shiftboss stop r{run.id}"
            )
        ran_far = tx.first(runs.select().where(runs.c.thread_id == thread.id, runs.c.machine.is_not(None)))
        if not ran_far and account in (None, thread.account):
            raise InvalidInput(
                f"t{thread.id} is on no worker. To give it another account, name one with --to."
            )
        update_thread(
            tx, thread.id, account=account, session=None, session_totals=None, briefed=False, attempts=0
        )
        tx.record("thread.moved", f"Moved: {thread.title}", thread, to=account)
        if run:
            fleet.home.run(run.uid).mkdir(parents=True, exist_ok=True)
            ending = Outcome(status="interrupted", detail=f"Its thread was moved off {run.machine}.")
            Docket(fleet, run.uid).disown(Report(result=ending.model_dump()))
        if not (checking := tx.find(proposals, thread_id=thread.id, state="checking")):
            return
        dockets = (Docket(fleet, uid) for uid in begun_checks(fleet, checking))
        if docket := next((each for each in dockets if each.assignment()), None):
            tx.update(proposals, checking.id, state="superseded")
            docket.disown(Report(error="its thread was moved"))
            wake(tx, thread.id, "moved")
