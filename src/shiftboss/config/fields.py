"""Field types that the sections of fleet.toml share."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from shiftboss.model.clock import DAY, HOUR, MINUTE

_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?)"


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Section(Table):
    """A table that is known by its key, such as [projects.site]."""

    name: str = Field("", exclude=True)


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if not re.fullmatch(rf"(?:{_AMOUNT}\s*)+", text):
        raise ValueError(f'{value!r} is not a duration such as "90s", "20m" or "1h30m"')
    return sum(float(amount) * _UNITS[unit[0]] for amount, unit in re.findall(_AMOUNT, text))


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(f"{name!r} is not a usable name: use up to 64 letters, digits, '-' and '_'")
    return name


def _absolute(text: str) -> str:
    path = Path(os.path.expanduser(text))
    if not path.is_absolute():
        raise ValueError(f"{text!r} must be an absolute path, or start with ~/")
    return str(path.resolve())


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} is not the name of an environment variable")
    return name


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=3650 * DAY)]
Name = Annotated[str, AfterValidator(check_name)]
AbsolutePath = Annotated[str, AfterValidator(_absolute)]
Variable = Annotated[str, AfterValidator(_variable)]
# One item may be written without its brackets.
OneOrMore = BeforeValidator(_listed)
