"""Poll sensors when they are due. What was seen, and the notes about it, commit together."""

import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from shiftboss.config.fleet import Config
from shiftboss.config.scheduling import Sensor
from shiftboss.config.triggers import QUEUE
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.inbox import deliver
from shiftboss.fleet.prompts import quote
from shiftboss.fleet.routines.probes import forget_probes
from shiftboss.fleet.routines.records import announce, digest
from shiftboss.fleet.routines.sensors.protocol import Reading, SensorKind, kind_named
from shiftboss.fleet.routines.sources import SOURCES
from shiftboss.model.clock import HOUR, backoff
from shiftboss.model.errors import Refusal
from shiftboss.model.text import clip, count, first_line
from shiftboss.model.values import explain
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.routines import sensors

log = logging.getLogger(__name__)

MAX_ITEMS = 10_000
_NOTE_CHARACTERS = 7_000


class Armed(NamedTuple):
    """A sensor with its kind and options, or else with what is wrong with them."""

    sensor: Sensor
    kind: SensorKind | None = None
    options: BaseModel | None = None
    problem: str | None = None

    @property
    def target(self) -> str:
        watched = [self.sensor.kind, self.sensor.project, self.sensor.model_extra]
        return digest(json.dumps(watched, sort_keys=True, default=str))

    def state(self, rows: Mapping[str, Row]) -> Row | None:
        """What is stored about another target says nothing about this one."""
        row = rows.get(self.sensor.name)
        return row if row and row.target == self.target else None

    def next_poll(self, state: Row | None, now: float) -> float:
        if not state or state.polled_at > now:
            return now
        every = self.sensor.every
        return float(
            state.polled_at + backoff(max(state.failures - 1, 1), first=every, most=max(every, HOUR))
        )


@dataclass
class _Memory:
    armed: tuple[Config | None, tuple[Armed, ...]] = (None, ())
    swept: Config | None = None


def armed_sensors(fleet: Fleet) -> tuple[Armed, ...]:
    memory, config = fleet.memory(_Memory), fleet.config
    if memory.armed[0] is not config:
        memory.armed = config, tuple(map(_arm, config.sensors.values()))
    return memory.armed[1]


def check_sensors(config: Config) -> None:
    """So that a slip in fleet.toml leaves the last good sensors polling, and their listeners listening."""
    for armed in map(_arm, config.sensors.values()):
        if armed.problem:
            raise ValueError(armed.problem)
    for agent in config.agents.values():
        if unknown := set(agent.on) - {QUEUE, *SOURCES, *config.sensors}:
            raise ValueError(f"agents.{agent.name}.on: there is no [sensors.{min(unknown)}]")


def stored(tx: Tx) -> dict[str, Row]:
    """Without what each has seen, which may be large."""
    return {row.name: row for row in tx.all(sensors.select().with_only_columns(*_BRIEFLY))}


_BRIEFLY = [column for column in sensors.c if column.name not in ("seen", "memo")]


def poll_due_sensors(fleet: Fleet) -> float | None:
    memory, config = fleet.memory(_Memory), fleet.config
    if memory.swept is not config:
        _forget_removed(fleet, config)
        memory.swept = config
    if not (working := [armed for armed in armed_sensors(fleet) if not armed.problem]):
        return None
    with fleet.store.read() as tx:
        rows = stored(tx)
    due = [(armed, armed.next_poll(armed.state(rows), tx.now)) for armed in working]
    for armed, instant in due:
        if instant <= tx.now:
            fleet.tasks.spawn(f"polling the sensor {armed.sensor.name}", _poll_if_due, fleet, armed)
    return min((instant for _, instant in due if instant > tx.now), default=None)


