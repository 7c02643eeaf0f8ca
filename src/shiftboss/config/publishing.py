"""The keys of [projects.NAME] that say what an approval does, and who can give one."""

from typing import Annotated, Literal

from pydantic import Field

from shiftboss.config.fields import OneOrMore, Table

Level = Literal["branch", "push", "pr", "merge"]
ProposalClass = Literal[
    "implement", "pr_maintain", "comment", "file_issue", "review", "ready_pr", "merge", "roster", "tickets"
]
MergeMethod = Literal["squash", "merge", "rebase"]


class Publishing(Table):
    # By default `pr` with a GitHub origin, `push` with another forge, and otherwise `branch`.
    delivery: Level | None = None
    auto_approve: Annotated[list[ProposalClass], OneOrMore] = []
    # The most risk that `auto_approve` covers. High risk always needs the operator.
    auto_approve_risk: Literal["low", "elevated"] = "low"
    # Patterns of further paths whose change is a high risk.
    high_risk: Annotated[list[str], OneOrMore] = []
    second_opinion: bool = False
    draft: bool = False
    # By default the first of these that the repository allows.
    merge_method: MergeMethod | None = None
    # owner/name, where origin's address does not tell.
    github: str | None = Field(None, pattern=r"^[\w-][\w.-]*/[\w.-]*[\w-]$")
    # In a fork: the remote that work starts from, and that pull requests go to.
    upstream: str | None = Field(None, pattern=r"^\w[\w.-]*$")
    # Open issues with this label become tickets.
    import_label: str | None = Field(None, pattern=r"^[^,]+$")
