"""Writes that agents want performed. An open one is a gate."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, required, table

proposals = table(
    "proposals",
    required("uid", Text, unique=True),
    required("thread_id", sa.ForeignKey("threads.id"), index=True),
    required("run_id", sa.ForeignKey("runs.id")),
    required("agent", Text),
    optional("project", Text),
    required("class_name", Text),
    # Exactly what is to be written, and where.
    required("payload", Json),
    required("title", Text),
    required("summary", Text),
    required("report", Text, default=""),
    # checking -> open -> approved -> performed; or revised, rejected, superseded
    required("state", Text),
    # passed, failed or none
    optional("check_status", Text),
    optional("check_command", Text),
    optional("check_log", Text),
    optional("check_note", Text),
    optional("decided_by", Text),
    optional("decided_at", Instant),
    optional("reason", Text),
    # A rejection's reason is a standing lesson for its agent, unless this is set.
    required("one_off", sa.Boolean, default=False),
    optional("result", Json),
    required("created_at", Instant),
    sa.Index(None, "state", "project"),
)
