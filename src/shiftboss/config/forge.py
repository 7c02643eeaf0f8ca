"""The top-level keys of fleet.toml for GitHub."""

from shiftboss.config.fields import Table


class Forge(Table):
    pass
