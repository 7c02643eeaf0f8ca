"""Move in from another fleet manager."""

from pathlib import Path
from typing import Any

from shiftboss.actions.agents import AgentView, view_of
from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.config.fields import AbsolutePath
from shiftboss.config.file import section
from shiftboss.config.roles import role_names
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.routines.catalog import duties_under
from shiftboss.fleet.routines.importing import convert
from shiftboss.fleet.routines.roster import revise
from shiftboss.model.values import Text, Value


class Roster(Value):
    # The content of a routines.toml.
    text: Text
    # Where its relative paths start.
    folder: AbsolutePath
    preview: bool = False


class LeftBehind(Value):
    where: str
    reason: str


class Imported(Value):
    agents: list[AgentView]
    projects: list[str]
    sensors: list[str]
    left_behind: list[LeftBehind]
    diff: str
    written: bool


@action("roster.import", callers=[OPERATOR], writes=True)
def import_roster(fleet: Fleet, caller: Caller, params: Roster) -> Imported:
    """Add the agents and sensors of a custode routines.toml to fleet.toml, and name what has no place here."""
    converted = convert(params.text, Path(params.folder), fleet.config, role_names(fleet.home), fleet.clock())
    added = converted.sections

    def change(document: Any) -> None:
        for group, tables in added.items():
            for name, table in tables.items():
                section(document, group, name).update(table)

    config, diff = revise(fleet, change, write=not params.preview)
    if diff and not params.preview:
        with fleet.store.write() as tx:
            tx.record("roster.imported", "Imported a roster", agents=list(added["agents"]))
    paired = duties_under(fleet, config)
    return Imported(
        agents=[view_of(fleet, config, config.agents[name], paired) for name in added["agents"]],
        projects=list(added["projects"]),
        sensors=list(added["sensors"]),
        left_behind=[LeftBehind(where=where, reason=reason) for where, reason in converted.left_behind],
        diff=diff,
        written=bool(diff) and not params.preview,
    )
