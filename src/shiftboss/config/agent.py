"""[agents.NAME]: who works."""

from typing import Annotated, Any

from pydantic import Field, PrivateAttr

from shiftboss.config.fields import Name, OneOrMore, Section
from shiftboss.config.roles import LEAST_PRIVILEGED, Role, RoleDefaults, ground_rules
from shiftboss.config.team import Teamwork
from shiftboss.config.triggers import Names, Triggers
from shiftboss.model.values import Text

# Instructions are one argument of a CLI, and Linux allows 128 KiB for that.
MAX_ORDERS = 12_000


class Agent(Section, RoleDefaults, Triggers, Teamwork):
    role: Name = LEAST_PRIVILEGED
    project: Name | None = None
    # Empty means every account.
    accounts: Annotated[list[Name], OneOrMore] = []
    # With the triggers, a routine written inline. It has the agent's name.
    prompt: Text | None = None
    # Added to the role's instructions.
    orders: Annotated[Text, Field(max_length=MAX_ORDERS)] | None = None
    # Besides the role's, where `routines` would replace them.
    extra_routines: Names = []
    # Routines that stay defined, but do not run by themselves.
    disabled: Names = []
    # The worker of a project that has none in fleet.toml.
    implied: bool = Field(False, exclude=True)

    _role: Role | None = PrivateAttr(None)
    _written: frozenset[str] = PrivateAttr(frozenset())
    _listed: list[str] = PrivateAttr([])
    _problem: str | None = PrivateAttr(None)
    _works_queue: bool | None = PrivateAttr(None)

    def model_post_init(self, context: Any) -> None:
        self._written = frozenset(self.model_fields_set)
        if "role" not in self._written and self.project and not (self.prompt or self.has_trigger):
            self.role = "worker"

    def take_on(self, role: Role) -> None:
        self._role = role
        for key in RoleDefaults.model_fields.keys() - self._written:
            setattr(self, key, getattr(role, key))
        self._listed = list(dict.fromkeys((*self.routines, *self.extra_routines)))
        self.routines = [name for name in self._listed if name not in self.disabled]

    def go_without_role(self, problem: str) -> None:
        self._problem = problem

    def note_queue_work(self, takes_tickets: bool) -> None:
        """Only the routines' own files say so, and fleet.toml is read without them."""
        self._works_queue = takes_tickets

    @property
    def works_queue(self) -> bool:
        return "work-queue" in self.routines if self._works_queue is None else self._works_queue

    @property
    def listed(self) -> list[str]:
        """Its routines, with the disabled ones."""
        return self._listed

    @property
    def chosen(self) -> list[str]:
        """Those that the operator named. Only these may come from a repository."""
        return self._listed if self.wrote("routines") else self.extra_routines

    def wrote(self, key: str) -> bool:
        """Whether fleet.toml sets it, and not the role."""
        return key in self._written

    @property
    def role_problem(self) -> str | None:
        """Why its role cannot be read. Such an agent is held."""
        return self._problem

    @property
    def base_role(self) -> str:
        """The built-in role whose tools it has."""
        return self._role.extends if self._role else LEAST_PRIVILEGED

    @property
    def instructions(self) -> str:
        return "\n\n".join(filter(None, (self._role.body if self._role else "", self.orders, ground_rules())))

    def model_on(self, provider: str) -> str | None:
        """None leaves the choice to the CLI."""
        return self.model or {str(name): model for name, model in self.models.items()}.get(provider)
