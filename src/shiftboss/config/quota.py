"""The top-level keys of fleet.toml for working hours, pacing and pings."""

from shiftboss.config.fields import Table


class Quota(Table):
    pass
