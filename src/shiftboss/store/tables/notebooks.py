"""What agents remember between runs. Rows go by the agent's name, and outlive its removal."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Text, optional, required, table

journal = table(
    "journal",
    required("agent", Text),
    required("text", Text),
    # For searching: SQLite ignores case in ASCII only.
    required("folded", Text),
    required("is_summary", sa.Boolean, default=False),
    # Set once a summary stands for it. Only such entries ever expire.
    optional("compacted_at", Instant),
    required("created_at", Instant),
    sa.Index(None, "agent", "id"),
)

todos = table(
    "todos",
    required("agent", Text, index=True),
    required("text", Text),
    required("created_at", Instant),
    optional("done_at", Instant),
)

memories = table(
    "memories",
    required("agent", Text),
    required("key", Text),
    required("value", Text),
    required("updated_at", Instant),
    sa.UniqueConstraint("agent", "key"),
)

panels = table(
    "panels",
    required("agent", Text, unique=True),
    # Markdown.
    required("text", Text),
    required("updated_at", Instant),
)
