"""The text that a run is handed."""

from functools import cache
from importlib.resources import files

from shiftboss.model.text import clip
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import notes, runs

_HAND_OFF_NOTES = 10
_CARRY_ON = "Your last run ended early. Your files are as you left them: carry on from there."
_HAND_OFF = "An earlier session worked on this. Its memory is gone, but its files are here: look at them."


@cache
def packaged(path: str) -> str:
    return (files("shiftboss") / "prompts" / path).read_text(encoding="utf-8").strip()


def compose_prompt(tx: Tx, thread: Row, run: Row, task: str) -> str:
    """A session that knows the task gets only what is new. A fresh one also gets a hand-off."""
    new = [note.text for note in tx.all(notes.select().where(notes.c.run_id == run.id).order_by(notes.c.id))]
    if thread.briefed:
        return "\n\n".join(new) or _CARRY_ON
    parts = [task]
    worked = runs.select().where(runs.c.thread_id == thread.id, runs.c.summary.is_not(None))
    if last := tx.first(worked.order_by(runs.c.id.desc()).limit(1)):
        earlier = notes.select().where(notes.c.thread_id == thread.id, notes.c.run_id != run.id)
        told = tx.all(earlier.order_by(notes.c.id.desc()).limit(_HAND_OFF_NOTES))
        parts += [_HAND_OFF, *(f"It was told: {clip(note.text, 2_000)}" for note in reversed(told))]
        parts.append(f"Its last words: {clip(last.report or last.summary, 2_000)}")
    return "\n\n".join(filter(None, (*parts, *new)))
