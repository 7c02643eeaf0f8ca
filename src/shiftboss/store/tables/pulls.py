"""What we follow on GitHub: pull requests that we opened or must leave alone, and imported issues."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, required, table

pulls = table(
    "pulls",
    required("project", Text),
    required("repository", Text),
    required("number", sa.Integer),
    required("url", Text),
    required("title", Text),
    # Null for someone else's.
    optional("thread_id", sa.ForeignKey("threads.id"), index=True),
    # The approved proposal that was pushed last.
    optional("proposal_id", sa.ForeignKey("proposals.id")),
    required("branch", Text),
    # The commit that we pushed, and when.
    required("head", Text),
    required("pushed_at", Instant),
    # Set while the branch is at a commit that someone else pushed.
    optional("foreign_head", Text),
    # open, merged or closed
    required("state", Text, default="open", index=True),
    # A `github.ci.State`, and the checks that it is due to.
    required("ci", Text, default="pending"),
    required("ci_detail", Text, default=""),
    # What else is in the way of a merge: conflict, behind, or one that `forge.pulls` words as a wait.
    optional("hindrance", Text),
    # The heads that went back to the thread, by cause.
    required("sent_back", Json, default=dict),
    # The comments and reviews that have been dealt with.
    required("heard", Json, default=list),
    required("disowned", sa.Boolean, default=False),
    sa.UniqueConstraint("project", "repository", "number"),
)

imported_issues = table(
    "imported_issues",
    required("project", Text),
    required("url", Text),
    required("number", sa.Integer),
    # As GitHub gave it when the ticket was last brought in line.
    required("updated_at", Text),
    sa.UniqueConstraint("project", "url"),
)
