"""Keep a one-shot routine in the operator's Claude account armed for the next morning's first ping."""

from collections.abc import Iterator

from shiftboss.accounts.cloud_rules import SETTLING, CloudState, name_for, next_call, take_answer
from shiftboss.accounts.errands import Errand, errand_brief
from shiftboss.accounts.gauges import Gauge, all_gauges
from shiftboss.accounts.probing import needs_probe, probe_in_background
from shiftboss.accounts.timetable import anchors, day_and_time, plan_in_force
from shiftboss.config.account import Account
from shiftboss.config.agent import Agent
from shiftboss.config.hours import working_spans
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Brief, Withdrawn
from shiftboss.fleet.threads import IS_OPEN, open_thread, remember, wake
from shiftboss.model.clock import DAY, HOUR, MINUTE, backoff
from shiftboss.model.signals import Signal
from shiftboss.model.usage import WEEK
from shiftboss.providers import claude_triggers
from shiftboss.providers.claude_triggers import Call
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.accounts import cloud_routines
from shiftboss.store.tables.work import runs, threads

_LOOK_FOR_A_WINDOW_EVERY = 30 * MINUTE
_FAILURES_BEFORE_TELLING = 3


class CloudRoutine(Errand):
    """One run makes one call."""

    name = "cloud_routine"

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        account = fleet.config.accounts[thread.account]
        with fleet.store.write() as tx:
            routine, gauges = cloud_state_of(tx, account.name), all_gauges(fleet.config, tx)
            call = (
                _call_for(fleet, tx, account, routine, gauges)
                if _is_free(gauges[account.name], tx.now)
                else None
            )
            if call:
                remember(tx, thread.id, call=call)
                if call["action"] == "create":
                    routine.listed, routine.in_doubt = False, True
                    _store(tx, account.name, routine)
        if not call:
            raise Withdrawn("there is nothing to do, or no open window to do it in")
        return errand_brief(fleet, thread, claude_triggers.prompt_for(call), kind="trigger")

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        with fleet.store.read() as tx:
            run = tx.find(runs, thread_id=thread.id)
        if not run or not (call := thread.data.get("call")):
            return
        answers = list(claude_triggers.answers(fleet.runner.output(run.uid)))
        with fleet.store.write() as tx:
            before, routine = cloud_state_of(tx, thread.account), cloud_state_of(tx, thread.account)
            for answer in answers:
                take_answer(routine, name_for(thread.account), answer)
            if _known(routine) == _known(before) and not (call["action"] == "list" and routine.listed):
                _back_off(tx, thread.account, routine, answers, run)
            elif call["action"] != "list":
                routine.failures, routine.error = 0, None
            _tell(fleet, tx, thread.account, before, routine)
            _store(tx, thread.account, routine)
            remember(tx, thread.id, call=None)


def tend_cloud_routines(fleet: Fleet) -> None:
    config, ready = fleet.config, []
    with fleet.store.read() as tx:
        known = {row.account: CloudState.model_validate(row.state) for row in tx.all(cloud_routines.select())}
        accounts = [a for a in config.accounts.values() if a.cloud_routine or a.name in known]
        gauges = all_gauges(config, tx) if accounts else {}
        for account in accounts:
            if not _call_for(fleet, tx, account, known.get(account.name, CloudState()), gauges):
                continue
            if _is_free(gauges[account.name], tx.now):
                busy = tx.first(threads.select().where(threads.c.key == _key(account), IS_OPEN))
                ready += [] if busy else [account]
            elif needs_probe(gauges[account.name], _LOOK_FOR_A_WINDOW_EVERY, tx.now) and working_spans(
                config.schedule.hours, config.zone, tx.now, tx.now + 1
            ):
                probe_in_background(fleet, account, None, _LOOK_FOR_A_WINDOW_EVERY)
    for account in ready:
        with fleet.store.write() as tx:
            title = f"Bring the cloud routine of {account.name} in line with the plan"
            thread = open_thread(tx, CloudRoutine.name, _key(account), title, account=account.name)
            wake(tx, thread.id, "cloud_routine", not_after=gauges[account.name].open_until(tx.now))


def cloud_state_of(tx: Tx, account: str) -> CloudState:
    row = tx.find(cloud_routines, account=account)
    return CloudState.model_validate(row.state if row else {})


def cloud_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for row in tx.all(cloud_routines.select()):
        routine, account = CloudState.model_validate(row.state), fleet.config.accounts.get(row.account)
        wanted = account and account.cloud_routine and fleet.config.schedule.pings
        if not wanted and (routine.armed_for or 0) > tx.now:
            headline = "Its cloud routine is still armed. It is disabled once a window is open, or fires once"
        elif wanted and routine.failures >= _FAILURES_BEFORE_TELLING:
            headline = f"Its cloud routine could not be armed: {routine.error}. Local pings go on"
        else:
            continue
        yield Signal(kind="cloud_routine", group="watching", subject=row.account, headline=headline)


def _key(account: Account) -> str:
    return f"cloud_routine:{account.name}"


def _is_free(gauge: Gauge, now: float) -> bool:
    """A call is a turn, so outside an open window it would open one."""
    room = all(level.used_percent < 100 for level in gauge.windows(now) if ":" not in level.kind)
    return room and (gauge.open_until(now) or 0) > now + SETTLING


def _call_for(
    fleet: Fleet, tx: Tx, account: Account, routine: CloudState, gauges: dict[str, Gauge]
) -> Call | None:
    minutes = plan_in_force(fleet, gauges).get(account.name, ()) if account.cloud_routine else ()
    coming = anchors(fleet.config, minutes, tx.now + SETTLING, tx.now + WEEK + DAY)
    wanted = next((anchor.at for anchor in coming if anchor.begins_day), None)
    return next_call(routine, name_for(account.name), wanted, account.cloud_environment, tx.now)


def _known(routine: CloudState) -> object:
    return routine.trigger_id, routine.armed_for, routine.duplicates


def _back_off(
    tx: Tx, account: str, routine: CloudState, answers: list[claude_triggers.Answer], run: Row
) -> None:
    status = answers[-1].status if answers else 0
    routine.error = (
        f"the service answered HTTP {status}" if status else f"r{run.id} got no answer from the service"
    )
    routine.failures += 1
    routine.retry_at = tx.now + backoff(routine.failures, first=5 * MINUTE, most=12 * HOUR)
    tx.record(
        "cloud.failed", f"The cloud routine of {account} is unchanged: {routine.error}", account=account
    )


def _tell(fleet: Fleet, tx: Tx, account: str, before: CloudState, after: CloudState) -> None:
    def record(kind: str, what: str, instant: float | None) -> None:
        when = f" {day_and_time(fleet.config, instant)}" if instant else ""
        tx.record(f"cloud.{kind}", f"The cloud routine of {account} {what}{when}", account=account)

    if before.armed_for and before.armed_for < tx.now and after.armed_for != before.armed_for:
        if (after.last_fired_at or 0) >= before.armed_for:
            record("fired", "fired on", after.last_fired_at)
        else:
            record("unconfirmed", "shows no sign of having fired on", before.armed_for)
    if after.armed_for != before.armed_for:
        record(
            *(("armed", "is armed for") if after.armed_for else ("disabled", "is disabled")), after.armed_for
        )


def _store(tx: Tx, account: str, routine: CloudState) -> None:
    if row := tx.find(cloud_routines, account=account):
        tx.update(cloud_routines, row.id, state=routine.model_dump())
    else:
        tx.insert(cloud_routines, account=account, state=routine.model_dump())
