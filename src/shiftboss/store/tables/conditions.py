"""What happened, and what is in the way."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, required, table

feed = table(
    "feed",
    required("at", Instant, index=True),
    required("kind", Text),
    required("headline", Text),
    optional("agent", Text),
    optional("project", Text),
    optional("thread_id", sa.Integer, index=True),
    optional("run_id", sa.Integer),
    required("data", Json, default=dict),
    sa.Index(None, "agent", "id"),
    sa.Index(None, "project", "id"),
    sa.Index(None, "kind", "id"),
)

obstacles = table(
    "obstacles",
    # "fleet", or a section of fleet.toml such as "project:site", "agent:digest" or "account:work".
    required("subject", Text),
    required("kind", Text),
    required("headline", Text),
    required("detail", Text, default=""),
    required("needs_operator", sa.Boolean),
    required("holds_work", sa.Boolean),
    # When work may try again. The row stays until a try succeeds, so the operator hears of it once.
    optional("until", Instant),
    required("times", sa.Integer, default=1),
    required("data", Json, default=dict),
    required("since", Instant),
    sa.UniqueConstraint("subject", "kind"),
)
