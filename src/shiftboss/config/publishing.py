"""The keys of [projects.NAME] that say what an approval does, and who can give one."""

from typing import Literal

from shiftboss.config.fields import Table


class Publishing(Table):
    delivery: Literal["branch"] | None = None
