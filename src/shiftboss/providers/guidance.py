"""The operator's and the repository's instructions and skills, as text for a run."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from shiftboss.model.text import clip, storable

# Codex takes instructions as one argument, of which Linux allows 128 KiB.
MAX_FILE_BYTES = 20_000
MAX_TOTAL_BYTES = 70_000
MAX_SKILLS = 40
_MAX_IMPORTS = 20
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s\0]){1,200}\.md)\b")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.S)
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
        sizes = list(accumulate(len(part.encode()) for part in parts))
        parts = [part for part, size in zip(parts, sizes, strict=True) if size <= MAX_TOTAL_BYTES]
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
    handed = [file for file in usable([*personal, *theirs]) if file not in loaded]
    imported = [file for file in _with_imports(handed, checkout) if file not in loaded]
    return Guidance(loaded, imported, skills[:MAX_SKILLS])


def _with_imports(files: list[Path], checkout: Path) -> list[Path]:
    """Follow `@other.md`. An agent writes the checkout's files, so their imports must stay inside it."""
    found = list(files)
    for file in found:
        for name in _IMPORT.findall(_CODE.sub("", _read(file))):
            target = Path(os.path.realpath(file.parent / os.path.expanduser(name.replace("\\ ", " "))))
            allowed = target.is_relative_to(checkout) or not file.is_relative_to(checkout)
            readable = os.path.isfile(target) and os.access(target, os.R_OK)
            if allowed and readable and target not in found and len(found) < len(files) + _MAX_IMPORTS:
                found.append(target)
    return found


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
