"""The operator's and the repository's instructions and skills, as text for a run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from shiftboss.model.text import clip, storable

# Codex takes instructions as one argument, of which Linux allows 128 KiB.
MAX_FILE_BYTES = 20_000
MAX_SKILLS = 40
_DESCRIPTION = re.compile(r"^description:[ \t]*[>|]?[-+]?(.*(?:\n[ \t]+.*)*)", re.M)
_ONLY_BY_HAND = re.compile(r"^disable-model-invocation:\s*true", re.M)


class Guidance(NamedTuple):
    # What the CLI reads by itself, and what we hand it.
    native: list[Path]
    files: list[Path]
    skills: list[Path]

    def text(self) -> str:
        known = {_read(file) for file in self.native}
        # CLAUDE.md often imports AGENTS.md, or is a copy of it.
        new = (file for file in self.files if not any(f"@{file.name}" in text.split() for text in known))
        texts = {text: file for file in new if (text := _read(file)) and text not in known}
        parts = [f"Instructions from {file}:\n\n{text}" for text, file in texts.items()]
        if listed := [line for skill in self.skills if (line := _catalogue_line(skill))]:
            parts.append(
                "\n".join(["Skills. When one fits your task, `cat` its file and follow it.", *listed])
            )
        return "\n\n".join(parts)

    def folders_outside(self, checkout: Path) -> list[Path]:
        outside = (skill for skill in self.skills if not skill.is_relative_to(checkout))
        # A link may lead to a file among others that have nothing to do with the skill.
        return [skill.parent if skill.name == "SKILL.md" else skill for skill in outside]


def find_guidance(
    checkout: Path, personal: Sequence[Path], *, native: Sequence[Path], skill_folders: Sequence[Path]
) -> Guidance:
    """`personal` are the operator's own files. In the checkout, links that lead out of it do not count."""

    def usable(paths: Sequence[Path] | Iterator[Path]) -> list[Path]:
        pairs = ((path, path.resolve()) for path in paths if path.is_file())
        safe = (
            real for path, real in pairs if real.is_relative_to(checkout) or not path.is_relative_to(checkout)
        )
        return list(dict.fromkeys(safe))

    theirs = [checkout / name for name in ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")]
    loaded = usable(native)
    folders = (checkout / ".claude/skills", checkout / ".agents/skills", *skill_folders)
    skills = usable([skill for folder in folders for skill in sorted(folder.glob("*/SKILL.md"))])
    # Ours tell an outside agent how to drive the fleet, which a run may not do.
    skills = [skill for skill in skills if not skill.parent.name.startswith("shiftboss")]
    return Guidance(
        loaded, [file for file in usable([*personal, *theirs]) if file not in loaded], skills[:MAX_SKILLS]
    )


def _read(file: Path) -> str:
    with file.open("rb") as opened:
        start = opened.read(MAX_FILE_BYTES + 1)
    text = storable(start[:MAX_FILE_BYTES].decode("utf-8-sig", "replace")).replace("\r\n", "\n").strip()
    return text + ("\n[The rest is cut.]" if len(start) > MAX_FILE_BYTES else "")


def _catalogue_line(skill: Path) -> str | None:
    front = _read(skill).partition("\n---")[0]
    if _ONLY_BY_HAND.search(front):
        return None
    described = _DESCRIPTION.search(front)
    description = " ".join(described[1].split()).strip("\"'") if described else ""
    return f"- {skill}: {clip(description, 300)}"
