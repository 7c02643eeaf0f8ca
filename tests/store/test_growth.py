"""No everyday work reads the whole past. It is counted in SQLite's own steps, so load cannot change it."""

import re
import threading
from contextlib import suppress

import sqlalchemy as sa

from shiftboss.actions.registry import OPERATOR, all_actions
from shiftboss.model.clock import DAY, HOUR
from shiftboss.model.errors import Refusal
from tests.support.history import add_history

PAST = 8_000
# Visiting a row takes three steps at the least.
MOST_STEPS = 2 * PAST
# Counting what an agent has not yet summarised, and searching for a part of a name.
LONG_BY_NATURE = ("journal.compacted_at IS NULL", 'lower(threads."key") LIKE')


def watch_statements(engine):
    """The most steps that each statement has taken."""
    most, current = {}, threading.local()

    def stepped():
        current.steps += 100
        most[current.statement] = max(most.get(current.statement, 0), current.steps)

    @sa.event.listens_for(engine, "before_cursor_execute")
    def begin(connection, cursor, statement, *_):
        current.statement, current.steps = (
            re.sub(r"SELECT .*?FROM", "SELECT … FROM", " ".join(statement.split())),
            0,
        )
        cursor.connection.set_progress_handler(stepped, 100)

    return most


def read_everything(world, examples):
    """Each read with no filter, and with each that the examples can fill."""
    for name, action in all_actions().items():
        fields = action.params.model_fields
        required = {key: examples.get(key) for key, field in fields.items() if field.is_required()}
        if not action.writes and OPERATOR in action.callers and all(required.values()):
            required |= {"cwd": str(world.repo)} if "cwd" in fields else {}
            for more in ({}, *({key: examples[key]} for key in fields if key in examples)):
                with suppress(Refusal):
                    world.call(name, **required | more)


def test_no_statement_walks_through_old_rows(world):
    world.project()
    agents = {
        "worker": {"role": "worker", "project": "site"},
        "helper": {"role": "assistant", "project": "site", "cron": "0 * * * *", "prompt": "Look"},
    }
    world.configure(agents=agents)
    with world.fleet.store.write() as tx:
        add_history(tx, agents, PAST, PAST, until=tx.now - 40 * DAY)
    world.configure(retention=dict.fromkeys(type(world.fleet.config.retention).model_fields, "1000d"))
    world.settle()
    most = watch_statements(world.fleet.store.engine)

    note = {"tool": "notebook_write", "input": {"journal": "Seen"}}
    world.script({"steps": [note, {"shell": "date +%N >> notes.txt"}], "repeat": True})
    queued = [world.do(f"Task {number}") for number in range(3)]
    world.call("agents.prompt", agent="helper", text="Hello")
    world.call("inbox.send", agent="helper", text="A note")
    world.advance(HOUR)
    first, second, third = (gate["id"] for gate in world.gates()[:3])
    world.call("gates.approve", gate=first)
    world.call("gates.revise", gate=second, text="Again")
    world.call("gates.reject", gate=third, reason="No")
    world.advance(HOUR)
    read_everything(world, {"agent": "worker", "project": "site", "run": "r1", "gate": first, **queued[0]})

    assert len(most) > 20
    slow = [f"{steps}: {statement}" for statement, steps in most.items() if steps > MOST_STEPS]
    slow = [line for line in slow if not any(part in line for part in LONG_BY_NATURE)]
    assert not slow, "\n".join(slow)