def poll(fleet: Fleet, armed: Armed) -> list[str]:
    """Returns the news. A failure is stored, and leaves what was seen as it was."""
    sensor, kind = armed.sensor, armed.kind
    assert kind
    with fleet.store.read() as tx:
        before = tx.find(sensors, name=sensor.name, target=armed.target)
    try:
        reading = kind.poll(fleet, sensor, armed.options, dict(before.memo) if before else {})
        if len(reading.items or ()) > MAX_ITEMS:
            raise Refusal(f"It found more than {MAX_ITEMS:,} items. Narrow it.")
        json.dumps(dict(reading.memo))
    except Exception as error:
        if not (expected := isinstance(error, Refusal | OSError)):
            log.exception("The sensor %s failed", sensor.name)
        with fleet.store.write() as tx:
            state = _state(tx, armed)
            reason = first_line(str(error) if expected else repr(error), 500)
            tx.update(sensors, state.id, polled_at=tx.now, failures=state.failures + 1, error=reason)
            if not state.failures:
                tx.record("sensor.failed", f"{sensor.name}: {reason}", project=sensor.project)
        return []
    with fleet.store.write() as tx:
        return _take_in(fleet, tx, armed, reading)


def _arm(sensor: Sensor) -> Armed:
    where = f"sensors.{sensor.name}"
    if sensor.name in (QUEUE, *SOURCES):
        return Armed(
            sensor, problem=f"{where}: `on: {sensor.name}` has a meaning already. Choose another name"
        )
    try:
        kind = kind_named(sensor.kind)
        return Armed(sensor, kind, kind.Options.model_validate(sensor.model_extra or {}))
    except ValidationError as error:
        return Armed(sensor, problem=f"{where}: {explain(error)}")
    except ValueError as error:
        return Armed(sensor, problem=f"{where}.kind: {error}")


def _poll_if_due(fleet: Fleet, armed: Armed) -> None:
    """The last poll may have ended after the reconciler looked."""
    with fleet.store.read() as tx:
        state = armed.state(stored(tx))
    if armed.next_poll(state, tx.now) <= tx.now:
        poll(fleet, armed)


def _state(tx: Tx, armed: Armed) -> Row:
    name, target = armed.sensor.name, armed.target
    tx.change(sensors.delete().where(sensors.c.name == name, sensors.c.target != target))
    return tx.find(sensors, name=name) or tx.insert(sensors, name=name, target=target, polled_at=tx.now)


def _take_in(fleet: Fleet, tx: Tx, armed: Armed, reading: Reading) -> list[str]:
    sensor, state = armed.sensor, _state(tx, armed)
    tx.update(sensors, state.id, polled_at=tx.now, succeeded_at=tx.now, failures=0, error=None)
    if state.failures:
        tx.record("sensor.recovered", f"{sensor.name} works again", project=sensor.project)
    if reading.items is None:
        tx.update(sensors, state.id, memo=dict(reading.memo) or state.memo)
        return []
    items, seen = {digest(str(key)): str(text) for key, text in reading.items.items()}, set(state.seen or ())
    tx.update(sensors, state.id, seen=sorted(items), memo=dict(reading.memo))
    is_baseline = state.seen is None and not (armed.kind and armed.kind.reports_first)
    if is_baseline or not (news := [text for key, text in items.items() if key not in seen]):
        return []
    tx.update(sensors, state.id, changed_at=tx.now)
    headline, text = (
        f"The sensor {sensor.name} found {count(len(news), 'new item')}",
        "\n".join(_fitted(news)),
    )
    tx.record("sensor.changed", headline, project=sensor.project, sensor=sensor.name)
    announce(tx, f"on:{sensor.name}", None, quote(f"{headline}:", text))
    for agent in sensor.notify:
        deliver(fleet, tx, agent, "sensor", f"sensor:{sensor.name}", text, at_once=True)
    return news


def _fitted(news: list[str]) -> Iterator[str]:
    """Many items share the room of one note, and any that are left out are counted."""
    room, each = _NOTE_CHARACTERS, max(_NOTE_CHARACTERS // len(news) - 1, 200)
    for number, text in enumerate(news):
        line = clip(text.strip(), each)
        if (room := room - len(line) - 1) < 0:
            yield f"… and {len(news) - number:,} more"
            return
        yield line


def _forget_removed(fleet: Fleet, config: Config) -> None:
    with fleet.store.read() as tx:
        gone = stored(tx).keys() - config.sensors.keys()
    if gone:
        with fleet.store.write() as tx:
            tx.change(sensors.delete().where(sensors.c.name.in_(gone)))
        forget_probes(fleet, *(f"sensor:{name}" for name in gone))
