"""Questions that an account's own CLI answers without a model. They run on the machine that has the login."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, TypeVar

from shiftboss.model.specs import Login

Probe = TypeVar("Probe", bound=Callable[[Login], Any])

_probes: dict[str, Callable[[Login], Any]] = {}


def probe(function: Probe) -> Probe:
    """Let a worker run it by name. Its return annotation says how the answer travels."""
    _probes[function.__name__] = function
    return function


def probe_named(name: str) -> Callable[[Login], Any]:
    package = importlib.import_module("shiftboss.providers")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _probes[name]
