"""Agents in fleet.toml: find one, and try a change before it is written."""

import difflib
from collections.abc import Callable
from typing import Any, NamedTuple

from shiftboss.config.agent import Agent
from shiftboss.config.file import parse, section
from shiftboss.config.fleet import Config
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import UnknownTarget


class Revision(NamedTuple):
    config: Config
    diff: str


def agent_named(fleet: Fleet, name: str) -> Agent:
    if agent := fleet.config.agents.get(name):
        return agent
    known = (
        f"Agents: {', '.join(fleet.config.agents)}" if fleet.config.agents else "Add one: shiftboss agent add"
    )
    raise UnknownTarget(f"There is no agent {name[:80]!r}. {known}.")


def table_of(document: Any, agent: Agent) -> Any:
    """The agent's table in a document being edited. An implied worker is written out first."""
    table = section(document, "agents", agent.name)
    if agent.implied and "project" not in table:
        table.update({"role": agent.role, "project": agent.project})
    return table


def revise(
    fleet: Fleet,
    change: Callable[[Any], None],
    *,
    write: bool,
    check: Callable[[Config], None] = lambda config: None,
) -> Revision:
    """Apply `change` to the file as it is now. Nothing is written if the result is invalid or `check` raises."""
    import tomlkit

    def apply(document: Any) -> Revision:
        before = tomlkit.dumps(document)
        change(document)
        after = tomlkit.dumps(document)
        check(config := parse(after))
        lines = difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=1)
        return Revision(config, "\n".join(line for line in list(lines)[2:] if not line.startswith("@@")))

    if not write:
        parse(text := fleet.config_file.text())
        return apply(tomlkit.parse(text))
    with fleet.config_file.edit() as document:
        revision = apply(document)
    fleet.stirred.set()
    return revision
