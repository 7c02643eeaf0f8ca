"""The text that a run is handed."""

from collections import defaultdict
from functools import cache

from shiftboss.config import front_matter
from shiftboss.config.roles import PROMPTS
from shiftboss.model.text import clip
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import notes, runs

_HAND_OFF_RUNS = 10
_HAND_OFF_CHARACTERS = 16_000
_CARRY_ON = "Your last run ended early. Your files are as you left them: carry on from there."
_HAND_OFF = "An earlier session worked on this. Its memory is gone, but its files are here: look at them."


@cache
def packaged(path: str) -> str:
    """Without its front matter."""
    return front_matter.split((PROMPTS / path).read_bytes())[1]


def quote(heading: str, text: str, limit: int = 8_000) -> str:
    """Other people's text, with every line marked, so that none can pass for ours."""
    return "\n".join((heading, *(f"> {line}" for line in clip(text.strip(), limit).splitlines())))


def compose_prompt(tx: Tx, thread: Row, run: Row, task: str) -> str:
    """A session that knows the task gets only what is new. A fresh one also gets a hand-off."""
    own = notes.select().where(notes.c.run_id == run.id, notes.c.thread_id == thread.id)
    new = [note.text for note in tx.all(own.order_by(notes.c.id))]
    if thread.briefed:
        return "\n\n".join(new) or _CARRY_ON
    earlier = history(tx, thread.id)
    return "\n\n".join(filter(None, (task, earlier and _HAND_OFF, earlier, *new)))


def history(tx: Tx, thread_id: int) -> str:
    """What the thread's latest runs were told and what they said, oldest first, at a bounded length."""
    heard = runs.select().where(runs.c.thread_id == thread_id, runs.c.summary.is_not(None))
    latest = tx.all(heard.order_by(runs.c.id.desc()).limit(_HAND_OFF_RUNS))
    if not latest:
        return ""
    told = defaultdict(list)
    given = notes.select().where(notes.c.thread_id == thread_id, notes.c.run_id >= latest[-1].id)
    for note in tx.all(given.order_by(notes.c.id)):
        told[note.run_id].append(f"It was told: {clip(note.text, 2_000)}")
    kept, room = [], _HAND_OFF_CHARACTERS
    for run in latest:
        said = f"It said: {clip(run.report or run.summary, 2_000)}"
        for line in (said, *reversed(told[run.id])):
            if (room := room - len(line)) >= 0:
                kept.append(line)
    return "\n\n".join(reversed(kept))
