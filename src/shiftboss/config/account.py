"""[accounts.NAME]: one login of one provider."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from shiftboss.config.fields import AbsolutePath, Duration, Name, OneOrMore, Section, Variable
from shiftboss.config.quota import PingMethod, Reserve
from shiftboss.config.rails import DailyRails
from shiftboss.model.runs import Billing
from shiftboss.model.specs import Login


def _or_none(value: object, as_duration: ValidatorFunctionWrapHandler) -> object:
    return 0 if value in (0, "0", "0s", "off") else as_duration(value)


class Account(Section, DailyRails):
    provider: Literal["claude", "codex", "scripted"]
    home: AbsolutePath | None = None
    env: dict[Variable, str] = {}
    pass_env: Annotated[list[Variable], OneOrMore] = []
    # The machine of [cluster.machines] that has this login. By default, this one.
    machine: Name | None = None
    max_runs: int | None = Field(None, ge=1)
    start_spacing: Annotated[Duration, WrapValidator(_or_none)] = 20
    # By default "api" if the account is handed an API key, and otherwise "subscription".
    billing: Billing | None = None
    pacing: bool = True
    overage: bool = False
    pings: bool = True
    # These two take the place of those in [schedule].
    reserve: Reserve | None = None
    ping_method: PingMethod | None = None
    ping_model: str | None = None
    cloud_routine: bool = False
    cloud_environment: str | None = None
    # A CLI's default login, serving because fleet.toml declares no account.
    implied: bool = Field(False, exclude=True)

    @model_validator(mode="after")
    def _only_claude_has_routines(self) -> Self:
        if self.cloud_routine and self.provider == "codex":
            raise ValueError("cloud_routine is for Claude accounts only")
        return self

    @property
    def login(self) -> Login:
        return Login(provider=self.provider, home=self.home, env=self.env, pass_env=self.pass_env)
