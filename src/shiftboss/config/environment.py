"""The keys of [projects.NAME] that say how its code is built, tested and confined."""

import re
from typing import Annotated

from pydantic import AfterValidator

from shiftboss.config.fields import AbsolutePath, Duration, OneOrMore, Table, Variable
from shiftboss.model.clock import MINUTE


def _domain(text: str) -> str:
    if not re.fullmatch(r"(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*", text.lower()):
        raise ValueError(f'{text!r} is not a domain such as "pypi.org" or "*.example.com"')
    return text.lower()


class Environment(Table):
    setup: str | None = None
    check: str | None = None
    setup_timeout: Duration = 20 * MINUTE
    check_timeout: Duration = 30 * MINUTE
    check_network: bool = False
    env: dict[Variable, str] = {}
    domains: Annotated[list[Annotated[str, AfterValidator(_domain)]], OneOrMore] = []
    readable: Annotated[list[AbsolutePath], OneOrMore] = []
    writable: Annotated[list[AbsolutePath], OneOrMore] = []
