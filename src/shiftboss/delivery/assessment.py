"""What plain code has found out about a proposal, for its gate and for the policy."""

import hashlib
from typing import Literal

from shiftboss.config.project import Project
from shiftboss.config.publishing import Publishing
from shiftboss.model.values import Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import opinions

RiskLevel = Literal["low", "elevated", "high"]


class Risk(Value):
    level: RiskLevel = "low"
    reasons: list[str] = []


class FoundSecret(Value):
    kind: str
    # None in a commit's message or a pull request's description.
    path: str | None
    line: int
    commit: str | None = None

    def __str__(self) -> str:
        where = f"{self.path}:{self.line}" if self.path else "the message" if self.commit else "the text"
        return f"{self.kind} in {where}" + (f" of {self.commit[:10]}" if self.commit else "")


class BaseState(Value):
    """The target branch has commits that the proposed one lacks."""

    name: str
    commit: str
    conflicts: list[str] = []
    # Of the two merged: passed or failed. None with a conflict, or when the project has no check.
    check: str | None = None
    check_log: str | None = None


class Assessment(Value):
    risk: Risk | None = None
    secrets: list[FoundSecret] = []
    base_moved: BaseState | None = None
    notes: list[str] = []
    # What that of a commit was made from: the target's tip, the project's settings, and where it can go.
    tip: str | None = None
    settings: str | None = None
    route: str | None = None

    @classmethod
    def of(cls, proposal: Row) -> "Assessment":
        return cls.model_validate(proposal.assessment or {})


def settings_digest(project: Project) -> str:
    settings = project.model_dump_json(include={*Publishing.model_fields, "check", "setup"})
    return hashlib.sha256(settings.encode()).hexdigest()[:16]


class Remark(Value):
    severity: Literal["block", "warn", "nit"]
    path: str | None
    line: int | None
    text: str


class Opinion(Value):
    status: Literal["pending", "done", "unavailable"]
    provider: str | None
    verdict: Literal["pass", "concerns", "block"] | None
    summary: str
    findings: list[Remark]


def opinion_on(tx: Tx, project: str | None, commit: str | None) -> Opinion | None:
    row = tx.find(opinions, project=project, commit_id=commit) if commit else None
    return Opinion.model_validate(row) if row else None
