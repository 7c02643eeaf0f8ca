"""Messages between agents. The operator can read them all, and can send none in an agent's name."""

from typing import Literal

from pydantic import Field

from shiftboss.actions.registry import AGENT, OPERATOR, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.model.text import first_line
from shiftboss.model.values import Instant, Text, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import notes
from shiftboss.team import messages
from shiftboss.team.authority import calling_run
from shiftboss.team.fields import Key, Line, MessageId


class Sending(Value):
    to: str
    subject: Line
    body: Text
    kind: Literal["request", "fyi"] = "request"
    key: Key | None = None


class OneMessage(Value):
    message: MessageId


class Replying(OneMessage):
    body: Text
    key: Key | None = None


class MessageFilter(Value):
    before: MessageId | None = None
    limit: int = Field(20, ge=1, le=100)


class Sent(Value):
    id: MessageId


class MessageView(Sent):
    sender: str
    to: str
    kind: str
    subject: str
    reply_to: MessageId | None
    sent_at: Instant
    acknowledged_at: Instant | None


class Message(MessageView):
    body: str


class Messages(Value):
    messages: list[MessageView]
    # Whom the caller may write to.
    peers: list[str] | None


def _without_peers(fleet: Fleet, caller: Caller) -> str | None:
    agent = fleet.config.agents.get(caller.name)
    return None if agent and agent.peers else "You have no `peers` in fleet.toml."


def _without_mail(fleet: Fleet, caller: Caller) -> str | None:
    if not caller.agent or not _without_peers(fleet, caller):
        return None
    with fleet.store.read() as tx:
        received = tx.first(messages.MESSAGES.where(notes.c.agent == caller.agent).limit(1))
    return None if received else "You have no peers and no messages."


@action("messages.send", callers=[AGENT], writes=True, unless=_without_peers)
def send(fleet: Fleet, caller: Caller, params: Sending) -> Sent:
    """Message one of your peers. A reply comes to your inbox later: do not wait."""
    letter = messages.Letter(
        to=params.to, kind=params.kind, subject=first_line(params.subject, 200), body=params.body
    )
    with fleet.store.write() as tx:
        return Sent(id=messages.send(fleet, tx, calling_run(tx, caller.run_id), letter, params.key).id)


@action("messages.reply", callers=[AGENT], writes=True, unless=_without_mail)
def reply(fleet: Fleet, caller: Caller, params: Replying) -> Sent:
    """Reply to a message, which also acknowledges it."""
    with fleet.store.write() as tx:
        original = _take(tx, caller, params.message)
        subject = original.data["subject"]
        letter = messages.Letter(
            to=original.sender, kind="reply", subject=subject, body=params.body, reply_to=original.id
        )
        return Sent(id=messages.send(fleet, tx, calling_run(tx, caller.run_id), letter, params.key).id)


@action("messages.acknowledge", callers=[AGENT], writes=True, unless=_without_mail)
def acknowledge(fleet: Fleet, caller: Caller, params: OneMessage) -> Sent:
    """Mark a message as dealt with. It wakes nobody."""
    with fleet.store.write() as tx:
        return Sent(id=_take(tx, caller, params.message).id)


@action("messages.list", callers=[OPERATOR, AGENT], writes=False, unless=_without_mail)
def list_messages(fleet: Fleet, caller: Caller, params: MessageFilter) -> Messages:
    """Your peers and your messages, newest first."""
    query = messages.involving(caller.agent) if caller.agent else messages.MESSAGES
    if params.before:
        query = query.where(notes.c.id < params.before)
    with fleet.store.read() as tx:
        rows = tx.all(query.order_by(notes.c.id.desc()).limit(params.limit))
    agent = fleet.config.agents.get(caller.agent or "")
    return Messages(
        messages=[MessageView.model_validate(_message(row).model_dump(exclude={"body"})) for row in rows],
        peers=messages.peers_of(fleet, agent) if agent else None,
    )


@action("messages.read", callers=[OPERATOR, AGENT], writes=False, unless=_without_mail)
def read(fleet: Fleet, caller: Caller, params: OneMessage) -> Message:
    """Read a whole message."""
    with fleet.store.read() as tx:
        return _message(messages.message_by_id(tx, params.message, caller.agent))


def _take(tx: Tx, caller: Caller, message_id: int) -> Row:
    message = messages.acknowledge(tx, messages.message_by_id(tx, message_id, caller.name), caller.name)
    messages.mark_handed(tx, message, calling_run(tx, caller.run_id))
    return message


def _message(note: Row) -> Message:
    stored = {
        key: note.data.get(key) for key in ("to", "kind", "subject", "body", "replyTo", "acknowledgedAt")
    }
    return Message(id=note.id, sender=note.sender, sent_at=note.created_at, **stored)
