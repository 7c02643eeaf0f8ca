"""The attention resolver: the only place where signals are ranked."""

import logging
import math
from collections.abc import Iterable, Iterator
from typing import get_args

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import SignalSource
from shiftboss.model.signals import Group, Signal
from shiftboss.store.database import Tx

log = logging.getLogger(__name__)

_GROUPS = get_args(Group)
# The wider the standstill, the earlier. Other kinds follow these.
KINDS = (
    # The whole fleet, or an account.
    *("daemon_down", "sandbox", "no_cli", "logged_out", "billing", "broken_config", "upgrade", "fault"),
    *("wrong_billing", "github_login", "machine_silent", "tools_denied"),
    # A project, or an agent.
    *("ci_infrastructure", "red_main", "base_failing", "setup", "environment", "failing", "breaker"),
    # One piece of work.
    *("needs_answer", "approval", "disowned_check", "red_check", "sensor_failing"),
    *("rail_hit", "workflow_rail", "stalled", "gave_up", "no_change"),
    *("working", "checking", "paused", "scheduled", "quiet"),
)
_RANKS = {kind: rank for rank, kind in enumerate(KINDS)}


def resolve(signals: Iterable[Signal], agents: Iterable[tuple[str, str | None]] = ()) -> list[Signal]:
    """By group, then kind, then oldest first. Of `agents` (name, project), those without one are quiet."""
    distinct: dict[tuple[str, str, str], Signal] = {}
    for signal in sorted(signals, key=_urgency):
        distinct.setdefault((signal.kind, signal.subject, signal.headline), signal)
    mentioned = {signal.agent for signal in distinct.values()}
    quiet = [
        Signal(
            kind="quiet", group="quiet", subject=name, headline="Nothing to do", agent=name, project=project
        )
        for name, project in agents
        if name not in mentioned
    ]
    return sorted((*distinct.values(), *quiet), key=_urgency)


def current_signals(fleet: Fleet, tx: Tx) -> list[Signal]:
    declared = [(a.name, a.project) for a in fleet.config.agents.values() if not a.implied]
    found = [signal for source in fleet.parts.signal_sources for signal in _read(source, fleet, tx)]
    return resolve(found, declared)


def _urgency(signal: Signal) -> tuple[int, int, float, str]:
    rank = _RANKS.get(signal.kind, len(_RANKS))
    return (
        _GROUPS.index(signal.group),
        rank,
        math.inf if signal.since is None else signal.since,
        signal.subject,
    )


def _read(source: SignalSource, fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    """One source that fails must not silence the others."""
    try:
        yield from source(fleet, tx)
    except Exception as error:
        name = getattr(source, "__name__", "signals").replace("_", " ")
        log.exception("Reading %s", name)
        headline = f"Failing at reading {name}: {type(error).__name__}. The log is {fleet.home.daemon_log}."
        yield Signal(kind="fault", group="needs_you", subject=name, headline=headline)
