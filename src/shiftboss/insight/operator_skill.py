"""The skill that teaches the operator's own Claude Code or Codex to use the safe actions."""

import hashlib
import os
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Literal

from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput
from shiftboss.model.files import write_atomically
from shiftboss.model.findings import Finding

Target = Literal["claude", "codex"]
State = Literal["missing", "current", "stale", "modified"]
TARGETS: tuple[Target, ...] = ("claude", "codex")

# Claude Code takes this from the front matter, and Codex from a file of its own.
_CODEX_POLICY = ("agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
_SEALED = re.compile(r"(.*)\n<!-- shiftboss ([0-9a-f]{16}) -->\s*", re.DOTALL)
_STATES = {
    "missing": "only an outside agent needs it",
    "stale": "from another version of Shiftboss",
    "modified": "changed since it was installed",
}


def folder_of(target: Target) -> Path:
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    return (claude if target == "claude" else Path.home() / ".agents") / "skills/shiftboss"


def sealed(text: str) -> str:
    """The digest tells an older version's text from the operator's own edits."""
    return f"{text}\n<!-- shiftboss {hashlib.sha256(text.encode()).hexdigest()[:16]} -->\n"


def state_of(target: Target) -> State:
    wanted = _contents(target)
    stored = {name: _read(folder_of(target) / name) for name in wanted}
    if (skill := stored.pop("SKILL.md")) is None:
        return "missing"
    seal = _SEALED.fullmatch(skill)
    untouched = seal and sealed(seal[1]).strip() == skill.strip()
    if not untouched or any(text != wanted[name] for name, text in stored.items()):
        return "modified"
    return "current" if skill.strip() == wanted["SKILL.md"].strip() else "stale"


def install(targets: tuple[Target, ...], *, force: bool) -> dict[Target, State]:
    """Returns the state that each was in before."""
    before = {target: state_of(target) for target in targets}
    if not force and (edited := [str(folder_of(t)) for t, state in before.items() if state == "modified"]):
        raise InvalidInput(f"{' and '.join(edited)} has changes of yours. To overwrite them, add --force.")
    for target in (target for target, state in before.items() if state != "current"):
        # The policy first, so that the skill is never there without it.
        for name, text in reversed(_contents(target).items()):
            write_atomically(folder_of(target) / name, text)
    return before


def examine_skills(fleet: Fleet) -> Iterator[Finding]:
    for target in TARGETS:
        name, state = f"operator skill for {target}", state_of(target)
        if state == "current":
            yield Finding.of(name, "current")
        else:
            fix = f"shiftboss skill install {target}{' --force' if state == 'modified' else ''}"
            yield Finding(name=name, status="note", detail=f"{state}: {_STATES[state]}", fix=fix)


def _contents(target: Target) -> dict[str, str]:
    text = (files("shiftboss") / "prompts/operator/SKILL.md").read_text(encoding="utf-8")
    return {"SKILL.md": sealed(text)} | (dict([_CODEX_POLICY]) if target == "codex" else {})


def _read(file: Path) -> str | None:
    return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else None
