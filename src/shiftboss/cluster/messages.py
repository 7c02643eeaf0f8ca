"""What a worker and its coordinator say to each other over HTTP."""

import base64
from typing import Any, Self

from pydantic import Field

from shiftboss.model.errors import InvalidInput
from shiftboss.model.findings import Finding
from shiftboss.model.specs import Login, RunSpec, Source
from shiftboss.model.values import Value
from shiftboss.runner.checks import CheckSpec

VERSION_HEADER = "Shiftboss-Version"
UID = r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}"


class Invitation(Value):
    """All that a worker needs to join. It holds two secrets: the token, and the password in `database`."""

    machine: str
    url: str
    token: str
    database: str

    def code(self) -> str:
        return base64.urlsafe_b64encode(self.model_dump_json().encode()).decode()

    @classmethod
    def from_code(cls, code: str) -> Self:
        try:
            return cls.model_validate_json(base64.urlsafe_b64decode("".join(code.split())))
        except ValueError:
            raise InvalidInput(
                "That is not a whole join code. `shiftboss machine add NAME` prints one."
            ) from None


class Hello(Value):
    worker_id: int | None = None
    findings: list[Finding] = Field([], max_length=100)
    checkouts: list[str] = Field([], max_length=10_000)


class Welcome(Value):
    heartbeat: float
    max_jobs: int
    # Of the worker's checkouts, those whose threads have closed with their work in the mirror.
    finished: list[str]


class Assignment(Value):
    """One of a run, a check and a probe."""

    machine: str
    run: RunSpec | None = None
    check: CheckSpec | None = None
    probe: str | None = None
    login: Login | None = None

    @property
    def source(self) -> Source | None:
        spec = self.run or self.check
        return spec.workspace.source if spec else None

    @property
    def commits(self) -> list[str]:
        """What the worker's mirror must hold."""
        wanted = [
            self.check and self.check.base,
            *((self.source.commit, self.source.head, self.source.trusted) if self.source else ()),
        ]
        return list(dict.fromkeys(commit for commit in wanted if commit))


class Received(Value):
    """How much of a run's output the coordinator has, and whether the operator has stopped the run."""

    offset: int
    stop: bool


class Report(Value):
    result: Any = None
    error: str | None = None


class Receipt(Value):
    # The thread was moved meanwhile, so the worker's checkout is of no further use.
    disowned: bool
