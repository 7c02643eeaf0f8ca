"""The team's books: work agreements, the history of subject documents, workflows and suggestions."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, required, table

agreements = table(
    "agreements",
    required("owner", Text, index=True),
    required("title", Text),
    required("revision", sa.Integer),
    # open, submitted, accepted, changes_requested or rejected; always about the newest revision
    required("state", Text, index=True),
    required("created_at", Instant),
    required("updated_at", Instant),
)

# Only ever added to.
agreement_records = table(
    "agreement_records",
    required("agreement_id", sa.ForeignKey("agreements.id"), index=True),
    # intent, checkpoint, submission or resolution
    required("kind", Text),
    required("revision", sa.Integer),
    required("author", Text),
    required("content", Json),
    optional("resolves", sa.ForeignKey("agreement_records.id"), unique=True),
    optional("request_id", Text),
    required("request_digest", Text),
    required("created_at", Instant),
    sa.UniqueConstraint("author", "request_id"),
)

document_versions = table(
    "document_versions",
    required("root", Text),
    required("path", Text),
    required("revision", Text),
    # Null for text that was found in the file, put there by something else.
    optional("author", Text),
    required("text", Text),
    # False until the file is known to have had this text.
    required("confirmed", sa.Boolean),
    required("created_at", Instant),
    sa.Index(None, "root", "path", "id"),
)

workflows = table(
    "workflows",
    # It holds the gates, and never runs.
    required("thread_id", sa.ForeignKey("threads.id"), unique=True),
    required("name", Text),
    # As it was approved. Editing the file changes later launches only.
    required("definition", Json),
    required("input", Text),
    required("project", Text),
    required("agent", Text),
    required("base", Text),
    # proposed, running, complete, rejected, expired or cancelled
    required("state", Text, index=True),
    required("stage", sa.Integer, default=0),
    # The definition's rail counts this many times.
    required("rails", sa.Integer, default=1),
    required("remarks", Json, default=list),
    optional("report", Text),
    required("created_at", Instant),
    optional("ended_at", Instant),
)

workflow_nodes = table(
    "workflow_nodes",
    required("workflow_id", sa.ForeignKey("workflows.id")),
    required("stage", sa.Integer),
    required("position", sa.Integer),
    required("thread_id", sa.ForeignKey("threads.id"), unique=True),
    required("task", Text),
    optional("result", Json),
    sa.UniqueConstraint("workflow_id", "stage", "position"),
)

suggestions = table(
    "suggestions",
    required("advisor", Text),
    # "agent:NAME" or "project:NAME"
    required("subject", Text),
    required("headline", Text),
    required("evidence", Text),
    # Changes to fleet.toml, each with the value that it replaces; or else a workflow to propose.
    required("changes", Json, default=list),
    optional("workflow", Text),
    # open -> observing -> settled, reverted or superseded; or dismissed, expired
    required("state", Text, index=True),
    optional("reason", Text),
    optional("outcome", Text),
    required("created_at", Instant),
    optional("decided_at", Instant),
)
