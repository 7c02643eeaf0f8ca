"""[accounts.NAME]: one login of one provider."""

from typing import Annotated, Literal

from pydantic import Field

from shiftboss.config.fields import AbsolutePath, OneOrMore, Section, Variable
from shiftboss.model.specs import Login


class Account(Section):
    provider: Literal["claude", "codex", "scripted"]
    home: AbsolutePath | None = None
    env: dict[Variable, str] = {}
    pass_env: Annotated[list[Variable], OneOrMore] = []
    max_runs: int | None = Field(None, ge=1)
    # A CLI's default login, serving because fleet.toml declares no account.
    implied: bool = Field(False, exclude=True)

    @property
    def login(self) -> Login:
        return Login(provider=self.provider, home=self.home, env=self.env, pass_env=self.pass_env)
