"""The ways in which people name an issue or a pull request."""

import re
from typing import NamedTuple

from shiftboss.model.errors import InvalidInput

_NUMBER = r"(?P<number>[1-9][0-9]{0,8})"
_NAME = r"(?P<repository>[\w.-]+/[\w.-]+)"
_SHORT = re.compile(rf"(?:{_NAME}?#)?{_NUMBER}")
_URL = re.compile(
    rf"https?://(?:www\.)?(?P<host>[^/:]+)(?::\d+)?/{_NAME}/(?:issues|pull)/{_NUMBER}(?:[/?#]\S*)?"
)
_CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(\S+)", re.IGNORECASE)


class Reference(NamedTuple):
    number: int
    repository: str | None = None
    host: str | None = None

    def is_in(self, host: str, repository: str) -> bool:
        return (self.host or host).lower() == host and (
            self.repository or repository
        ).lower() == repository.lower()


def closed_by(text: str) -> list[Reference]:
    """The issues that GitHub closes when a pull request or a commit with this text is merged."""
    words = (re.sub(r"^gh-", "#", word, flags=re.IGNORECASE) for word in _CLOSING.findall(text))
    found = (_SHORT.match(word) if "#" in word.partition(":")[0] else _URL.match(word) for word in words)
    return [parse_reference(match[0]) for match in found if match]


def parse_reference(text: str | int) -> Reference:
    text = str(text).strip()
    if not (match := _SHORT.fullmatch(text) or _URL.fullmatch(text)):
        raise InvalidInput(f"{text[:80]!r} is not the number of an issue or pull request, such as 12.")
    return Reference(int(match["number"]), match["repository"], match.groupdict().get("host"))
