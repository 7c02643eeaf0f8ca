"""The whole of fleet.toml."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, ValidationInfo, field_validator, model_validator

from shiftboss.config.account import Account
from shiftboss.config.agent import Agent
from shiftboss.config.always_on import AlwaysOn
from shiftboss.config.cluster import Cluster
from shiftboss.config.dashboard import Dashboard
from shiftboss.config.disk import Disk
from shiftboss.config.fields import Name
from shiftboss.config.forge import Forge
from shiftboss.config.project import Project
from shiftboss.config.quota import Quota
from shiftboss.config.rails import DAILY_RAILS
from shiftboss.config.roles import Role, load_role
from shiftboss.config.scheduling import Scheduling
from shiftboss.config.team import Team
from shiftboss.config.triggers import QUEUE
from shiftboss.model.home import Home

# Providers that report no dollars, and take no cap on a run's dollars or turns.
UNMETERED = frozenset({"codex"})
# A note names its sender, and a signal its subject. These names mean someone else there.
RESERVED_NAMES = frozenset({"operator", "daemon", "outside", "fleet"})
# Upper layers add what only they can check, such as a sensor's options. Each raises ValueError.
CHECKS: list[Callable[["Config"], None]] = []


class Config(Scheduling, Disk, AlwaysOn, Quota, Dashboard, Team, Forge):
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
    def _complete(self, info: ValidationInfo) -> Self:
        if not self.accounts:
            self.accounts = {
                "claude": Account(provider="claude", implied=True),
                "codex": Account(provider="codex", implied=True),
            }
        for name in self.agents:
            if name.lower() in RESERVED_NAMES:
                whose = "yours" if name.lower() == "operator" else "Shiftboss's own"
                raise ValueError(f"agents.{name}: its messages would pass for {whose}. Choose another name")
        context = info.context or {}
        strict = context.get("strict", True)
        self._staff(context.get("home") or Home.locate(), strict=strict)
        for sections in (self.accounts, self.projects, self.agents, self.sensors):
            for name, section in sections.items():
                section.name = name
        self._check_references()
        for agent in self.agents.values():
            self._check_limits(agent)
        for check in CHECKS if strict else ():
            check(self)
        return self

    def _staff(self, home: Home, *, strict: bool) -> None:
        """Give each agent its role, and each project a worker. Unless strict, a broken role is no error."""
        roles: dict[str, Role] = {}

        def cast(name: str, agent: Agent) -> None:
            try:
                if agent.role not in roles:
                    roles[agent.role] = load_role(home, agent.role)
                agent.take_on(roles[agent.role])
            except ValueError as error:
                if strict:
                    raise ValueError(f"agents.{name}.role: {error}") from None
                agent.go_without_role(str(error))

        for name, agent in self.agents.items():
            cast(name, agent)
        staffed = {
            agent.project
            for agent in self.agents.values()
            if agent.base_role == "worker" or agent.works_queue or QUEUE in agent.on or agent.role_problem
        }
        for project in self.projects:
            if project not in staffed and (name := f"{project[:56]}-worker") not in self.agents:
                self.agents[name] = Agent(project=project, implied=True)
                cast(name, self.agents[name])

    def _check_references(self) -> None:
        def need(key: str, names: Iterable[str | None], group: str) -> None:
            for name in names:
                if name and name not in getattr(self, group):
                    raise ValueError(f"{key}: there is no [{group}.{name}]")

        for name, agent in self.agents.items():
            need(f"agents.{name}.project", [agent.project], "projects")
            need(f"agents.{name}.accounts", agent.accounts, "accounts")
        for name, sensor in self.sensors.items():
            need(f"sensors.{name}.project", [sensor.project], "projects")
            need(f"sensors.{name}.notify", sensor.notify, "agents")

    def _check_limits(self, agent: Agent) -> None:
        if agent.min_beat > agent.max_beat:
            raise ValueError(f"agents.{agent.name}.min_beat: is longer than max_beat")
        accounts = [self.accounts[name] for name in agent.accounts or self.accounts]
        unmetered = [account for account in accounts if account.provider in UNMETERED]
        # A default login that the agent does not name is simply passed over.
        chosen = [account for account in unmetered if agent.accounts or not account.implied]
        if chosen and (key := self._needs_meter(agent, has_metered=accounts != unmetered)):
            fix = "Limit daily_tokens or daily_runs" if "daily" in key else "Limit timeout instead"
            raise ValueError(
                f"{key}: the account {chosen[0].name} cannot honour it, since {chosen[0].provider} reports "
                f"no dollars and takes no cap on turns. {fix}, or give {agent.name} other accounts"
            )

    def _needs_meter(self, agent: Agent, *, has_metered: bool) -> str | None:
        """A limit in fleet.toml that would leave the agent's runs on an unmetered account unbounded."""
        written = {key for key in ("max_dollars", "max_turns", *DAILY_RAILS) if agent.wrote(key)}
        written = {key for key in written if getattr(agent, key)}
        if has_metered and written & {"daily_tokens", "daily_runs"}:
            written.discard("daily_dollars")
        if key := min(written - {"daily_tokens", "daily_runs"}, default=None):
            return f"agents.{agent.name}.{key}"
        return "daily_dollars" if self.rails.keys() == {"dollars"} else None

    @cached_property
    def zone(self) -> ZoneInfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        import tzlocal

        return tzlocal.get_localzone()

    @cached_property
    def projects_with_routines(self) -> list[Project]:
        """Those with an agent whose routines may come from their repository."""
        names = {agent.project for agent in self.agents.values() if agent.chosen}
        return [project for name, project in self.projects.items() if name in names]

    def accounts_of(self, agent: Agent) -> list[Account]:
        accounts = [self.accounts[name] for name in agent.accounts or self.accounts]
        metered = [account for account in accounts if account.provider not in UNMETERED]
        if metered != accounts and self._needs_meter(agent, has_metered=bool(metered)):
            return metered
        return accounts
