"""A git patch as files, hunks and numbered lines."""

import codecs
import re
from dataclasses import dataclass, field
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_KINDS = {"120000": "symbolic link", "160000": "submodule", "100755": "executable"}


class Line(NamedTuple):
    # "+", "-", " ", or "\\" for git's remark about a missing newline.
    sign: str
    old: int | None
    new: int | None
    text: str


class Hunk(NamedTuple):
    heading: str
    lines: list[Line]


@dataclass
class FilePatch:
    path: str
    status: str = "modified"
    renamed_from: str | None = None
    old_mode: str | None = None
    new_mode: str | None = None
    is_binary: bool = False
    # The patch ended before this file did.
    is_cut: bool = False
    added: int = 0
    removed: int = 0
    hunks: list[Hunk] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(len(hunk.lines) for hunk in self.hunks)

    @property
    def oddities(self) -> list[str]:
        """What the lines alone would not tell a reader."""
        found = ["binary"] if self.is_binary else []
        if kind := _KINDS.get(self.new_mode or self.old_mode or ""):
            found.append(kind)
        if self.old_mode and self.new_mode and self.old_mode != self.new_mode:
            found.append(f"mode {self.old_mode[-3:]} → {self.new_mode[-3:]}")
        return found


def parse_patch(patch: str) -> list[FilePatch]:
    """A file that changed its type comes twice, as git writes it: deleted, then added."""
    files: list[FilePatch] = []
    old = new = 0
    for text in patch.removesuffix("\n").split("\n") if patch else ():
        if text.startswith("diff --git "):
            files.append(FilePatch(_path_in_heading(text.removeprefix("diff --git "))))
            continue
        if not files:
            files.append(FilePatch(""))
        file = files[-1]
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            file.hunks.append(Hunk(text, []))
        elif not file.hunks:
            _read_header(file, text)
        else:
            sign = text[:1] or " "
            in_old, in_new = sign in " -", sign in " +"
            file.hunks[-1].lines.append(
                Line(sign, old if in_old else None, new if in_new else None, text[1:])
            )
            old, new = old + in_old, new + in_new
            file.added += sign == "+"
            file.removed += sign == "-"
    return files


def _read_header(file: FilePatch, text: str) -> None:
    match text.split(" "):
        case ["new", "file", "mode", mode]:
            file.status, file.new_mode = "added", mode
        case ["deleted", "file", "mode", mode]:
            file.status, file.old_mode = "deleted", mode
        case ["old", "mode", mode]:
            file.old_mode = mode
        case ["new", "mode", mode]:
            file.new_mode = mode
        case ["index", _, mode]:
            file.old_mode = file.new_mode = mode
        case ["rename", "from", *name]:
            file.status, file.renamed_from = "renamed", _unquoted(" ".join(name))
        case ["rename", "to", *name]:
            file.path = _unquoted(" ".join(name))
        case ["Binary", "files", *_]:
            file.is_binary = True
        case ["+++", *name] if not file.path:
            file.path = " ".join(name)


def _path_in_heading(both: str) -> str:
    """`a/X b/X`. After a rename the halves differ, and a later header has the name."""
    if quoted := re.fullmatch(rf"{_QUOTED} ({_QUOTED})", both):
        return _unquoted(quoted[1])[2:]
    return both[len(both) // 2 + 3 :]


def _unquoted(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
