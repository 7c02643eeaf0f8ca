"""A routine: a SKILL.md whose front matter says when it runs, or the same keys under [agents.NAME]."""

from difflib import get_close_matches
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from shiftboss.config import front_matter
from shiftboss.config.agent import Agent
from shiftboss.config.triggers import QUEUE, Triggers, cron_in_words, duration
from shiftboss.model.text import first_line
from shiftboss.model.values import explain

Origin = Literal["built-in", "home", "project", "inline"]
_KEYS = (*Triggers.model_fields, "rotation")
# The Agent Skills format keeps a tool's own keys under `metadata`, and other schedulers under `schedule`.
_NESTS = ("metadata", "schedule")


class Routine(Triggers):
    name: str
    origin: Origin
    description: str = ""
    body: str = ""
    # Absolute, or else inside the project's checkout.
    folder: str | None = None
    # Its place among the routines that take turns while a project has nothing else to do.
    rotation: int | None = Field(None, ge=0)
    # Why it cannot run.
    problem: str | None = None

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if QUEUE in self.on and (self.on[1:] or self.cron or self.after or self.every or self.when):
            raise ValueError(f"`on: {QUEUE}` takes each ticket as it comes, so it allows no other trigger")
        return self

    @property
    def is_scheduled(self) -> bool:
        """It opens beats by itself."""
        return (self.has_trigger or self.rotation is not None) and QUEUE not in self.on and not self.problem

    @property
    def cadence(self) -> str:
        occasions = [
            *([cron_in_words(self.cron)] if self.cron else []),
            *(f"on {name}" for name in self.on),
            *(f"after {name}" for name in self.after),
        ]
        parts = [
            " or ".join(occasions),
            self.every and f"{'at most ' if occasions else ''}every {duration(self.every)}",
            self.when and f"when `{first_line(self.when, 60)}`",
            self.rotation is not None and "while the project is idle",
        ]
        return ", ".join(part for part in parts if part) or "on request"


def parse_skill(name: str, origin: Origin, folder: str, content: bytes) -> Routine:
    """One that cannot be read is still a routine, with a `problem`, so that it stops nothing else."""
    known = {"name": name, "origin": origin, "folder": folder}
    try:
        header, body = front_matter.split(content)
        about = {"description": " ".join(str(header.get("description", "")).split()), "body": body}
        return Routine.model_validate(_trigger_keys(header) | about | known)
    except ValueError as error:
        reason = explain(error) if isinstance(error, ValidationError) else error
        return Routine.model_validate(known | {"problem": f"{folder}/SKILL.md: {reason}"})


def inline_routine(agent: Agent) -> Routine:
    known = {"name": agent.name, "origin": "inline", "body": agent.prompt or ""}
    keys = {key: getattr(agent, key) for key in Triggers.model_fields}
    # As bare numbers, those under a minute would be taken for a forgotten unit.
    keys |= {key: duration(keys[key]) for key in ("every", "poll") if keys[key]}
    try:
        return Routine.model_validate(known | keys | {"description": first_line(agent.prompt or "")})
    except ValidationError as error:
        return Routine.model_validate(known | {"problem": f"agents.{agent.name}: {explain(error)}"})


def _trigger_keys(header: dict[str, Any]) -> dict[str, Any]:
    if isinstance(header.get("schedule"), str):
        raise ValueError("schedule: write `cron:` or `every:` instead")
    keys: dict[str, Any] = {}
    for table in (*(header.get(nest) for nest in _NESTS), header):
        keys |= front_matter.snake_keys(table) if isinstance(table, dict) else {}
    # Other tools have keys of their own, so only a near miss of ours is refused.
    for key in keys.keys() - _KEYS:
        if near := get_close_matches(key, [k for k in _KEYS if k[0] == key[:1]], n=1, cutoff=0.75):
            raise ValueError(f"{key}: unknown key. Did you mean `{near[0]}`?")
    return {key: keys[key] for key in _KEYS if key in keys}
