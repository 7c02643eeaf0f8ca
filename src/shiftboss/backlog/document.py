"""The shape that tickets and plans share: `Name: value` lines, a title, and a body."""

import re
from typing import NamedTuple

from shiftboss.backlog.lines import Lines

_FIELD = re.compile(r"\s*(?:[-*+]\s+)?[*_]{0,2}([^\W\d_][\w -]{0,30}?)[*_]{0,2}\s*[:：][*_]{0,2}\s*(.*)")
_TITLE = re.compile(r" {0,3}#(?!#)\s*(\S.*)")
_SECTION_OR_CODE = re.compile(r"\s*(##|```|~~~)")
_RULE = re.compile(r"\s*(-{3,}|={3,})\s*")
_SYNONYMS = {"depends on": "after", "depends-on": "after", "blocked by": "after", "blocked-by": "after"}
# Only these count below the title, or in a file without one, where "Bug: it crashes" is prose.
_KNOWN = frozenset(
    {
        "priority",
        "topics",
        "github",
        "after",
        "waiting",
        "base",
        "onto",
        "delivered",
        "declined",
        "issue",
        "pr",
    }
    | {"effort", "uncertainty", "outdated"}
)


class Field(NamedTuple):
    value: str
    line: int


class Document:
    def __init__(self, text: str) -> None:
        self.lines = Lines(text)
        self._locate()

    @property
    def title(self) -> str:
        line = self.lines.bare[self._title] if self._title is not None else ""
        return " ".join(re.sub(r"\s#+$", "", line.strip().lstrip("#")).split())

    @property
    def body(self) -> str:
        return "\n".join(self.lines.bare[self._body :]).strip("\n").rstrip()

    @property
    def preamble(self) -> str:
        """The lines above the title that are neither fields nor rules."""
        taken = {field.line for field in self.fields.values()}
        above = enumerate(self.lines.bare[: self._title or 0])
        return "\n".join(line for n, line in above if n not in taken and not _RULE.fullmatch(line)).strip()

    def get(self, name: str) -> str | None:
        field = self.fields.get(name.lower())
        return (field and field.value) or None

    def score(self, name: str) -> int | None:
        """A whole number from 0 to 10, which "7/10" and "7 (soon)" are too."""
        number = re.match(r"[\"'*_]*(\d{1,2})(?:[.,]0+)?(?![.,]?\d)", self.get(name) or "")
        return int(number[1]) if number and int(number[1]) <= 10 else None

    def items(self, name: str) -> list[str]:
        """A list, with or without its brackets. Of a Markdown link, the target."""
        text = re.sub(r"\[[^\[\]]*\]\(([^()]*)\)", r"\1", self.get(name) or "")
        return [item for part in re.split("[,;]", text) if (item := part.strip(" \t[]\"'`"))]

    def set(self, name: str, value: object) -> None:
        """None removes the line."""
        value = " ".join(str(value).split()) if value is not None else ""
        new = [f"{name}: {value}"] if value else []
        # A second line of the same name would take the first one's place.
        while not new and name.lower() in self.fields:
            for number in reversed(self._lines_of[name.lower()]):
                self.lines.replace(number, number + 1)
            self._locate()
        if old := self.fields.get(name.lower()):
            if old.value != value:
                self.lines.replace(old.line, old.line + 1, new)
        elif new:
            at = max((field.line + 1 for field in self.fields.values()), default=0)
            self.lines.replace(at, at, new if at else [*new, ""])
        self._locate()

    def retitle(self, title: str) -> None:
        at = self._body if self._title is None else self._title
        self.lines.replace(at, at + (self._title is not None), [f"# {title}"])
        self._locate()

    def rewrite(self, body: str) -> None:
        """Under a heading, so that none of its lines can be taken for a field."""
        heading = [] if body.startswith("##") else ["## TLDR", ""]
        new = ["", *heading, *Lines(body).bare] if body else []
        self.lines.replace(self._body, len(self.lines.bare), new)
        self._locate()

    def __str__(self) -> str:
        return str(self.lines)

    def _locate(self) -> None:
        lines = self.lines.bare
        head = next((n for n, line in enumerate(lines) if _SECTION_OR_CODE.match(line)), len(lines))
        self._title = next((n for n in range(head) if _TITLE.match(lines[n])), None)
        self.fields: dict[str, Field] = {}
        self._lines_of: dict[str, list[int]] = {}
        self._body = 0
        for number, line in enumerate(lines):
            above = self._title is not None and number < self._title
            field = _FIELD.match(line)
            name = field and _SYNONYMS.get(field[1].lower(), field[1].lower())
            if field and name and (above or name in _KNOWN):
                self.fields.setdefault(name, Field(field[2].strip(), number))
                self._lines_of.setdefault(name, []).append(number)
            elif not line.strip():
                continue
            elif above or number == self._title or _RULE.fullmatch(line):
                pass
            elif self._title is None:
                self._title = number
            else:
                break
            self._body = number + 1
