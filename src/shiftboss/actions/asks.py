"""Agents' questions, and the operator's answers."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from shiftboss.actions.limits import at_most
from shiftboss.actions.registry import AGENT, OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.fleet.answers import close_ask
from shiftboss.fleet.asks import ask_by_id, put_question
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput
from shiftboss.model.values import AskId, Instant, Text, ThreadId, Value
from shiftboss.store.tables.work import asks


class AskView(Value):
    id: AskId
    agent: str
    project: str | None
    thread_id: ThreadId | None
    question: str
    detail: str
    replies: list[str]
    state: str
    created_at: Instant


class Asks(Value):
    asks: list[AskView]


class OneAsk(Value):
    ask: AskId


class Answer(OneAsk):
    text: Text | None = None
    reply: int | None = Field(None, ge=1, description="The number of a suggested reply, in place of text")

    @model_validator(mode="after")
    def _one_answer(self) -> Self:
        if (self.text is None) == (self.reply is None):
            raise ValueError("Give either a text or the number of a suggested reply.")
        return self


class Question(Value):
    question: Annotated[str, at_most(2_000)]
    replies: list[Annotated[str, at_most(120)]] = Field([], max_length=3, description="Suggested answers")


@action("asks.ask", callers=[AGENT], writes=True)
def ask(fleet: Fleet, caller: Caller, params: Question) -> OneAsk:
    """Ask the operator, and carry on. The answer comes to your inbox in a later run."""
    replies = list(dict.fromkeys(" ".join(reply.split()) for reply in params.replies))
    with fleet.store.write() as tx:
        return OneAsk(ask=put_question(tx, caller.name, caller.project, params.question, replies).id)


@action("asks.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_asks(fleet: Fleet, caller: Caller, params: Nothing) -> Asks:
    """The open questions, oldest first."""
    with fleet.store.read() as tx:
        rows = tx.all(asks.select().where(asks.c.state == "open").order_by(asks.c.id))
    return Asks(asks=[AskView.model_validate(row) for row in rows])


@action("asks.answer", callers=[OPERATOR], writes=True)
def answer(fleet: Fleet, caller: Caller, params: Answer) -> AskView:
    """Answer an agent's question."""
    with fleet.store.write() as tx:
        text, replies = params.text, ask_by_id(tx, params.ask).replies
        if params.reply:
            if params.reply > len(replies):
                raise InvalidInput(f"a{params.ask} has no suggested reply {params.reply}.")
            text = replies[params.reply - 1]
        return AskView.model_validate(close_ask(fleet, tx, params.ask, text))


@action("asks.dismiss", callers=[OPERATOR], writes=True)
def dismiss(fleet: Fleet, caller: Caller, params: OneAsk) -> AskView:
    """Close a question without answering it."""
    with fleet.store.write() as tx:
        return AskView.model_validate(close_ask(fleet, tx, params.ask, None))
