"""What goes into a run: a serialisable spec that holds all the runner needs."""

from typing import Any

from shiftboss.model.runs import Spend
from shiftboss.model.values import Value


class Login(Value):
    """How to start a CLI as one account. It holds names of secrets, never their values."""

    provider: str
    home: str | None = None
    env: dict[str, str] = {}
    pass_env: list[str] = []


class Access(Value):
    """What a project adds to the default confinement."""

    readable: list[str] = []
    writable: list[str] = []
    hidden: list[str] = []
    domains: list[str] = []
    env: dict[str, str] = {}


class Secrets(Value):
    """What set-up alone gets, by name."""

    variables: list[str] = []
    # Absolute paths, or paths in the operator's checkout.
    files: list[str] = []


class Service(Value):
    """A server that checks need. It runs outside the sandbox, and they reach its one port."""

    name: str
    start: str | None = None
    ready: str | None = None
    stop: str | None = None
    # Without one, each instance gets a free port. With one, checks take turns.
    port: int | None = None
    env: dict[str, str] = {}
    timeout: float


class Source(Value):
    """The commit that a checkout starts from, and how to make it ready for work."""

    project: str
    commit: str
    branch: str
    author_name: str
    author_email: str
    ignore: str = ""
    setup: str | None = None
    setup_timeout: float
    # The newest ancestor that is the operator's own, if that is not the commit itself.
    trusted: str | None = None
    # Where the thread's work had got to. A checkout that is made again goes on from there.
    head: str | None = None
    secrets: Secrets = Secrets()
    # The operator's checkout, and the ignored files that are copied from it.
    origin: str | None = None
    copies: list[str] = []
    # Goes before the message of a commit that we make, such as "chore: ".
    message_prefix: str = ""


class Workspace(Value):
    """A thread's directory: a checkout, or an empty folder when there is no source."""

    uid: str
    source: Source | None = None
    access: Access = Access()
    # The operator's own MCP servers that its runs load. They are not confined.
    servers: list[str] = []

    def at(self, commit: str) -> "Workspace":
        """On an agent's commit that builds on this one, so that set-up's trust stays behind."""
        assert self.source
        moved = {"commit": commit, "trusted": self.source.trusted or self.source.commit}
        return self.model_copy(update={"source": self.source.model_copy(update=moved)})


class Limits(Value):
    silence: float
    total: float
    linger: float = 30
    dollars: float | None = None
    turns: int | None = None


class Tools(Value):
    """Our MCP server, as one run may reach it."""

    url: str
    token: str


class RunSpec(Value):
    uid: str
    login: Login
    workspace: Workspace
    # Both CLIs keep a session's first instructions, so whatever can change belongs in the prompt.
    instructions: str
    prompt: str
    result_schema: dict[str, Any] | None = None
    session: str | None = None
    session_totals: Spend = Spend()
    model: str | None = None
    effort: str | None = None
    limits: Limits
    tools: Tools | None = None
    # The agent may look at its checkout, but not change it.
    read_only: bool = False
    # Not work on files but a use of the account itself, such as a ping. See `providers/errands.py`.
    errand: dict[str, Any] | None = None
