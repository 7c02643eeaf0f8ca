"""[agents.NAME]: who works."""

from typing import Annotated, Literal

from shiftboss.config.fields import Duration, Name, OneOrMore, Section
from shiftboss.config.team import Teamwork
from shiftboss.model.clock import HOUR, MINUTE


class Agent(Section, Teamwork):
    role: Literal["worker"] = "worker"
    project: Name | None = None
    # Empty means every account.
    accounts: Annotated[list[Name], OneOrMore] = []
    routines: Annotated[list[Name], OneOrMore] = ["work-queue"]
    model: str | None = None
    effort: str | None = None
    timeout: Duration = 2 * HOUR
    silence_timeout: Duration = 20 * MINUTE
