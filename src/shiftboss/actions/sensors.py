"""Sensors: see how they are doing, and poll one now."""

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.config.triggers import duration
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.routines.catalog import duties
from shiftboss.fleet.routines.sensors.polling import Armed, armed_sensors, poll, stored
from shiftboss.model.errors import InvalidInput, Refusal, UnknownTarget
from shiftboss.model.values import Instant, Value


class SensorView(Value):
    name: str
    kind: str
    every: str
    project: str | None
    # The agents that get a note, and the routines that fire.
    wakes: list[str]
    polled_at: Instant | None
    changed_at: Instant | None
    next_at: Instant | None
    failures: int
    problem: str | None


class Sensors(Value):
    sensors: list[SensorView]


class OneSensor(Value):
    name: str


class Polled(Value):
    sensor: SensorView
    news: list[str]


@action("sensors.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_sensors(fleet: Fleet, caller: Caller, params: Nothing) -> Sensors:
    """Every sensor: whom it wakes, when it last looked, and whether it works."""
    return Sensors(sensors=[_view(fleet, armed) for armed in armed_sensors(fleet)])


@action("sensors.poll", callers=[OPERATOR], writes=True)
def poll_now(fleet: Fleet, caller: Caller, params: OneSensor) -> Polled:
    """Poll a sensor now. What it finds wakes its agents as usual."""
    armed = next((armed for armed in armed_sensors(fleet) if armed.sensor.name == params.name), None)
    if not armed:
        known = ", ".join(fleet.config.sensors) or "none"
        raise UnknownTarget(f"There is no sensor {params.name[:80]!r}. Sensors: {known}.")
    if armed.problem:
        raise InvalidInput(f"Correct {armed.problem}")
    news, view = poll(fleet, armed), _view(fleet, armed)
    if view.problem:
        raise Refusal(f"The sensor {view.name} failed: {view.problem}")
    return Polled(sensor=view, news=news)


def _view(fleet: Fleet, armed: Armed) -> SensorView:
    sensor = armed.sensor
    listeners = [d.label for d in duties(fleet, wait=True) if d.is_scheduled and sensor.name in d.routine.on]
    with fleet.store.read() as tx:
        state = armed.state(stored(tx))
    return SensorView(
        name=sensor.name,
        kind=sensor.kind,
        every=duration(sensor.every),
        project=sensor.project,
        wakes=list(dict.fromkeys((*sensor.notify, *listeners))),
        polled_at=state.polled_at if state else None,
        changed_at=state.changed_at if state else None,
        next_at=None if armed.problem else armed.next_poll(state, tx.now),
        failures=state.failures if state else 0,
        problem=armed.problem or (state.error if state else None),
    )
