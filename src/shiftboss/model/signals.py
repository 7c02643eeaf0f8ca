"""What needs attention, and why something may not start."""

from typing import Any, Literal

from shiftboss.model.values import Instant, Value

Group = Literal["needs_you", "watching", "working", "scheduled", "quiet"]


class Remedy(Value):
    """An action that resolves a signal. Every surface builds its buttons from these."""

    label: str
    action: str
    params: dict[str, Any] = {}
    # The name of a text parameter that the operator has to supply.
    asks_for: str | None = None
    command: str | None = None


class Signal(Value):
    kind: str
    group: Group
    subject: str
    headline: str
    detail: str = ""
    agent: str | None = None
    project: str | None = None
    since: Instant | None = None
    remedies: list[Remedy] = []


class Hold(Value):
    kind: str
    reason: str
    until: Instant | None = None
