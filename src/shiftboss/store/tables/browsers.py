"""The browsers that may use the dashboard."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Text, optional, required, table

browsers = table(
    "browsers",
    # Of the one-time link's code until that is used, and of the cookie afterwards.
    required("secret_hash", Text, unique=True),
    # It comes in through public_url, and not over loopback.
    required("is_remote", sa.Boolean),
    required("expires_at", Instant),
    optional("label", Text),
    # Both are null while the link is unused.
    optional("entered_at", Instant),
    optional("seen_at", Instant),
)
