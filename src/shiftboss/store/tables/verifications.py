"""What is known to work on this fleet's machines."""

from shiftboss.store.schema import Instant, Text, optional, required, table

# One row for each commit of the operator's that a project's set-up has passed on.
verifications = table(
    "verifications",
    required("project", Text, index=True),
    # Of the project's settings at that time.
    required("fingerprint", Text),
    required("commit_id", Text),
    # checking, passed, failed or none
    required("check_status", Text),
    optional("check_log", Text),
    required("at", Instant),
)

# The build of each provider's CLI that runs were last allowed on.
cli_builds = table(
    "cli_builds",
    required("provider", Text, unique=True),
    required("fingerprint", Text),
    required("at", Instant),
)
