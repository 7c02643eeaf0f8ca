"""The operator's side of agents' questions."""

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.fleet.asks import close_ask
from shiftboss.fleet.core import Fleet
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
    text: Text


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
        return AskView.model_validate(close_ask(tx, params.ask, params.text))


@action("asks.dismiss", callers=[OPERATOR], writes=True)
def dismiss(fleet: Fleet, caller: Caller, params: OneAsk) -> AskView:
    """Close a question without answering it."""
    with fleet.store.write() as tx:
        return AskView.model_validate(close_ask(tx, params.ask, None))
