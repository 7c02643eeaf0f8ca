"""What to tell one channel, and when. Pure."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shiftboss.model.clock import DAY, HOUR
from shiftboss.model.signals import Signal
from shiftboss.model.text import count, first_line, plain

_REMINDERS = (HOUR, 4 * HOUR, DAY)
_MOST_LINES = 8

Key = tuple[str, str]


class Told(NamedTuple):
    first: float
    last: float


class Message(NamedTuple):
    title: str
    body: str
    about: list[Key]


def key_of(signal: Signal) -> Key:
    return signal.kind, signal.subject


def next_reminder(told: Sequence[Told]) -> float | None:
    """One reminder covers all that waits, and follows no message by less than an hour."""
    if not told:
        return None
    return max(min(map(_reminder_for, told)), max(each.last for each in told) + HOUR)


def due_message(
    signals: Sequence[Signal], told: Mapping[Key, Told], now: float, *, reminders: bool
) -> Message | None:
    """`signals` are those that need the operator, most pressing first."""
    new = [signal for signal in signals if key_of(signal) not in told]
    due = next_reminder([told[key] for key in map(key_of, signals) if key in told])
    if new:
        return _message("Shiftboss needs you", new, len(signals))
    if reminders and due is not None and due <= now:
        return _message("Shiftboss still needs you", signals, len(signals))
    return None


def _reminder_for(told: Told) -> float:
    return next((told.first + wait for wait in _REMINDERS if told.first + wait > told.last), told.last + DAY)


def _message(title: str, signals: Sequence[Signal], waiting: int) -> Message:
    # Headlines only: a detail may quote code or a log, and this goes through other people's servers.
    lines = [plain(first_line(f"{s.subject}: {s.headline}", 300)) for s in signals[:_MOST_LINES]]
    if waiting > len(lines):
        lines.append(f"And {count(waiting - len(lines), 'other')}. See: shiftboss status")
    return Message(title, "\n".join(lines), [key_of(signal) for signal in signals])
