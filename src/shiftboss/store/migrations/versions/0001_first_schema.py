"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "agreements",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_agreements")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_agreements_owner"), "agreements", ["owner"])
    op.create_index(op.f("ix_agreements_state"), "agreements", ["state"])
    op.create_table(
        "backlogs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("tip", sa.Text()),
        sa.Column("claims", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("conflicts", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("indexed_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_backlogs")),
        sa.UniqueConstraint("repository", name=op.f("uq_backlogs_repository")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "browsers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("secret_hash", sa.Text(), nullable=False),
        sa.Column("is_remote", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("label", sa.Text()),
        sa.Column("entered_at", sa.Double()),
        sa.Column("seen_at", sa.Double()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_browsers")),
        sa.UniqueConstraint("secret_hash", name=op.f("uq_browsers_secret_hash")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "cli_builds",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cli_builds")),
        sa.UniqueConstraint("provider", name=op.f("uq_cli_builds_provider")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "cloud_routines",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("state", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cloud_routines")),
        sa.UniqueConstraint("account", name=op.f("uq_cloud_routines_account")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "coordinator",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("home_id", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_coordinator")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "document_versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("root", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("author", sa.Text()),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_document_versions")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_document_versions_root_path_id"), "document_versions", ["root", "path", "id"])
    op.create_table(
        "duties",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("routine", sa.Text(), nullable=False),
        sa.Column("schedule", sa.Text()),
        sa.Column("cron_through", sa.Double(), nullable=False),
        sa.Column("events_through", sa.Integer(), nullable=False),
        sa.Column("fired_at", sa.Double()),
        sa.Column("mark", sa.Text()),
        sa.Column("looked_at", sa.Double()),
        sa.Column("finding", sa.Text()),
        sa.Column("failed_looks", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("failure", sa.Text()),
        sa.Column("backoff_until", sa.Double()),
        sa.Column("next_beat", sa.Double()),
        sa.Column("next_beat_reason", sa.Text()),
        sa.Column("barren", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_duties")),
        sa.UniqueConstraint("agent", "routine", name=op.f("uq_duties_agent_routine")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "feed",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("headline", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text()),
        sa.Column("project", sa.Text()),
        sa.Column("thread_id", sa.Integer()),
        sa.Column("run_id", sa.Integer()),
        sa.Column("data", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_feed")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_feed_agent_id"), "feed", ["agent", "id"])
    op.create_index(op.f("ix_feed_at"), "feed", ["at"])
    op.create_index(op.f("ix_feed_kind_id"), "feed", ["kind", "id"])
    op.create_index(op.f("ix_feed_project_id"), "feed", ["project", "id"])
    op.create_index(op.f("ix_feed_thread_id"), "feed", ["thread_id"])
    op.create_table(
        "firings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("routine", sa.Text(), nullable=False),
        sa.Column("instant", sa.Double(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("thread_id", sa.Integer()),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_firings")),
        sa.UniqueConstraint(
            "agent", "routine", "cause", "instant", name=op.f("uq_firings_agent_routine_cause_instant")
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_firings_at"), "firings", ["at"])
    op.create_table(
        "gauges",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("state", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_gauges")),
        sa.UniqueConstraint("account", name=op.f("uq_gauges_account")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "imported_issues",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("updated_at", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imported_issues")),
        sa.UniqueConstraint("project", "url", name=op.f("uq_imported_issues_project_url")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "journal",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.Column("is_summary", sa.Boolean(), nullable=False),
        sa.Column("compacted_at", sa.Double()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_journal")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_journal_agent_id"), "journal", ["agent", "id"])
    op.create_table(
        "machines",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("token_hash", sa.Text(), nullable=False),
        sa.Column("version", sa.Text()),
        sa.Column("worker_id", sa.BigInteger()),
        sa.Column("online", sa.Boolean(), nullable=False),
        sa.Column("findings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_machines")),
        sa.UniqueConstraint("name", name=op.f("uq_machines_name")),
        sa.UniqueConstraint("token_hash", name=op.f("uq_machines_token_hash")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memories",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memories")),
        sa.UniqueConstraint("agent", "key", name=op.f("uq_memories_agent_key")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "notices",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("first_sent_at", sa.Double(), nullable=False),
        sa.Column("last_sent_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notices")),
        sa.UniqueConstraint("channel", "kind", "subject", name=op.f("uq_notices_channel_kind_subject")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "obstacles",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("headline", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("needs_operator", sa.Boolean(), nullable=False),
        sa.Column("holds_work", sa.Boolean(), nullable=False),
        sa.Column("until", sa.Double()),
        sa.Column("times", sa.Integer(), nullable=False),
        sa.Column("data", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_obstacles")),
        sa.UniqueConstraint("subject", "kind", name=op.f("uq_obstacles_subject_kind")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "opinions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("commit_id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("provider", sa.Text()),
        sa.Column("verdict", sa.Text()),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("findings", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_opinions")),
        sa.UniqueConstraint("project", "commit_id", name=op.f("uq_opinions_project_commit_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "panels",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_panels")),
        sa.UniqueConstraint("agent", name=op.f("uq_panels_agent")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("planned_at", sa.Double()),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("thread_id", sa.Integer()),
        sa.Column("resets_at", sa.Double()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_pings")),
        sa.UniqueConstraint("account", "planned_at", name=op.f("uq_pings_account_planned_at")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_pings_state"), "pings", ["state"])
    op.create_table(
        "rail_overrides",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("forgiven", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rail_overrides")),
        sa.UniqueConstraint("subject", name=op.f("uq_rail_overrides_subject")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "readings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("run_id", sa.Integer()),
        sa.Column("windows", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_readings")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_readings_account_at"), "readings", ["account", "at"])
    op.create_table(
        "receipts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True)),
        sa.Column("refusal", sa.JSON(none_as_null=True)),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_receipts")),
        sa.UniqueConstraint("key", name=op.f("uq_receipts_key")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "routine_events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("project", sa.Text()),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_routine_events")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_routine_events_topic_id"), "routine_events", ["topic", "id"])
    op.create_table(
        "sensors",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("seen", sa.JSON(none_as_null=True)),
        sa.Column("memo", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("polled_at", sa.Double(), nullable=False),
        sa.Column("succeeded_at", sa.Double()),
        sa.Column("changed_at", sa.Double()),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sensors")),
        sa.UniqueConstraint("name", name=op.f("uq_sensors_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "suggestions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("advisor", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("headline", sa.Text(), nullable=False),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.Column("changes", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("workflow", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("outcome", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("decided_at", sa.Double()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_suggestions")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_suggestions_state"), "suggestions", ["state"])
    op.create_table(
        "threads",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("project", sa.Text()),
        sa.Column("agent", sa.Text()),
        sa.Column("account", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("detail", sa.Text()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("session", sa.Text()),
        sa.Column("session_totals", sa.JSON(none_as_null=True)),
        sa.Column("briefed", sa.Boolean(), nullable=False),
        sa.Column("base", sa.Text()),
        sa.Column("head", sa.Text()),
        sa.Column("data", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_threads")),
        sa.UniqueConstraint("uid", name=op.f("uq_threads_uid")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_threads_key"), "threads", ["key"])
    op.create_index(op.f("ix_threads_kind_id"), "threads", ["kind", "id"])
    op.create_index(op.f("ix_threads_reason_updated_at"), "threads", ["reason", "updated_at"])
    op.create_index(op.f("ix_threads_state_kind_project"), "threads", ["state", "kind", "project"])
    op.create_index(
        "one_open_thread_per_key",
        "threads",
        ["key"],
        unique=True,
        sqlite_where=sa.text("state != 'closed'"),
        postgresql_where=sa.text("state != 'closed'"),
    )
    op.create_table(
        "todos",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("done_at", sa.Double()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_todos")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_todos_agent"), "todos", ["agent"])
    op.create_table(
        "unwritten_cards",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_unwritten_cards")),
        sa.UniqueConstraint("run_id", name=op.f("uq_unwritten_cards_run_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "verifications",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("commit_id", sa.Text(), nullable=False),
        sa.Column("check_status", sa.Text(), nullable=False),
        sa.Column("check_log", sa.Text()),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_verifications")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_verifications_project"), "verifications", ["project"])
    op.create_table(
        "agreement_records",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agreement_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("resolves", sa.Integer()),
        sa.Column("request_id", sa.Text()),
        sa.Column("request_digest", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["agreement_id"], ["agreements.id"], name=op.f("fk_agreement_records_agreement_id")
        ),
        sa.ForeignKeyConstraint(
            ["resolves"], ["agreement_records.id"], name=op.f("fk_agreement_records_resolves")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_agreement_records")),
        sa.UniqueConstraint("author", "request_id", name=op.f("uq_agreement_records_author_request_id")),
        sa.UniqueConstraint("resolves", name=op.f("uq_agreement_records_resolves")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_agreement_records_agreement_id"), "agreement_records", ["agreement_id"])
    op.create_table(
        "asks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("project", sa.Text()),
        sa.Column("thread_id", sa.Integer()),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("replies", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("closed_at", sa.Double()),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_asks_thread_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_asks")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_asks_state"), "asks", ["state"])
    op.create_index(op.f("ix_asks_thread_id"), "asks", ["thread_id"])
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("thread_id", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text()),
        sa.Column("project", sa.Text()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("attended", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("failure", sa.Text()),
        sa.Column("detail", sa.Text()),
        sa.Column("model", sa.Text()),
        sa.Column("summary", sa.Text()),
        sa.Column("report", sa.Text()),
        sa.Column("cost_usd", sa.Double()),
        sa.Column("input_tokens", sa.BigInteger()),
        sa.Column("output_tokens", sa.BigInteger()),
        sa.Column("cached_tokens", sa.BigInteger()),
        sa.Column("head", sa.Text()),
        sa.Column("token_hash", sa.Text()),
        sa.Column("tally", sa.JSON(none_as_null=True)),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("launched_at", sa.Double()),
        sa.Column("ended_at", sa.Double()),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_runs_thread_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
        sa.UniqueConstraint("uid", name=op.f("uq_runs_uid")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_runs_agent_ended_at"), "runs", ["agent", "ended_at"])
    op.create_index(op.f("ix_runs_agent_id"), "runs", ["agent", "id"])
    op.create_index(op.f("ix_runs_ended_at"), "runs", ["ended_at"])
    op.create_index(op.f("ix_runs_project_id"), "runs", ["project", "id"])
    op.create_index(op.f("ix_runs_started_at"), "runs", ["started_at"])
    op.create_index(op.f("ix_runs_status"), "runs", ["status"])
    op.create_index(op.f("ix_runs_thread_id"), "runs", ["thread_id"])
    op.create_index(
        "one_live_run_per_thread",
        "runs",
        ["thread_id"],
        unique=True,
        sqlite_where=sa.text("status = 'running'"),
        postgresql_where=sa.text("status = 'running'"),
    )
    op.create_table(
        "tickets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("backlog_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("topics", sa.Text(), nullable=False),
        sa.Column("after", sa.Text(), nullable=False),
        sa.Column("github", sa.Text()),
        sa.Column("issue", sa.Text()),
        sa.Column("waiting", sa.Text()),
        sa.Column("base", sa.Text()),
        sa.Column("delivered", sa.Text()),
        sa.Column("declined", sa.Text()),
        sa.Column("planned", sa.Boolean(), nullable=False),
        sa.Column("outdated", sa.Boolean(), nullable=False),
        sa.Column("effort", sa.Integer()),
        sa.Column("uncertainty", sa.Integer()),
        sa.Column("problem", sa.Text()),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["backlog_id"], ["backlogs.id"], name=op.f("fk_tickets_backlog_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tickets")),
        sa.UniqueConstraint("backlog_id", "path", name=op.f("uq_tickets_backlog_id_path")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "unreadable_tickets",
        "tickets",
        ["backlog_id"],
        sqlite_where=sa.text("problem IS NOT NULL"),
        postgresql_where=sa.text("problem IS NOT NULL"),
    )
    op.create_table(
        "wakes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("thread_id", sa.Integer(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("not_after", sa.Double()),
        sa.Column("attended", sa.Boolean(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_wakes_thread_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_wakes")),
        sa.UniqueConstraint("thread_id", name=op.f("uq_wakes_thread_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "workflows",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("thread_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("definition", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("input", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("base", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("stage", sa.Integer(), nullable=False),
        sa.Column("rails", sa.Integer(), nullable=False),
        sa.Column("remarks", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("report", sa.Text()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double()),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_workflows_thread_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workflows")),
        sa.UniqueConstraint("thread_id", name=op.f("uq_workflows_thread_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_workflows_state"), "workflows", ["state"])
    op.create_table(
        "notes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("thread_id", sa.Integer()),
        sa.Column("agent", sa.Text()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("data", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("run_id", sa.Integer()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_notes_run_id")),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_notes_thread_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notes")),
        sa.UniqueConstraint("key", name=op.f("uq_notes_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_notes_agent_created_at"), "notes", ["agent", "created_at"])
    op.create_index(op.f("ix_notes_agent_run_id"), "notes", ["agent", "run_id"])
    op.create_index(op.f("ix_notes_kind_id"), "notes", ["kind", "id"])
    op.create_index(op.f("ix_notes_run_id"), "notes", ["run_id"])
    op.create_index(op.f("ix_notes_sender_created_at"), "notes", ["sender", "created_at"])
    op.create_index(op.f("ix_notes_thread_id"), "notes", ["thread_id"])
    op.create_index(
        "notes_for_threads",
        "notes",
        ["created_at"],
        sqlite_where=sa.text("thread_id IS NOT NULL"),
        postgresql_where=sa.text("thread_id IS NOT NULL"),
    )
    op.create_table(
        "proposals",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("thread_id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer()),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("project", sa.Text()),
        sa.Column("class_name", sa.Text(), nullable=False),
        sa.Column("payload", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("report", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("check_status", sa.Text()),
        sa.Column("check_command", sa.Text()),
        sa.Column("check_log", sa.Text()),
        sa.Column("check_note", sa.Text()),
        sa.Column("assessment", sa.JSON(none_as_null=True)),
        sa.Column("grant_id", sa.Integer()),
        sa.Column("decided_by", sa.Text()),
        sa.Column("decided_at", sa.Double()),
        sa.Column("reason", sa.Text()),
        sa.Column("one_off", sa.Boolean(), nullable=False),
        sa.Column("intent", sa.JSON(none_as_null=True)),
        sa.Column("failure", sa.Text()),
        sa.Column("result", sa.JSON(none_as_null=True)),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_proposals_run_id")),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_proposals_thread_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_proposals")),
        sa.UniqueConstraint("uid", name=op.f("uq_proposals_uid")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_proposals_agent_created_at"), "proposals", ["agent", "created_at"])
    op.create_index(op.f("ix_proposals_agent_decided_at"), "proposals", ["agent", "decided_at"])
    op.create_index(op.f("ix_proposals_created_at"), "proposals", ["created_at"])
    op.create_index(op.f("ix_proposals_decided_at"), "proposals", ["decided_at"])
    op.create_index(op.f("ix_proposals_state_project"), "proposals", ["state", "project"])
    op.create_index(op.f("ix_proposals_thread_id"), "proposals", ["thread_id"])
    op.create_table(
        "workflow_nodes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("workflow_id", sa.Integer(), nullable=False),
        sa.Column("stage", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("thread_id", sa.Integer(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True)),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_workflow_nodes_thread_id")),
        sa.ForeignKeyConstraint(
            ["workflow_id"], ["workflows.id"], name=op.f("fk_workflow_nodes_workflow_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workflow_nodes")),
        sa.UniqueConstraint("thread_id", name=op.f("uq_workflow_nodes_thread_id")),
        sa.UniqueConstraint(
            "workflow_id", "stage", "position", name=op.f("uq_workflow_nodes_workflow_id_stage_position")
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pulls",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("thread_id", sa.Integer()),
        sa.Column("proposal_id", sa.Integer()),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("pushed_at", sa.Double(), nullable=False),
        sa.Column("foreign_head", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("ci", sa.Text(), nullable=False),
        sa.Column("ci_detail", sa.Text(), nullable=False),
        sa.Column("hindrance", sa.Text()),
        sa.Column("sent_back", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("heard", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("disowned", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["proposal_id"], ["proposals.id"], name=op.f("fk_pulls_proposal_id")),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("fk_pulls_thread_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_pulls")),
        sa.UniqueConstraint(
            "project", "repository", "number", name=op.f("uq_pulls_project_repository_number")
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_pulls_state"), "pulls", ["state"])
    op.create_index(op.f("ix_pulls_thread_id"), "pulls", ["thread_id"])
