"""Send what is due. Each channel keeps its own record, so one that fails delays no other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from shiftboss.fleet.core import Fleet
from shiftboss.insight.attention import current_signals
from shiftboss.insight.links import with_link
from shiftboss.insight.notifications.channels import DESKTOP, Channel, channels
from shiftboss.insight.notifications.schedule import Key, Message, Told, due_message, key_of, next_reminder
from shiftboss.insight.presence import away_since
from shiftboss.model.signals import Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.notices import notices

# Collecting signals takes many queries. The pause also gathers a burst into one message.
LOOK_EVERY = 10


@dataclass
class _Looked:
    at: float = -math.inf


def notify(fleet: Fleet) -> float | None:
    looked, now = fleet.memory(_Looked), fleet.clock()
    if 0 <= now - looked.at < LOOK_EVERY:
        return looked.at + LOOK_EVERY
    if not (available := channels(fleet)):
        return None
    looked.at = now
    with fleet.store.read() as tx:
        signals, sent, away = _needing_you(fleet, tx), tx.all(notices.select()), away_since(tx)
    current = set(map(key_of, signals))
    if over := [row.id for row in sent if (row.kind, row.subject) not in current]:
        with fleet.store.write(quiet=True) as tx:
            tx.change(notices.delete().where(notices.c.id.in_(over)))
    reminders = []
    for channel in (channel for channel in available if not (away and channel == DESKTOP)):
        told = {key: times for key, times in _told(sent, channel).items() if key in current}
        reminders.append(next_reminder(list(told.values())))
        if _due(fleet, signals, told):
            fleet.tasks.spawn(f"notifying {channel.name}", _send, fleet, channel)
    return min((due for due in reminders if due and due > now), default=None)


def _send(fleet: Fleet, channel: Channel) -> None:
    """Sends first and records after: a crash in between repeats a message, and never loses one."""
    with fleet.store.read() as tx:
        signals, told = _needing_you(fleet, tx), _told(tx.all(notices.select()), channel)
    if not (message := _due(fleet, signals, told)):
        return
    public_url = None if channel == DESKTOP else fleet.config.public_url
    body = with_link(message.body, public_url, [subject for _, subject in message.about])
    channel.send(fleet.home, message.title, body)
    with fleet.store.write(quiet=True) as tx:
        for kind, subject in message.about:
            which = {"channel": channel.name, "kind": kind, "subject": subject}
            if not tx.change(notices.update().filter_by(**which).values(last_sent_at=tx.now)):
                tx.insert(notices, first_sent_at=tx.now, last_sent_at=tx.now, **which)


def _due(fleet: Fleet, signals: Sequence[Signal], told: dict[Key, Told]) -> Message | None:
    return due_message(signals, told, fleet.clock(), reminders=fleet.config.notifications.reminders)


def _needing_you(fleet: Fleet, tx: Tx) -> list[Signal]:
    return [signal for signal in current_signals(fleet, tx) if signal.group == "needs_you"]


def _told(sent: Sequence[Row], channel: Channel) -> dict[Key, Told]:
    own = (row for row in sent if row.channel == channel.name)
    return {(row.kind, row.subject): Told(row.first_sent_at, row.last_sent_at) for row in own}
