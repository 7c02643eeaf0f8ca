"""The keys of [projects.NAME] that say how its code is built, tested and confined."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from shiftboss.config.fields import AbsolutePath, Duration, Name, OneOrMore, Table, Variable
from shiftboss.model.clock import MINUTE


def _domain(text: str) -> str:
    if not re.fullmatch(r"(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*", text.lower()):
        raise ValueError(f'{text!r} is not a domain such as "pypi.org" or "*.example.com"')
    return text.lower()


def _in_repository(text: str) -> str:
    path = Path(text)
    if path.is_absolute() or text.startswith("~") or not path.parts or {"..", ".git"} & set(path.parts):
        raise ValueError(f'{text!r} must be a path inside the repository, such as ".env"')
    if any(character in text for character in "*?\n\0"):
        raise ValueError(f"{text!r} must name one file or folder, without wildcards")
    return path.as_posix()


def _anywhere(text: str) -> str:
    # Not resolved: tools look for ~/.npmrc there, even if it is a link.
    path = Path(text).expanduser()
    return str(path) if path.is_absolute() else _in_repository(text)


class ServiceTable(Table):
    start: str | None = None
    ready: str | None = None
    stop: str | None = None
    port: int | None = Field(None, ge=1, le=65535)
    env: dict[Variable, str] = {}
    timeout: Duration = 2 * MINUTE

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if not self.start and not self.port:
            raise ValueError("give the `start` command, or the `port` of a server that is always running")
        return self


class Environment(Table):
    setup: str | None = None
    check: str | None = None
    setup_timeout: Duration = 20 * MINUTE
    check_timeout: Duration = 30 * MINUTE
    check_network: bool = False
    hooks: bool = True
    env: dict[Variable, str] = {}
    copies: Annotated[list[Annotated[str, AfterValidator(_in_repository)]], OneOrMore] = Field(
        [], alias="copy"
    )
    domains: Annotated[list[Annotated[str, AfterValidator(_domain)]], OneOrMore] = []
    readable: Annotated[list[AbsolutePath], OneOrMore] = []
    writable: Annotated[list[AbsolutePath], OneOrMore] = []
    setup_env: Annotated[list[Variable], OneOrMore] = []
    setup_files: Annotated[list[Annotated[str, AfterValidator(_anywhere)]], OneOrMore] = []
    services: dict[Name, ServiceTable] = {}
    mcp_servers: Annotated[list[Name], OneOrMore] = []

    @model_validator(mode="after")
    def _secrets_stay_with_setup(self) -> Self:
        if both := set(self.copies) & set(self.setup_files) or set(self.env) & set(self.setup_env):
            raise ValueError(f"{min(both)} cannot be both for set-up alone and for every run")
        return self
