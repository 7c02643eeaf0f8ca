"""The attention resolver: the only place where signals are ranked."""

import math
from collections.abc import Iterable
from typing import get_args

from shiftboss.fleet.core import Fleet
from shiftboss.model.signals import Group, Signal
from shiftboss.store.database import Tx

_GROUPS = get_args(Group)
# What stops the whole fleet comes before what stops one thread. Other kinds follow these.
_KINDS = (
    *("daemon_down", "sandbox", "no_cli", "logged_out", "billing", "broken_config", "fault"),
    *("setup", "environment", "failing", "needs_answer", "approval", "gave_up", "no_change"),
)
_RANKS = {kind: rank for rank, kind in enumerate(_KINDS)}


def resolve(signals: Iterable[Signal]) -> list[Signal]:
    """By group, then kind, then oldest first."""
    return sorted(
        signals,
        key=lambda s: (
            _GROUPS.index(s.group),
            _RANKS.get(s.kind, len(_RANKS)),
            s.since or math.inf,
            s.subject,
        ),
    )


def current_signals(fleet: Fleet, tx: Tx) -> list[Signal]:
    return resolve(signal for source in fleet.parts.signal_sources for signal in source(fleet, tx))
