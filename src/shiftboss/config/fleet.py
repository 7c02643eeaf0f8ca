"""The whole of fleet.toml."""

from functools import cached_property
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator, model_validator

from shiftboss.config.account import Account
from shiftboss.config.agent import Agent
from shiftboss.config.always_on import AlwaysOn
from shiftboss.config.cluster import Cluster
from shiftboss.config.dashboard import Dashboard
from shiftboss.config.fields import Name
from shiftboss.config.forge import Forge
from shiftboss.config.project import Project
from shiftboss.config.quota import Quota
from shiftboss.config.scheduling import Scheduling
from shiftboss.config.team import Team


class Config(Scheduling, AlwaysOn, Quota, Dashboard, Team, Forge):
    timezone: str | None = None
    database: str | None = None
    max_runs: int = Field(8, ge=1)
    max_jobs: int = Field(2, ge=1)
    cluster: Cluster = Field(default_factory=Cluster)
    accounts: dict[Name, Account] = {}
    projects: dict[Name, Project] = {}
    agents: dict[Name, Agent] = {}

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'{name!r} is not a time zone such as "Europe/Berlin"') from None
        return name

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.accounts:
            self.accounts = {
                "claude": Account(provider="claude", implied=True),
                "codex": Account(provider="codex", implied=True),
            }
        staffed = {agent.project for agent in self.agents.values()}
        for project in self.projects:
            if project not in staffed:
                self.agents.setdefault(f"{project[:56]}-worker", Agent(project=project))
        for sections in (self.accounts, self.projects, self.agents):
            for name, section in sections.items():
                section.name = name
        for agent in self.agents.values():
            self._check_references(agent)
        return self

    def _check_references(self, agent: Agent) -> None:
        if agent.project and agent.project not in self.projects:
            raise ValueError(f"agents.{agent.name}.project: there is no [projects.{agent.project}]")
        for account in agent.accounts:
            if account not in self.accounts:
                raise ValueError(f"agents.{agent.name}.accounts: there is no [accounts.{account}]")

    @cached_property
    def zone(self) -> ZoneInfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        import tzlocal

        return tzlocal.get_localzone()

    def accounts_of(self, agent: Agent) -> list[Account]:
        return [self.accounts[name] for name in agent.accounts or self.accounts]
