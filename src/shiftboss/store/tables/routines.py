"""What the scheduler, the sensors and the rails remember."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, required, table

# One routine of one agent. The row with the agent's own name also serves an agent without routines.
duties = table(
    "duties",
    required("agent", Text),
    required("routine", Text),
    # The cron expression and zone that `cron_through` refers to.
    optional("schedule", Text),
    # Every instant up to this one, and every event up to this id, has been dealt with.
    required("cron_through", Instant),
    required("events_through", sa.Integer),
    optional("fired_at", Instant),
    # What its condition saw when it last fired.
    optional("mark", Text),
    # The last look at its condition, if that started nothing: when, and what it found.
    optional("looked_at", Instant),
    optional("finding", Text),
    required("failed_looks", sa.Integer, default=0),
    required("failures", sa.Integer, default=0),
    optional("failure", Text),
    optional("backoff_until", Instant),
    # The agent's own choice, in place of its cadence, once.
    optional("next_beat", Instant),
    optional("next_beat_reason", Text),
    # When the agent's latest beats with nothing to show ended.
    required("barren", Json, default=list),
    sa.UniqueConstraint("agent", "routine"),
)

firings = table(
    "firings",
    required("agent", Text),
    required("routine", Text),
    # For cron, the scheduled instant. Of several that were missed, the last.
    required("instant", Instant),
    required("cause", Text),
    # Null if it was skipped, because the last beat was still running or its condition did not hold.
    optional("thread_id", sa.Integer),
    required("at", Instant, index=True),
    sa.UniqueConstraint("agent", "routine", "cause", "instant"),
)

# What routines wait for with `on` and `after`.
events = table(
    "routine_events",
    # "on:SENSOR" or "after:ROUTINE"
    required("topic", Text),
    optional("project", Text),
    required("evidence", Text),
    required("at", Instant),
    sa.Index(None, "topic", "id"),
)

sensors = table(
    "sensors",
    required("name", Text, unique=True),
    # A digest of what it watches. Another one starts a new baseline.
    required("target", Text),
    # Digests of the keys of the last reading. Null before the first.
    optional("seen", Json),
    required("memo", Json, default=dict),
    required("polled_at", Instant),
    optional("succeeded_at", Instant),
    optional("changed_at", Instant),
    required("failures", sa.Integer, default=0),
    optional("error", Text),
)

rail_overrides = table(
    "rail_overrides",
    # "fleet" or "agent:NAME"
    required("subject", Text, unique=True),
    required("at", Instant),
    # That day's use until then, which no longer counts.
    required("forgiven", Json),
)
