"""The top-level keys of fleet.toml for working hours, pacing and pings."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from shiftboss.config.fields import Duration, Table
from shiftboss.config.hours import parse_hours
from shiftboss.model.clock import HOUR, MINUTE

DEFAULT_HOURS = "mon-fri 9-18"


def _hours(text: str) -> str:
    parse_hours(text)
    return " ".join(text.split())


def _percent(value: object) -> object:
    if isinstance(value, float) and 0 < value < 1:
        raise ValueError(f"is a percentage: write {value * 100:g}, not {value}")
    return value.strip().removesuffix("%").strip() if isinstance(value, str) else value


def _slice(seconds: float) -> float:
    if not 15 * MINUTE <= seconds <= 5 * HOUR:
        raise ValueError('must lie between "15m" and "5h"')
    return seconds


Hours = Annotated[str, AfterValidator(_hours)]
Reserve = Annotated[float, BeforeValidator(_percent), Field(ge=0, le=100)]
Slice = Annotated[Duration, AfterValidator(_slice)]
PingMethod = Literal["headless", "terminal", "sdk"]


class Schedule(Table):
    hours: Hours = DEFAULT_HOURS
    reserve: Reserve = 40
    pings: bool = False
    ping_method: PingMethod = "headless"
    # How many accounts the operator uses at the same time. By default, all of them.
    lanes: int | None = Field(None, ge=1)
    min_slice: Slice = HOUR
    keep_awake: bool = True
    wake: bool = False


class Quota(Table):
    schedule: Schedule = Field(default_factory=Schedule)
