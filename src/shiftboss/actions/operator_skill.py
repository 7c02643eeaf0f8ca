"""Install the operator skill."""

from typing import Literal

from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.insight.operator_skill import TARGETS, State, Target, folder_of, install
from shiftboss.model.values import Value


class SkillRequest(Value):
    target: Literal["claude", "codex", "all"]
    force: bool = False


class InstalledSkill(Value):
    target: Target
    path: str
    was: State


class InstalledSkills(Value):
    skills: list[InstalledSkill]


@action("skill.install", callers=[OPERATOR], writes=True)
def install_skill(fleet: Fleet, caller: Caller, params: SkillRequest) -> InstalledSkills:
    """Install the skill with which your own Claude Code or Codex uses the safe actions."""
    before = install(TARGETS if params.target == "all" else (params.target,), force=params.force)
    return InstalledSkills(
        skills=[
            InstalledSkill(target=name, path=str(folder_of(name)), was=state)
            for name, state in before.items()
        ]
    )
