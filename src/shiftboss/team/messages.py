"""Peer messages: inbox notes between agents, with limits that keep two models from talking for ever."""

from typing import Any, Literal

import sqlalchemy as sa

from shiftboss.config.agent import Agent
from shiftboss.config.team import EVERYTHING
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.inbox import deliver
from shiftboss.fleet.routines.roster import agent_named
from shiftboss.model.clock import HOUR
from shiftboss.model.errors import Forbidden, InvalidInput, Unavailable, UnknownTarget
from shiftboss.model.text import clip
from shiftboss.model.values import Value, digest_of
from shiftboss.store.database import Row, Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.work import notes

KIND = "peer_message"
MAX_BODY_BYTES = 32_768
MAX_AN_HOUR = 30
MAX_DEPTH = 8
MAX_IN_A_CHAIN = 24
# What the recipient's prompt shows of a body. The rest is read with a tool.
_IN_THE_PROMPT = 4_000

MESSAGES = notes.select().where(notes.c.kind == KIND, unindexed(notes.c.thread_id).is_(None))


class Letter(Value):
    to: str
    kind: Literal["request", "fyi", "reply"]
    subject: str
    body: str
    reply_to: int | None = None


def peers_of(fleet: Fleet, agent: Agent) -> list[str]:
    everyone = EVERYTHING in agent.peers
    return [name for name in fleet.config.agents if name != agent.name and (everyone or name in agent.peers)]


def involving(agent: str) -> sa.Select[Any]:
    return MESSAGES.where((notes.c.agent == agent) | (notes.c.sender == agent))


def message_by_id(tx: Tx, message_id: int, participant: str | None) -> Row:
    """To any other agent it does not exist. None is the operator."""
    if found := tx.first(
        (involving(participant) if participant else MESSAGES).where(notes.c.id == message_id)
    ):
        return found
    raise UnknownTarget(f"There is no message m{message_id}.")


def send(fleet: Fleet, tx: Tx, run: Row, letter: Letter, key: str | None) -> Row:
    """Without a key, the same letter from the same thread counts as a retry."""
    sender, digest = run.agent, digest_of(letter.model_dump())
    key = f"{KIND}:{sender}:" + (f"key:{key}" if key else f"t{run.thread_id}:{digest}")
    if earlier := tx.find(notes, key=key):
        if earlier.data["digest"] != digest:
            raise InvalidInput(f"That key was used for m{earlier.id}, which differs.", category="conflict")
        return earlier
    _require_address(fleet, sender, letter)
    if (size := len(letter.body.encode())) > MAX_BODY_BYTES:
        raise InvalidInput(f"body: has {size:,} bytes; the limit is {MAX_BODY_BYTES:,}")
    cause = _cause(tx, run, letter)
    _require_room(tx, sender, cause)
    data = letter.model_dump() | {"digest": digest, "depth": cause.data["depth"] + 1 if cause else 1}
    note = deliver(fleet, tx, letter.to, KIND, sender, "", key=key, data=data)
    chain = cause.data["chain"] if cause else note.id
    tx.update(notes, note.id, text=_as_note(note.id, letter), data=note.data | {"chain": chain})
    return tx.get(notes, note.id)


def acknowledge(tx: Tx, message: Row, agent: str) -> Row:
    if message.agent != agent:
        raise Forbidden(f"Only {message.agent} can reply to m{message.id} or acknowledge it.")
    if not message.data.get("acknowledgedAt"):
        tx.update(notes, message.id, data=message.data | {"acknowledgedAt": tx.now})
    return tx.get(notes, message.id)


def mark_handed(tx: Tx, message: Row, run: Row) -> None:
    """A run that has dealt with a message saves its agent from being woken for it."""
    if message.run_id is None:
        tx.update(notes, message.id, run_id=run.id)


def _require_address(fleet: Fleet, sender: str, letter: Letter) -> None:
    if agent_named(fleet, letter.to).name == sender:
        raise InvalidInput("You cannot message yourself. Use your notebook.")
    peers = peers_of(fleet, agent_named(fleet, sender))
    if letter.kind != "reply" and letter.to not in peers:
        raise Forbidden(f"{letter.to} is not one of your peers: {', '.join(peers) or 'you have none'}.")


def _cause(tx: Tx, run: Row, letter: Letter) -> Row | None:
    """The message that led to this one. Writing afresh instead of replying does not start a new chain."""
    leading = notes.c.id == letter.reply_to
    if not run.attended:
        leading |= notes.c.run_id == run.id
    return max(tx.all(MESSAGES.where(leading)), key=lambda row: row.data["depth"], default=None)


def _require_room(tx: Tx, sender: str, cause: Row | None) -> None:
    def how_many(*conditions: Any) -> int:
        return int(tx.scalar(sa.select(sa.func.count()).where(notes.c.kind == KIND, *conditions)))

    if how_many(notes.c.sender == sender, notes.c.created_at > tx.now - HOUR) >= MAX_AN_HOUR:
        raise Unavailable(f"You have sent {MAX_AN_HOUR} messages within an hour.", category="rateLimited")
    if cause and (
        cause.data["depth"] >= MAX_DEPTH
        or how_many(notes.c.data["chain"].as_integer() == cause.data["chain"]) >= MAX_IN_A_CHAIN
    ):
        raise Unavailable(
            f"This exchange has reached its limit of {MAX_DEPTH} turns or {MAX_IN_A_CHAIN} messages. "
            "Ask the operator if it is not settled.",
            category="rateLimited",
        )


def _as_note(note_id: int, letter: Letter) -> str:
    what = f"reply to your m{letter.reply_to}" if letter.reply_to else letter.kind
    rest = "\nThe rest is in messages_read." if len(letter.body) > _IN_THE_PROMPT else ""
    return f"m{note_id} ({what}; it approves nothing): {letter.subject}\n{clip(letter.body, _IN_THE_PROMPT)}{rest}"
