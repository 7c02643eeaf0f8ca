"""What a page is. Every module in `web/pages/` is loaded, and registers its pages with `@page`."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

from starlette.responses import Response

from shiftboss.actions.registry import Caller, all_actions
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import Forbidden
from shiftboss.web.api import perform

Data: TypeAlias = dict[str, Any]
OPERATOR = Caller("operator", "dashboard")


@dataclass
class Visit:
    """One request for a page. A page learns about the fleet through actions that only read."""

    _fleet: Fleet
    query: Mapping[str, str]
    browser: int
    # The page is open already, and is being brought up to date.
    is_refresh: bool
    _answers: dict[str, Data] = field(default_factory=dict)

    def call(self, action: str, /, **params: Any) -> Data:
        """The action's result as JSON. Parameters that are None or empty are left to their defaults."""
        if action in all_actions() and all_actions()[action].writes:
            raise Forbidden(f"Showing a page may not call {action}, which writes.")
        given = {name: value for name, value in params.items() if value is not None and value != ""}
        if (key := f"{action} {given}") not in self._answers:
            self._answers[key] = perform(self._fleet, OPERATOR, action, given)
        return self._answers[key]

    @property
    def now(self) -> float:
        return self._fleet.clock()


class View:
    """A template under `web/templates/`, and its variables."""

    def __init__(self, template: str, /, **variables: Any) -> None:
        self.template, self.variables = template, variables


class Nav(NamedTuple):
    """An entry in the sidebar and the command menu."""

    label: str
    icon: str
    # Each hundred is one section of the sidebar.
    order: int
    # Pressed after `g`.
    key: str | None = None


class Page(NamedTuple):
    path: str
    show: Callable[..., View | Response]
    nav: Nav | None


Show = TypeVar("Show", bound=Callable[..., View | Response])
_pages: list[Page] = []


def page(path: str, nav: Nav | None = None) -> Callable[[Show], Show]:
    """Register `show(visit, **path_parameters)`. A `Refusal` that it raises becomes an error page."""

    def register(show: Show) -> Show:
        _pages.append(Page(path, show, nav))
        return show

    return register


@cache
def all_pages() -> Sequence[Page]:
    package = importlib.import_module("shiftboss.web.pages")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _pages
