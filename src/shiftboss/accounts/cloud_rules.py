"""Which call brings an account's one cloud routine in line with the plan, and what an answer proves. Pure."""

from shiftboss.model.clock import MINUTE
from shiftboss.model.values import Value
from shiftboss.providers import claude_triggers as triggers
from shiftboss.providers.claude_triggers import Answer, Call
from shiftboss.providers.errands import PING_PROMPT

# The service starts a routine up to a minute late, and moving it meanwhile cancels the run.
SETTLING = 5 * MINUTE


class CloudState(Value):
    trigger_id: str | None = None
    armed_for: float | None = None
    # Others with our name that are still enabled.
    duplicates: list[str] = []
    # The last listing is still known to be true. Not after a create, whose answer may get lost.
    listed: bool = False
    # A create went out, and no answer or listing has said what became of it.
    in_doubt: bool = False
    environment: str | None = None
    last_fired_at: float | None = None
    failures: int = 0
    retry_at: float = 0
    error: str | None = None


def name_for(account: str) -> str:
    return f"Shiftboss ping ({account})"


def next_call(
    routine: CloudState, name: str, wanted: float | None, environment: str | None, now: float
) -> Call | None:
    """`wanted` is the next morning's ping, or None when the routine is switched off."""
    armed_for = routine.armed_for
    if now < routine.retry_at or (armed_for and abs(now - armed_for) < SETTLING):
        return None
    if routine.duplicates:
        return triggers.update(routine.duplicates[0], None)
    if routine.trigger_id:
        pending = armed_for if armed_for and armed_for > now else None
        return None if pending == wanted else triggers.update(routine.trigger_id, wanted)
    if routine.in_doubt or (wanted and not routine.listed):
        return triggers.listing()
    return (
        triggers.creation(name, wanted, environment or routine.environment, PING_PROMPT) if wanted else None
    )


def take_answer(routine: CloudState, name: str, answer: Answer) -> None:
    target = answer.call.get("trigger_id")
    if answer.status == 404 and target:
        routine.duplicates = [each for each in routine.duplicates if each != target]
        if target == routine.trigger_id:
            routine.trigger_id, routine.armed_for, routine.listed = None, None, False
    if answer.status // 100 != 2:
        return
    if answer.call["action"] == "list":
        routine.listed, routine.in_doubt = True, False
        routine.environment = next(filter(None, (each.environment for each in answer.triggers)), None)
    for trigger in (trigger for trigger in answer.triggers if trigger.name == name):
        routine.duplicates = [each for each in routine.duplicates if each != trigger.id]
        if not trigger.repeats and routine.trigger_id in (None, trigger.id):
            routine.trigger_id, routine.in_doubt = trigger.id, False
            routine.armed_for = trigger.run_at if trigger.enabled else None
            routine.last_fired_at = trigger.last_fired_at
        elif trigger.enabled:
            routine.duplicates.append(trigger.id)
