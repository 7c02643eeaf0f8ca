"""What the operator has been told, and what outside agents have had done."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, required, table

notices = table(
    "notices",
    # "desktop", or a digest of an address.
    required("channel", Text),
    required("kind", Text),
    required("subject", Text),
    required("first_sent_at", Instant),
    required("last_sent_at", Instant),
    sa.UniqueConstraint("channel", "kind", "subject"),
)

receipts = table(
    "receipts",
    # An outside agent's idempotency key.
    required("key", Text, unique=True),
    # Of the action's name and parameters.
    required("digest", Text),
    # Both are null from before the action starts until it has ended.
    optional("result", Json),
    optional("refusal", Json),
    required("created_at", Instant),
)
