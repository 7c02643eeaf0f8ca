"""What a kind of sensor has to provide, and where kinds are found."""

from collections.abc import Mapping
from functools import cache
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel

from shiftboss.config.scheduling import Sensor
from shiftboss.fleet.core import Fleet

ENTRY_POINTS = "shiftboss.sensors"


class Reading(NamedTuple):
    # What is there now, by key. A key that the last reading lacked is news. None means no change.
    items: Mapping[str, str] | None
    # JSON for the next poll, such as an ETag. It is stored together with the keys.
    memo: Mapping[str, Any] = MappingProxyType({})


class SensorKind(Protocol):
    name: str
    # False if the first reading is only a baseline.
    reports_first: bool

    @property
    def Options(self) -> type[BaseModel]:
        """The keys that it adds to [sensors.NAME]."""

    def poll(self, fleet: Fleet, sensor: Sensor, options: Any, memo: dict[str, Any]) -> Reading:
        """May be slow, but must end. It fails by raising; a `Refusal`'s message is shown as it is."""


_registered: dict[str, SensorKind] = {}


def register_sensor(kind: SensorKind) -> None:
    _registered[kind.name] = kind


def kind_named(name: str) -> SensorKind:
    """Raises ValueError. Other packages are searched only for a name that is not ours."""
    found = _registered.get(name) or _installed(name)
    if isinstance(found, str):
        raise ValueError(found)
    return found


@cache
def _installed(name: str) -> SensorKind | str:
    from importlib.metadata import entry_points

    points = entry_points(group=ENTRY_POINTS)
    if name not in points.names:
        return f"there is no kind {name!r}. Use one of {', '.join(sorted({*_registered, *points.names}))}"
    try:
        kind: SensorKind = points[name].load()()
    except Exception as error:
        return f"the plug-in {points[name].value} cannot be loaded: {error!r}"
    return kind
