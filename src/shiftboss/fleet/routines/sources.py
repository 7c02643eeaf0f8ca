"""Sources: plain code, named in a routine's `on`, that says whether there is work and what it is."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.store.database import Row


class Item(NamedTuple):
    """The work of one beat. A routine never has two open beats for one key."""

    key: str = ""
    title: str = ""
    evidence: str = ""
    data: Mapping[str, Any] = MappingProxyType({})


class Look(NamedTuple):
    items: Sequence[Item] = ()
    # Stored if a beat opens, and handed to the next look, which can then tell whether its input changed.
    mark: str | None = None
    # Why there are no items.
    reason: str = "There is nothing to do"


class Source(Protocol):
    name: str

    def fingerprint(self, fleet: Fleet, project: Project) -> object:
        """Changes when another look may find something else. It starts no process."""

    def look(self, fleet: Fleet, project: Project, routine: str, mark: str | None) -> Look:
        """May be slow."""

    def prepare(self, fleet: Fleet, thread: Row) -> None:
        """Before each run: take a claim or a lock, or raise `Withdrawn`."""

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        """After the beat has ended. Called again after a crash."""


SOURCES: dict[str, Source] = {}


def register_source(source: Source) -> None:
    SOURCES[source.name] = source
