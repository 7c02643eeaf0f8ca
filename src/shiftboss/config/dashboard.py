"""The top-level keys of fleet.toml for the dashboard."""

from shiftboss.config.fields import Table


class Dashboard(Table):
    pass
