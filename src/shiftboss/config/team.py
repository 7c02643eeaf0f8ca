"""The top-level keys of fleet.toml for the team."""

from shiftboss.config.fields import Table


class Team(Table):
    pass
