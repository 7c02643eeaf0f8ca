"""The one path: threads, their wakes, their runs, and the notes that runs are handed."""

import sqlalchemy as sa

from shiftboss.store.schema import Instant, Json, Text, optional, partial_index, required, table

threads = table(
    "threads",
    required("uid", Text, unique=True),
    required("kind", Text),
    # What the thread is about, such as one ticket. Only one open thread has a given key.
    required("key", Text),
    required("title", Text),
    optional("project", Text),
    # Both are chosen at the first admission, unless the thread was opened for a given agent.
    optional("agent", Text),
    optional("account", Text),
    # active; stuck (needs the operator); done (its kind has yet to tidy up); closed
    required("state", Text, default="active"),
    # Why it is stuck, or how it ended.
    optional("reason", Text),
    optional("detail", Text),
    required("attempts", sa.Integer, default=0),
    optional("session", Text),
    optional("session_totals", Json),
    # The session's model has seen the task.
    required("briefed", sa.Boolean, default=False),
    optional("base", Text),
    optional("head", Text),
    # Belongs to the thread's kind.
    required("data", Json, default=dict),
    required("created_at", Instant),
    required("updated_at", Instant),
    partial_index("one_open_thread_per_key", "key", where="state != 'closed'", unique=True),
    sa.Index(None, "state", "kind", "project"),
    sa.Index(None, "key"),
    sa.Index(None, "kind", "id"),
    sa.Index(None, "reason", "updated_at"),
)

wakes = table(
    "wakes",
    # A thread has one wake: further reasons to run it merge into that.
    required("thread_id", sa.ForeignKey("threads.id"), unique=True),
    required("reason", Text),
    required("not_before", Instant),
    optional("not_after", Instant),
    # The operator is waiting for it, so it goes first and is not paced.
    required("attended", sa.Boolean, default=False),
    required("rank", sa.Integer, default=0),
    required("created_at", Instant),
)

runs = table(
    "runs",
    required("uid", Text, unique=True),
    required("thread_id", sa.ForeignKey("threads.id"), index=True),
    required("agent", Text),
    required("account", Text),
    required("provider", Text),
    # Null is the daemon's own.
    optional("machine", Text),
    optional("project", Text),
    required("reason", Text),
    required("attended", sa.Boolean, default=False),
    required("status", Text, default="running"),
    optional("failure", Text),
    optional("detail", Text),
    optional("model", Text),
    optional("summary", Text),
    optional("report", Text),
    optional("cost_usd", sa.Double),
    optional("input_tokens", sa.BigInteger),
    optional("output_tokens", sa.BigInteger),
    optional("cached_tokens", sa.BigInteger),
    optional("head", Text),
    optional("token_hash", Text),
    # While it is live: what the transcript has told us so far.
    optional("tally", Json),
    required("started_at", Instant, index=True),
    # Null if the CLI never started, as after a failed set-up.
    optional("launched_at", Instant),
    optional("ended_at", Instant, index=True),
    partial_index("one_live_run_per_thread", "thread_id", where="status = 'running'", unique=True),
    sa.Index(None, "status"),
    sa.Index(None, "agent", "id"),
    sa.Index(None, "agent", "ended_at"),
    sa.Index(None, "project", "id"),
)

notes = table(
    "notes",
    # A note is for one thread, or else for an agent's inbox.
    optional("thread_id", sa.ForeignKey("threads.id"), index=True),
    optional("agent", Text),
    required("kind", Text),
    required("sender", Text),
    required("text", Text),
    optional("key", Text, unique=True),
    required("data", Json, default=dict),
    # The run that was handed it.
    optional("run_id", sa.ForeignKey("runs.id"), index=True),
    required("created_at", Instant),
    sa.Index(None, "agent", "run_id"),
    sa.Index(None, "agent", "created_at"),
    sa.Index(None, "sender", "created_at"),
    sa.Index(None, "kind", "id"),
    partial_index("notes_for_threads", "created_at", where="thread_id IS NOT NULL"),
)

asks = table(
    "asks",
    required("agent", Text),
    optional("project", Text),
    # Set when this thread cannot go on without the answer.
    optional("thread_id", sa.ForeignKey("threads.id"), index=True),
    required("question", Text),
    required("detail", Text, default=""),
    required("replies", Json, default=list),
    # open, answered or dismissed
    required("state", Text, default="open", index=True),
    optional("answer", Text),
    required("created_at", Instant),
    optional("closed_at", Instant),
)
