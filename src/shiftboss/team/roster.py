"""Changes to fleet.toml as data: planned, shown as a diff, and applied only over the values that were seen."""

import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from shiftboss.config.file import parse
from shiftboss.config.fleet import Config
from shiftboss.delivery.performing import Obsolete
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput
from shiftboss.model.values import Value
from shiftboss.store.database import Row, Tx
from shiftboss.team.diffs import unified_diff
from shiftboss.team.proposing import tell_proposer

CLASS = "roster"
MAX_CHANGES = 50
# Logins, the database, notification addresses and the dashboard's access are the operator's alone.
_SECTIONS = ("agents", "projects", "sensors")
_KEYS = ("max_runs", "max_jobs", "timezone", "daily_dollars", "daily_tokens", "daily_runs")


class Change(Value):
    key: str
    # None is a key that is not there.
    before: Any
    after: Any


def plan(fleet: Fleet, wanted: Mapping[str, Any]) -> tuple[list[Change], str]:
    """The changes and their diff. Refused unless the result is a valid configuration."""
    if len(wanted) > MAX_CHANGES:
        raise InvalidInput(f"A proposal has at most {MAX_CHANGES} changes.")
    text = fleet.config_file.text()
    changes = differences(parse(text), tomllib.loads(text), wanted)
    return changes, unified_diff("fleet.toml", text, rewritten(text, changes))


def differences(config: Config, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[Change]:
    """`stored` is the file's TOML, and `config` what it means."""
    spelled_out = dict[str, Any]()
    for key, value in wanted.items():
        section, name, *rest = *key.split("."), ""
        if not ((section in _SECTIONS and name) or key in _KEYS) or "" in key.split("."):
            allowed = ", ".join((*(f"{each}.NAME.KEY" for each in _SECTIONS), *_KEYS))
            raise InvalidInput(f"{key[:80]!r} cannot be proposed. These can: {allowed}.")
        # A worker that fleet.toml only implies would otherwise lose its project.
        if section == "agents" and any(rest) and (agent := config.agents.get(name)) and agent.implied:
            spelled_out = {
                f"agents.{name}.role": agent.role,
                f"agents.{name}.project": agent.project,
            } | spelled_out
        spelled_out[key] = value
    if inner := next((k for k in spelled_out for outer in spelled_out if k.startswith(f"{outer}.")), None):
        raise InvalidInput(f"{inner} lies inside another key that is being set.")
    every = (Change(key=key, before=_value(stored, key), after=after) for key, after in spelled_out.items())
    if not (changes := [change for change in every if change.before != change.after]):
        raise InvalidInput("fleet.toml says that already.")
    return changes


def rewritten(text: str, changes: Sequence[Change]) -> str:
    """Refused unless the result is a valid configuration."""
    import tomlkit

    _write(document := tomlkit.parse(text), changes)
    parse(after := tomlkit.dumps(document))
    return after


def require_unchanged(text: str, changes: Sequence[Change]) -> None:
    """Other keys may have changed since. One that has its new value already is fine too."""
    stored = tomllib.loads(text)
    for change in changes:
        if _value(stored, change.key) not in (change.before, change.after):
            raise InvalidInput(f"{change.key} in fleet.toml has changed meanwhile.", category="conflict")


def apply(fleet: Fleet, changes: Sequence[Change]) -> None:
    with fleet.config_file.edit() as document:
        require_unchanged(document.as_string(), changes)
        _write(document, changes)


def in_force(text: str, changes: Sequence[Change]) -> bool:
    stored = tomllib.loads(text)
    return all(_value(stored, change.key) == change.after for change in changes)


def changes_of(stored: Sequence[Mapping[str, Any]]) -> list[Change]:
    return [Change.model_validate(change) for change in stored]


class RosterChange:
    class_name = CLASS

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        return f"Change {', '.join(c['key'] for c in proposal.payload['changes'])} in {fleet.home.config}"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        changes = changes_of(proposal.payload["changes"])
        # A file that is broken just now is waited for.
        parse(fleet.config_file.text())
        try:
            apply(fleet, changes)
        except InvalidInput as error:
            raise Obsolete(str(error)) from None
        return {"keys": [change.key for change in changes]}

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        tell_proposer(tx, proposal, "fleet.toml is changed.")


def refuse_stale_roster(fleet: Fleet, tx: Tx, gate: Row, decision: str) -> None:
    if gate.class_name != CLASS or decision != "approved":
        return
    changes, text = changes_of(gate.payload["changes"]), fleet.config_file.text()
    try:
        parse(text)
        require_unchanged(text, changes)
        rewritten(text, changes)
    except InvalidInput as error:
        message = f"g{gate.id} no longer fits: {str(error).rstrip('.')}. Revise or reject it."
        raise InvalidInput(message, category="conflict") from None


def _value(stored: Any, key: str) -> Any:
    for part in key.split("."):
        stored = stored.get(part) if isinstance(stored, dict) else None
    return stored


def _write(document: Any, changes: Sequence[Change]) -> None:
    import tomlkit

    stored = document.unwrap()
    for change in changes:
        *tables, last = change.key.split(".")
        if _value(stored, change.key) == change.after:
            continue
        holder = document
        try:
            for depth, name in enumerate(tables):
                if name not in holder:
                    holder[name] = {} if depth else tomlkit.table(is_super_table=True)
                holder = holder[name]
            if change.after is None:
                del holder[last]
            else:
                holder[last] = change.after
        except (TypeError, ValueError):
            raise InvalidInput(f"{change.key} cannot be given that value in TOML.") from None
