"""The structured result with which an agent ends its turn."""

from contextlib import suppress
from typing import Any, Literal

from pydantic import ValidationError

from shiftboss.model.runs import Tally
from shiftboss.model.text import clip, first_line, storable
from shiftboss.model.values import Value

# Strict mode, which Codex uses, wants every property required and no others allowed.
RESULT_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "status": {"type": "string", "enum": ["done", "needs_answer", "gave_up"]},
        "summary": {"type": "string", "description": "One line: what you did, your question, or why not"},
        "report": {"type": "string", "description": "Short: changes, how verified, what is left"},
    },
    "required": ["status", "summary", "report"],
    "additionalProperties": False,
}


class Result(Value):
    status: Literal["done", "needs_answer", "gave_up", "unreported"]
    summary: str
    report: str = ""

    @classmethod
    def of(cls, tally: Tally) -> "Result":
        """A missing or malformed result loses nothing: the agent's last words stand in for it."""
        result = cls(
            status="unreported",
            summary=first_line(tally.reply, 300) or "The agent ended without a result.",
            report=tally.reply,
        )
        if isinstance(tally.result, dict):
            with suppress(ValidationError):
                result = cls.model_validate({k: v for k, v in tally.result.items() if k in cls.model_fields})
        result.summary = storable(clip(result.summary.strip(), 2_000))
        result.report = storable(clip(result.report.strip(), 8_000))
        return result
