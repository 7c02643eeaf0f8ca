"""Workers, and the one coordinator that a database belongs to."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, required, table

machines = table(
    "machines",
    required("name", Text, unique=True),
    required("token_hash", Text, unique=True),
    optional("version", Text),
    # Its row in Procrastinate's table of heartbeats.
    optional("worker_id", sa.BigInteger),
    required("online", sa.Boolean, default=False),
    # What its own `doctor` found when it last said hello.
    required("findings", Json, default=list),
    required("since", Instant),
)

coordinator = table("coordinator", required("home_id", Text), required("description", Text))
