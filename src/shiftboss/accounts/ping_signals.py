"""What `status` and `why` say about pings."""

from collections.abc import Iterator

from shiftboss.accounts.gauges import all_gauges
from shiftboss.accounts.timetable import anchors, day_and_time, plan_in_force
from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import DAY
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.model.usage import WEEK
from shiftboss.store.database import Tx
from shiftboss.store.tables.accounts import pings

_RECENT = DAY / 2


def next_pings(fleet: Fleet, tx: Tx) -> dict[str, float]:
    """By account: a deferred ping, or else the next planned one."""
    config = fleet.config
    if not config.schedule.pings:
        return {}
    plan = plan_in_force(fleet, all_gauges(config, tx))
    planned = {
        name: anchors(config, minutes, tx.now, tx.now + WEEK + DAY)[0].at
        for name, minutes in plan.items()
        if minutes
    }
    waiting = tx.all(pings.select().where(pings.c.state == "waiting", pings.c.account.in_(planned)))
    return planned | {ping.account: ping.due_at for ping in waiting}


def ping_holds(fleet: Fleet, tx: Tx) -> Iterator[tuple[str, Hold]]:
    for name, at in next_pings(fleet, tx).items():
        yield name, Hold(kind="ping_not_due", reason="Its next ping is not due yet", until=at)


def ping_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for name, at in next_pings(fleet, tx).items():
        when = day_and_time(fleet.config, at)
        headline = f"Ping at {when}, to open a five-hour window"
        yield Signal(kind="ping", group="scheduled", subject=name, headline=headline)
        last = tx.first(pings.select().where(pings.c.account == name).order_by(pings.c.id.desc()).limit(1))
        if last and last.state in ("failed", "stale") and last.due_at > tx.now - _RECENT:
            again = Remedy(
                label="Ping now",
                action="pings.send",
                params={"account": name},
                command=f"shiftboss ping {name}",
            )
            yield Signal(
                kind="ping_missed",
                group="watching",
                subject=name,
                headline=f"Its last ping opened no window: {last.detail}",
                since=last.due_at,
                remedies=[again],
            )
