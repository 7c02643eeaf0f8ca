"""When a routine runs: the same keys in a SKILL.md and under [agents.NAME]."""

from datetime import UTC, datetime
from typing import Annotated

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, Field

from shiftboss.config.fields import Duration, Name, Table
from shiftboss.model.clock import DAY, HOUR, MINUTE

# In `on`: the project's queue, whose tickets are threads of their own.
QUEUE = "queue"
_ANY_DAY = datetime(2024, 1, 1, tzinfo=UTC)
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * sun",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def check_cron(text: str) -> str:
    expression = " ".join(_NICKNAMES.get(text.strip().lower(), text).split())
    try:
        if len(expression.split()) != 5:
            raise CronSimError("it needs five fields: minute, hour, day, month, weekday")
        next(CronSim(expression, _ANY_DAY))
    except (CronSimError, StopIteration, TypeError) as error:
        reason = str(error).lower() if isinstance(error, CronSimError) else "no date matches it"
        raise ValueError(
            f'{text[:80]!r} is not a schedule such as "30 8 * * mon-fri" or "@daily" ({reason})'
        ) from None
    return expression


def cron_in_words(expression: str) -> str:
    """Such as "at 08:30 on Monday through Friday"."""
    words = CronSim(expression, _ANY_DAY).explain()
    return words[0].lower() + words[1:]


def duration(seconds: float) -> str:
    """As fleet.toml spells it."""
    parts, left = [], round(seconds)
    for unit, letter in ((DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (1, "s")):
        amount, left = divmod(left, unit)
        parts += [f"{amount}{letter}"] if amount else []
    return "".join(parts) or "0s"


def _needs_unit(value: object) -> object:
    if isinstance(value, int | float) and value < MINUTE:
        raise ValueError(f'give it a unit, such as "{value}m"')
    return value


def _names(value: object) -> object:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


Cron = Annotated[str, AfterValidator(check_cron)]
Interval = Annotated[Duration, BeforeValidator(_needs_unit), Field(ge=1)]
# A list, or its items with commas between.
Names = Annotated[list[Name], BeforeValidator(_names)]


class Triggers(Table):
    # Occasions: any one of them will do.
    cron: Cron | None = None
    on: Names = []
    after: Names = []
    # Conditions: all of them must hold. Without an occasion, they alone start it.
    every: Interval | None = None
    when: str | None = Field(None, min_length=1, max_length=8_000)
    # How often a condition that did not hold is looked at again.
    poll: Interval = 5 * MINUTE
    # `when` may use the network.
    network: bool = False

    @property
    def has_trigger(self) -> bool:
        return bool(self.cron or self.on or self.after or self.every or self.when)
