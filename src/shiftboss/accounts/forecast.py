"""When queued work should start, what holds it, and what could keep it from starting."""

from collections.abc import Iterator

from shiftboss.accounts.holds import ENDS_IN_WORK, Quotas
from shiftboss.accounts.timetable import day_and_time
from shiftboss.fleet.admission import verdicts
from shiftboss.fleet.core import Fleet
from shiftboss.host.power import power_source
from shiftboss.host.service import service_for
from shiftboss.model.clock import MINUTE
from shiftboss.model.signals import Hold
from shiftboss.model.text import count
from shiftboss.providers.usage import METERS
from shiftboss.store.database import Tx
from shiftboss.store.tables.conditions import feed

# These pass in a moment.
PASSING = ("login_check", "reading_usage", "spacing")


def outlook(fleet: Fleet, tx: Tx, thread_id: int | None) -> tuple[Hold | None, int]:
    """What holds the thread, by default the newest that waits, and how many are ahead of it."""
    waiting = list(verdicts(fleet, tx))
    thread_id = thread_id or max((wake.id for wake, _ in waiting), default=None)
    for ahead, (wake, verdict) in enumerate(waiting):
        if wake.id == thread_id:
            return verdict if isinstance(verdict, Hold) else None, ahead
    return None, 0


def start_line(fleet: Fleet, hold: Hold | None, ahead: int, now: float) -> str:
    queue = f", behind {count(ahead, 'other')}" if ahead else ""
    if not hold or hold.kind in PASSING:
        first = ", if the usage reading allows" if hold and hold.kind == "reading_usage" else ""
        return f"It should start now{queue}{first}."
    if hold.kind not in ENDS_IN_WORK or not hold.until or hold.until < now + MINUTE:
        return f"It waits{queue}: {hold.reason}"
    when = day_and_time(fleet.config, hold.until)
    return f"It should start {'after' if ahead else 'at'} {when}{queue}. {hold.reason}"


def first_use(fleet: Fleet, tx: Tx) -> Iterator[str]:
    """The default working hours are a guess, so they are shown once."""
    schedule, quotas = fleet.config.schedule, Quotas(fleet, tx)
    paced = any(account.pacing and quotas.has_plan(account) for account in fleet.config.accounts.values())
    if paced and "hours" not in schedule.model_fields_set and not tx.find(feed, kind="schedule.shown"):
        line = (
            f"Your working hours are taken to be {schedule.hours} ({fleet.config.zone}), and "
            f"{schedule.reserve:g}% of each five-hour window in them is kept for you. "
            f'To change them: shiftboss schedule set "{schedule.hours}"'
        )
        tx.record("schedule.shown", line)
        yield line


def machine_warnings(fleet: Fleet) -> Iterator[str]:
    if not any(METERS[account.provider].real for account in fleet.config.accounts.values()):
        return
    source = power_source()
    if source == "battery":
        yield "This machine is on battery. Plug it in, or the work may not get done."
    if source:
        wake = (
            ""
            if fleet.config.schedule.wake
            else " `shiftboss wake install` can wake it for work that is due."
        )
        yield f"Closing the lid puts it to sleep, and the work with it.{wake}"
    if not service_for(fleet.home).file.exists():
        yield "After a logout or a restart, nothing starts the daemon. To change that: shiftboss service install"
