"""An index of each backlog at one tip. The branch is the truth: these rows can always be made again."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, partial_index, required, table

backlogs = table(
    "backlogs",
    # By path, because a clone that is no project has a backlog too.
    required("repository", Text, unique=True),
    optional("tip", Text),
    # [holder, until, state] by the path of the claim.
    required("claims", Json, default=dict),
    # The paths of the copies that conflicts left.
    required("conflicts", Json, default=list),
    required("indexed_at", Instant),
)

tickets = table(
    "tickets",
    required("backlog_id", sa.ForeignKey("backlogs.id")),
    required("path", Text),
    required("title", Text),
    required("summary", Text, default=""),
    required("priority", sa.Integer),
    # Comma-separated, as in the file.
    required("topics", Text, default=""),
    required("after", Text, default=""),
    optional("github", Text),
    optional("issue", Text),
    optional("waiting", Text),
    optional("base", Text),
    optional("delivered", Text),
    # How its last work was turned down.
    optional("declined", Text),
    required("planned", sa.Boolean, default=False),
    required("outdated", sa.Boolean, default=False),
    optional("effort", sa.Integer),
    optional("uncertainty", sa.Integer),
    # Why it cannot be read.
    optional("problem", Text),
    # Of what a person or a planner wrote, which leaves out our own bookkeeping.
    required("digest", Text),
    sa.UniqueConstraint("backlog_id", "path"),
    partial_index("unreadable_tickets", "backlog_id", where="problem IS NOT NULL"),
)

# Runs that have ended, and whose cards are not on the branch yet.
unwritten_cards = table(
    "unwritten_cards",
    required("run_id", sa.Integer, unique=True),
    required("project", Text),
)
