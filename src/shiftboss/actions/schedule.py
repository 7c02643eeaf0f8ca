"""Working hours, the ping plan, and pings."""

from pydantic import Field

from shiftboss.accounts.forecast import PASSING, outlook
from shiftboss.accounts.gauges import all_gauges
from shiftboss.accounts.ping_rules import Verdict
from shiftboss.accounts.pings import OPEN_STATES, add_ping, fire, settle
from shiftboss.accounts.roster import account_named, describe_settings
from shiftboss.accounts.timetable import pingable, weekly_plan
from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.config.hours import DAY_MINUTES, parse_hours
from shiftboss.config.quota import Hours, PingMethod, Reserve, Schedule, Slice
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import finish, thread_by_id
from shiftboss.host.wake_service import WakeService
from shiftboss.model.clock import MINUTE
from shiftboss.model.errors import InvalidInput, Unavailable, UnknownTarget
from shiftboss.model.values import Instant, Value
from shiftboss.providers.billing import billing_of
from shiftboss.store.tables.accounts import pings

_MOST_ACCOUNTS = 32


class Shape(Value):
    hours: Hours | None = None
    lanes: int | None = Field(None, ge=1)
    min_slice: Slice | None = None


class Change(Shape):
    reserve: Reserve | None = None
    pings: bool | None = None
    ping_method: PingMethod | None = None
    keep_awake: bool | None = None
    wake: bool | None = None


class WhatIf(Shape):
    # A number of accounts, which are then called 0, 1 and so on. By default, those of fleet.toml.
    accounts: int | None = Field(None, ge=1, le=_MOST_ACCOUNTS)


class PlannedPing(Value):
    account: str | int
    weekday: int
    minute: int


class WorkingBlock(Value):
    weekday: int
    start: int
    # Past 1440 if it runs through midnight.
    end: int


class Plan(Value):
    hours: str
    working: list[WorkingBlock]
    pings: list[PlannedPing]


class Timetable(Plan):
    timezone: str
    reserve: float
    lanes: int | None
    min_slice: float
    pings_on: bool
    ping_method: PingMethod
    keep_awake: bool
    wake: bool
    wake_installed: bool


class Send(Value):
    account: str
    method: PingMethod | None = None


class Which(Value):
    ping: int = Field(ge=1, lt=2**31)


class Latest(Value):
    account: str | None = None
    limit: int = Field(20, ge=1, le=1_000)


class Ping(Value):
    id: int
    account: str
    planned_at: Instant | None
    method: str
    state: str
    detail: str
    due_at: Instant
    resets_at: Instant | None


class Pings(Value):
    pings: list[Ping]


@action("schedule.show", callers=[OPERATOR, OUTSIDE], writes=False)
def show(fleet: Fleet, caller: Caller, params: Nothing) -> Timetable:
    """Working hours, the reserve, the switches, and the pings that they give."""
    schedule = fleet.config.schedule
    return Timetable(
        **dict(plan(fleet, caller, WhatIf())),
        **schedule.model_dump(exclude={"hours", "pings"}),
        timezone=str(fleet.config.zone),
        pings_on=schedule.pings,
        wake_installed=WakeService(fleet.home).installed,
    )


@action("schedule.set", callers=[OPERATOR], writes=True)
def change(fleet: Fleet, caller: Caller, params: Change) -> Timetable:
    """Change [schedule] in fleet.toml: working hours, the reserve, and the ping and wake switches."""
    if not (settings := params.model_dump(exclude_none=True, by_alias=False)):
        raise InvalidInput('Give working hours, such as "mon-fri 9-12,13-17", or another setting.')
    if params.wake and not WakeService(fleet.home).installed:
        raise Unavailable("The wake helper is not installed. Install it with: shiftboss wake install")
    if params.min_slice:
        settings["min_slice"] = f"{params.min_slice / MINUTE:g}m"
    with fleet.config_file.edit() as document:
        if "schedule" not in document:
            document["schedule"] = {}
        document["schedule"].update(settings)
    with fleet.store.write() as tx:
        tx.record("schedule.changed", f"Schedule: {describe_settings(settings)}")
    return show(fleet, caller, Nothing())


@action("schedule.plan", callers=[OPERATOR, OUTSIDE], writes=False)
def plan(fleet: Fleet, caller: Caller, params: WhatIf) -> Plan:
    """A week of pings, for fleet.toml or for other hours and accounts. It changes nothing."""
    changes = params.model_dump(exclude={"accounts"}, exclude_none=True, by_alias=False)
    schedule: Schedule = fleet.config.schedule.model_copy(update=changes)
    if params.accounts:
        names = list(map(str, range(params.accounts)))
        schedule.lanes = params.lanes
    else:
        with fleet.store.read() as tx:
            names = pingable(fleet, all_gauges(fleet.config, tx))
    planned = [
        PlannedPing(
            account=int(name) if params.accounts else name, weekday=at // DAY_MINUTES, minute=at % DAY_MINUTES
        )
        for name, minutes in weekly_plan(schedule, names).items()
        for at in minutes
    ]
    working = [
        WorkingBlock(
            weekday=start // DAY_MINUTES, start=start % DAY_MINUTES, end=start % DAY_MINUTES + end - start
        )
        for start, end in parse_hours(schedule.hours)
    ]
    return Plan(
        hours=schedule.hours, working=working, pings=sorted(planned, key=lambda p: (p.weekday, p.minute))
    )


@action("pings.send", callers=[OPERATOR], writes=True)
def send(fleet: Fleet, caller: Caller, params: Send) -> Ping:
    """Open a five-hour window now with one tiny turn, unless one is open. `pings.show` tells what came of it."""
    account = account_named(fleet.config, params.account)
    if billing_of(account) == "api":
        raise InvalidInput(f"{account.name} pays per token, and has no window to open.")
    if not fleet.url:
        raise Unavailable("A ping needs the daemon. Start it with: shiftboss up")
    under_way = pings.select().where(pings.c.account == account.name, pings.c.state.in_(OPEN_STATES[1:]))
    with fleet.store.write() as tx:
        if ping := tx.first(under_way):
            return Ping.model_validate(ping)
        ping = add_ping(fleet, tx, account, None, params.method)
        fire(fleet, tx, ping)
        if thread_id := tx.get(pings, ping.id).thread_id:
            hold, _ = outlook(fleet, tx, thread_id)
            # The operator is waiting, and would rather hear the cause now.
            if hold and hold.kind not in PASSING:
                finish(tx, thread_by_id(tx, thread_id), "withdrawn")
                settle(fleet, tx, ping, Verdict("failed", hold.reason))
        return Ping.model_validate(tx.get(pings, ping.id))


@action("pings.show", callers=[OPERATOR, OUTSIDE], writes=False)
def show_ping(fleet: Fleet, caller: Caller, params: Which) -> Ping:
    """One ping. It is settled once its state is none of waiting, firing and verifying."""
    with fleet.store.read() as tx:
        if ping := tx.find(pings, id=params.ping):
            return Ping.model_validate(ping)
    raise UnknownTarget(f"There is no ping {params.ping}.")


@action("pings.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_pings(fleet: Fleet, caller: Caller, params: Latest) -> Pings:
    """Past pings and what came of them, newest first."""
    query = pings.select().filter_by(**params.model_dump(include={"account"}, exclude_none=True))
    with fleet.store.read() as tx:
        rows = tx.all(query.order_by(pings.c.id.desc()).limit(params.limit))
    return Pings(pings=[Ping.model_validate(row) for row in rows])
