"""The top-level keys of fleet.toml for rails and sensors."""

from pydantic import ConfigDict

from shiftboss.config.fields import Name, Section
from shiftboss.config.rails import DailyRails
from shiftboss.config.triggers import Interval, Names
from shiftboss.model.clock import MINUTE


class Sensor(Section):
    """[sensors.NAME]. Any further keys are the options of its kind."""

    model_config = ConfigDict(extra="allow")

    kind: Name
    every: Interval = 15 * MINUTE
    project: Name | None = None
    # Agents that get an inbox note. A routine listens with `on` instead.
    notify: Names = []


class Scheduling(DailyRails):
    sensors: dict[Name, Sensor] = {}
