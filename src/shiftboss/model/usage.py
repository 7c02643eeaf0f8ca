"""What a CLI says about its account when asked without a model."""

from shiftboss.model.clock import DAY, HOUR, MINUTE
from shiftboss.model.runs import Billing, Window
from shiftboss.model.values import Value

FIVE_HOURS = 5 * HOUR
WEEK = 7 * DAY
_LENGTHS = {"five_hour": FIVE_HOURS, "weekly": WEEK, "monthly": 30 * DAY}
_TITLES = {"five_hour": "5 hours", "weekly": "week", "monthly": "month"}


class Reading(Value):
    windows: list[Window] = []
    billing: Billing | None = None
    plan: str | None = None
    # Going past a limit would be served and charged for, not refused.
    can_overspend: bool | None = None


class Identity(Value):
    logged_in: bool | None
    billing: Billing | None = None
    email: str | None = None
    # One person's private plan and their seat in a team are two logins with one address.
    organisation: str | None = None
    plan: str | None = None


def kind_lasting(minutes: float) -> str:
    """A window is what its length makes it, whatever the provider calls it."""
    near = (kind for kind, length in _LENGTHS.items() if abs(minutes * MINUTE - length) <= length / 10)
    return next(near, f"{minutes:.0f}m")


def length_of(kind: str) -> float:
    span = kind.partition(":")[0]
    return _LENGTHS.get(span) or int(span.removesuffix("m")) * MINUTE


def title_of(kind: str) -> str:
    span, _, model = kind.partition(":")
    return _TITLES.get(span, span) + (f" ({model})" if model else "")


def counts_for(kind: str, model: str | None) -> bool:
    """Whether a run of this model draws on the window."""
    return kind.partition(":")[2] in (model or "").lower()
