"""The top-level keys of fleet.toml for rails and sensors."""

from shiftboss.config.fields import Table


class Scheduling(Table):
    pass
