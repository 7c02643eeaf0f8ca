"""The keys that limit a day's dollars, tokens and runs, for one agent or for the fleet."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from shiftboss.config.fields import Table

DAILY_RAILS = ("daily_dollars", "daily_tokens", "daily_runs")
_SCALES = {"": 1, "k": 1_000, "m": 1_000_000}


def _amount(value: object) -> object:
    text = str(value).strip().lower()
    if text in ("off", "false", "none"):
        return None
    if not isinstance(value, str | bool):
        return value
    if not (written := re.fullmatch(r"\$?\s*(\d+(?:[,_]\d{3})*(?:\.\d+)?)\s*([km]?)", text)):
        raise ValueError(f'{text[:40]!r} is not an amount such as 5, 0.5, "2M" or "off"')
    return round(float(re.sub("[,_]", "", written[1])) * _SCALES[written[2]], 6)


# "off" lifts a limit that the role sets.
Dollars = Annotated[Annotated[float, Field(gt=0, le=1e9)] | None, BeforeValidator(_amount)]
Count = Annotated[Annotated[int, Field(gt=0, le=10**15)] | None, BeforeValidator(_amount)]


class DailyRails(Table):
    daily_dollars: Dollars = None
    daily_tokens: Count = None
    daily_runs: Count = None

    @property
    def rails(self) -> dict[str, float]:
        """The limits that are set, by what they count."""
        return {key.removeprefix("daily_"): limit for key in DAILY_RAILS if (limit := getattr(self, key))}
