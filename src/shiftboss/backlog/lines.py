"""A text file as lines that can be edited without disturbing the others."""

import re
from collections.abc import Iterable

from shiftboss.model.text import uncoloured

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")


def is_utf8(text: str) -> bool:
    return not _NOT_TEXT.search(text)


class Lines:
    def __init__(self, text: str) -> None:
        self._mark = "\ufeff" if text.startswith("\ufeff") else ""
        self._raw: list[str] = _LINE.findall(text.removeprefix("\ufeff"))
        # What a line says. One pasted from a terminal may have colours around any part of it.
        self.bare = [uncoloured(line.rstrip("\r\n")) for line in self._raw]
        self._ending = (self._raw and _ending_of(self._raw[0])) or "\n"

    def replace(self, start: int, end: int, new: Iterable[str] = ()) -> None:
        """New lines end as the file's first one does."""
        new = list(new)
        if new and start and not _ending_of(self._raw[start - 1]):
            self._raw[start - 1] += self._ending
        self._raw[start:end] = [line + self._ending for line in new]
        self.bare[start:end] = new

    def __str__(self) -> str:
        return self._mark + "".join(self._raw)


def _ending_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
