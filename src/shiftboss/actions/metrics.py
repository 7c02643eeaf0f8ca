"""Spend and outcomes over time."""

from pydantic import Field

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.insight.metrics import Metrics, measure
from shiftboss.model.values import Value


class Span(Value):
    # Local days, counting today.
    days: int = Field(14, ge=1, le=366)


@action("fleet.metrics", callers=[OPERATOR, OUTSIDE], writes=False)
def metrics(fleet: Fleet, caller: Caller, params: Span) -> Metrics:
    """Spend by day, approval rates, refused writes, and the cost of each merged ticket."""
    with fleet.store.read() as tx:
        return measure(fleet, tx, params.days)
