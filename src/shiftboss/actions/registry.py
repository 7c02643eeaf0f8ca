"""The action registry: a name, an input and an output model, and who may call."""

import importlib
import inspect
import logging
import pkgutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import AfterValidator, ValidationError

from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import Forbidden, InvalidInput, Refusal, Unavailable, UnknownTarget
from shiftboss.model.shapes import check_shape
from shiftboss.model.text import storable
from shiftboss.model.values import Value, explain

log = logging.getLogger(__name__)

Handler = TypeVar("Handler", bound=Callable[..., Value])

# For a name, a path or a command: any text parameter that states no limit of its own.
MAX_PLAIN_TEXT = 10_000

# Who may call an action: any of these, and "role:NAME" for the runs of one role.
OPERATOR = "operator"
# An outside agent. Only what decides nothing, configures nothing and shows no secret.
OUTSIDE = "outside"
# Every run, whatever its role.
AGENT = "agent"


@dataclass(frozen=True)
class Caller:
    """Comes from authentication, never from parameters."""

    kind: Literal["operator", "outside", "agent"]
    surface: str
    agent: str | None = None
    role: str | None = None
    run_id: int | None = None
    thread_id: int | None = None
    project: str | None = None

    @property
    def name(self) -> str:
        return self.agent or self.kind


class Nothing(Value):
    pass


# Why an action cannot be used by this caller just now, or None. It changes nothing.
Unless = Callable[[Fleet, Caller], str | None]


@dataclass(frozen=True)
class Action:
    name: str
    description: str
    params: type[Value]
    result: type[Value]
    callers: frozenset[str]
    writes: bool
    handler: Callable[[Fleet, Caller, Any], Value]
    unless: Unless | None = None

    def hindrance(self, fleet: Fleet, caller: Caller) -> str | None:
        return self.unless(fleet, caller) if self.unless else None

    def permits(self, caller: Caller) -> bool:
        return caller.kind in self.callers or (caller.kind == AGENT and f"role:{caller.role}" in self.callers)


_actions: dict[str, Action] = {}


def action(
    name: str, *, callers: Collection[str], writes: bool, unless: Unless | None = None
) -> Callable[[Handler], Handler]:
    """Register `handler(fleet, caller, params) -> result`. Its docstring is the description."""

    def register(handler: Handler) -> Handler:
        hints = handler.__annotations__
        description = " ".join((inspect.getdoc(handler) or "").split())
        _actions[name] = Action(
            name, description, hints["params"], hints["return"], frozenset(callers), writes, handler, unless
        )
        return handler

    return register


@cache
def all_actions() -> Mapping[str, Action]:
    package = importlib.import_module("shiftboss.actions")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return dict(sorted(_actions.items()))


def action_named(name: str) -> Action:
    if found := all_actions().get(name):
        return found
    raise UnknownTarget(f"There is no action {name[:80]!r}.", category="unknownAction")


def invoke(fleet: Fleet, caller: Caller, name: str, params: Mapping[str, Any]) -> Value:
    """The one door. It raises a `Refusal` for whatever it cannot do."""
    found = action_named(name)
    if not found.permits(caller):
        raise Forbidden(f"{caller.name} may not call {name}.")
    try:
        check_shape(params)
        parsed = found.params.model_validate(params)
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None
    except ValueError as error:
        raise InvalidInput(f"The input cannot be used: {error}.") from None
    _require_short_names(parsed)
    _require_text(parsed.model_dump(), "")
    fleet.refresh_config()
    if reason := found.hindrance(fleet, caller):
        raise Unavailable(reason)
    return found.handler(fleet, caller, parsed)


def _require_short_names(parsed: Value) -> None:
    for name, field in type(parsed).model_fields.items():
        has_own_limit = any(
            isinstance(rule, AfterValidator) or hasattr(rule, "max_length") for rule in field.metadata
        )
        is_plain = field.annotation in (str, str | None) and not has_own_limit
        if is_plain and len(getattr(parsed, name) or "") > MAX_PLAIN_TEXT:
            raise InvalidInput(f"{field.alias}: has more than {MAX_PLAIN_TEXT:,} characters")


def _require_text(value: object, key: str) -> None:
    """No database, path or argument list can take NUL or half a surrogate pair."""
    if isinstance(value, str) and storable(value) != value:
        raise InvalidInput(f"{key}: has a NUL character, or is not valid UTF-8")
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            _require_text(name, key)
            _require_text(item, key or str(name))


def invoke_discreetly(fleet: Fleet, caller: Caller, name: str, params: Mapping[str, Any]) -> Value:
    """For agents. The text of an unforeseen error may quote anything, so it goes to the log alone."""
    try:
        return invoke(fleet, caller, name, params)
    except Refusal:
        raise
    except Exception:
        log.exception("%s failed", name)
        raise Refusal(f"{name} failed inside Shiftboss. The cause is in the daemon's log.") from None
