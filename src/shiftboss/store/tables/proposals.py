"""Writes that agents want performed. An open one is a gate."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, required, table

proposals = table(
    "proposals",
    required("uid", Text, unique=True),
    required("thread_id", sa.ForeignKey("threads.id"), index=True),
    # Null when no run made it, as with the launch of a workflow.
    optional("run_id", sa.ForeignKey("runs.id")),
    required("agent", Text),
    optional("project", Text),
    required("class_name", Text),
    # Exactly what is to be written, and where.
    required("payload", Json),
    required("title", Text),
    required("summary", Text),
    required("report", Text, default=""),
    # checking -> assessing -> open -> approved -> performed; or revised, rejected, superseded, refused
    required("state", Text),
    # passed, failed or none
    optional("check_status", Text),
    optional("check_command", Text),
    optional("check_log", Text),
    optional("check_note", Text),
    # A `delivery.assessment.Assessment`.
    optional("assessment", Json),
    # The grant under which its run worked.
    optional("grant_id", sa.Integer),
    # operator, policy, or "grant g12"
    optional("decided_by", Text),
    optional("decided_at", Instant, index=True),
    optional("reason", Text),
    # A rejection's reason is a standing lesson for its agent, unless this is set.
    required("one_off", sa.Boolean, default=False),
    # What a performer noted before its write, so that after a crash it can tell whether that happened.
    optional("intent", Json),
    # Why an approved write could not be done.
    optional("failure", Text),
    optional("result", Json),
    required("created_at", Instant, index=True),
    sa.Index(None, "state", "project"),
    sa.Index(None, "agent", "created_at"),
    sa.Index(None, "agent", "decided_at"),
)

opinions = table(
    "opinions",
    required("project", Text),
    required("commit_id", Text),
    # pending, done or unavailable
    required("status", Text),
    optional("provider", Text),
    # pass, concerns or block
    optional("verdict", Text),
    required("summary", Text, default=""),
    required("findings", Json, default=list),
    sa.UniqueConstraint("project", "commit_id"),
)
