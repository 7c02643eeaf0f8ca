"""What is known of each account: its usage now and in the past, its pings, its cloud routine."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, required, table

gauges = table(
    "gauges",
    required("account", Text, unique=True),
    # An `accounts.gauges.Gauge`.
    required("state", Json),
)

readings = table(
    "readings",
    required("account", Text),
    required("at", Instant),
    # The run whose events gave it. Null for a probe.
    optional("run_id", sa.Integer),
    required("windows", Json),
    sa.Index(None, "account", "at"),
)

pings = table(
    "pings",
    required("account", Text),
    # Null for one that the operator asked for.
    optional("planned_at", Instant),
    required("method", Text),
    # Open: waiting, firing, verifying.
    # Settled: anchored, replaced, deferred, skipped, stale, failed, unverified.
    required("state", Text, index=True),
    required("detail", Text, default=""),
    # When a waiting ping fires, or a verifying one is looked at again.
    required("due_at", Instant),
    optional("thread_id", sa.Integer),
    optional("resets_at", Instant),
    # A planned time fires once.
    sa.UniqueConstraint("account", "planned_at"),
)

cloud_routines = table(
    "cloud_routines",
    required("account", Text, unique=True),
    # An `accounts.cloud_rules.Routine`.
    required("state", Json),
)
