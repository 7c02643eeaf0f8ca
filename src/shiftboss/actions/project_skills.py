"""Put skills for the backlog's commands into a repository, for whoever else works on it with an agent."""

import os
from pathlib import Path
from typing import Literal

from shiftboss.actions.backlog import Where
from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import locate
from shiftboss.fleet.prompts import packaged
from shiftboss.model.errors import InvalidInput
from shiftboss.model.values import Value

_SKILLS = ("shiftboss-tickets", "shiftboss-queue", "shiftboss-runs")
Was = Literal["missing", "current", "different"]


class Installing(Where):
    # Also over a file that differs from ours.
    force: bool = False


class Skill(Value):
    name: str
    path: str
    was: Was


class Installed(Value):
    skills: list[Skill]


@action("backlog.install_skills", callers=[OPERATOR], writes=True)
def install(fleet: Fleet, caller: Caller, params: Installing) -> Installed:
    """Write a skill each for `ticket`, `queue` and `runs` where Codex and Claude Code look. Nothing is committed."""
    root = locate(fleet, params.project, params.cwd)[1].path
    texts = {name: f"{packaged(f'project-skills/{name}.md')}\n" for name in _SKILLS}
    files = {name: root / ".agents/skills" / name / "SKILL.md" for name in _SKILLS}
    links = {name: root / ".claude/skills" / name for name in _SKILLS}
    if outside := next(
        (p for p in (*files.values(), *links.values()) if not p.resolve().is_relative_to(root)), None
    ):
        raise InvalidInput(f"{outside} leads out of the repository. Nothing was written.")
    skills = [Skill(name=name, path=str(files[name]), was=_was(files[name], texts[name])) for name in _SKILLS]
    if not params.force and (edited := next((skill for skill in skills if skill.was == "different"), None)):
        raise InvalidInput(
            f"{edited.path} differs from ours. Nothing was written. To replace it, add --force."
        )
    for name, file in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(texts[name], encoding="utf-8")
        if not os.path.lexists(link := links[name]):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(file.parent.resolve(), link.parent.resolve()))
    return Installed(skills=skills)


def _was(file: Path, text: str) -> Was:
    if not file.exists():
        return "missing"
    return "current" if file.read_text("utf-8-sig", "replace") == text else "different"
