"""The top-level keys of fleet.toml for notifications and retention."""

from shiftboss.config.fields import Table


class AlwaysOn(Table):
    pass
