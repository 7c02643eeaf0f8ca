"""What CI says of one commit: check runs, commit statuses, and workflows that have not got as far as either."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

from shiftboss.github.client import Json
from shiftboss.github.errors import Declined
from shiftboss.github.repo import Repo
from shiftboss.model.clock import HOUR, from_iso
from shiftboss.model.secrets import redact
from shiftboss.model.text import clip, plain

# `blocked`: it cannot run, whatever the code. `awaiting`: a maintainer has to allow it.
State = Literal["red", "blocked", "awaiting", "pending", "green", "none"]
_WORST_FIRST: tuple[State, ...] = ("red", "blocked", "awaiting", "pending", "green")
_CONCLUSIONS: dict[str, State] = {
    "success": "green",
    "neutral": "green",
    "skipped": "green",
    "failure": "red",
    "timed_out": "red",
    "action_required": "awaiting",
}
_NEVER_RAN = re.compile(
    r"job was not started because|was not acquired by runner|runner.{0,80} lost communication"
    r"|exceeded the maximum execution time while awaiting a runner",
    re.IGNORECASE,
)
_UNREADABLE = "Use `gh auth login` or a classic token, since this one may not read checks"
_NO_RUNNER_AFTER = 2 * HOUR
_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_LOG_BYTES_READ = 1_000_000


class ChecksUnreadable(Declined):
    """As with a fine-grained token on a private repository."""


class Check(NamedTuple):
    name: str
    state: State
    detail: str = ""
    url: str | None = None
    # Set for a job of GitHub Actions, which has a log.
    job: int | None = None


def overall(checks: Sequence[Check]) -> State:
    states = {check.state for check in checks}
    return next((state for state in _WORST_FIRST if state in states), "none")


def read_checks(repo: Repo, commit: str, now: float) -> list[Check]:
    """Raises `ChecksUnreadable` rather than take checks that it cannot see for none."""
    try:
        return _read_checks(repo, commit, now)
    except Declined as refusal:
        if refusal.status == 403 and "not accessible by" in str(refusal):
            raise ChecksUnreadable(_UNREADABLE, 403) from None
        raise


def _read_checks(repo: Repo, commit: str, now: float) -> list[Check]:
    client, at = repo.client, f"{repo.path}/commits/{commit}"
    listed = client.get_if_present(f"{repo.path}/actions/runs", head_sha=commit, per_page=100)
    workflows, replaced = _latest_workflows(listed["workflow_runs"] if listed else [])
    by_suite = defaultdict(list)
    for run in client.each(f"{at}/check-runs", "check_runs"):
        if (suite := (run.get("check_suite") or {}).get("id")) not in replaced:
            by_suite[suite].append(_of_run(repo, run, now))
    checks = [*chain(*by_suite.values()), *map(_of_status, client.each(f"{at}/status", "statuses"))]
    for workflow in workflows:
        state, detail = _state_of(workflow, workflow.get("run_started_at") or workflow["created_at"], now)
        jobs = overall(by_suite.get(workflow.get("check_suite_id"), []))
        # However green its jobs are, more may be to come, or it may have failed to make the next one.
        if workflow["status"] != "completed" or jobs == "none" or jobs == "green" != state:
            checks.append(Check(workflow.get("name") or "workflow", state, detail, workflow["html_url"]))
    return checks


def failure_report(repo: Repo, checks: Sequence[Check], limit: int) -> str:
    """Why each red check failed, in about `limit` characters and without anything like a credential."""
    red = [check for check in checks if check.state == "red"]
    shown = red[:3]
    parts = [f"## {check.name}\n{log_of(repo, check, limit // len(shown))}" for check in shown]
    if others := red[3:]:
        parts.append(clip(f"Also failing: {', '.join(check.name for check in others)}", 500))
    return "\n\n".join(parts)


def log_of(repo: Repo, check: Check, limit: int) -> str:
    log = ""
    if check.job:
        try:
            log = repo.client.tail(f"{repo.path}/actions/jobs/{check.job}/logs", _LOG_BYTES_READ)
        except Declined as refusal:
            log = f"{check.detail}\n(The log could not be read: {refusal})"
    # What follows the last error is the runner cleaning up.
    before, marker, after = log.rpartition("##[error]")
    log = before + marker + after.partition("\n")[0] if marker else log
    return redact(plain(_STAMP.sub("", log or f"{check.detail}\n{check.url or ''}"))).strip()[-limit:]


def _latest_workflows(runs: list[Json]) -> tuple[list[Json], set[int]]:
    """A workflow that was started twice for one commit cancels its first run, which then no longer counts."""
    latest = {(run["workflow_id"], run["event"]): run for run in sorted(runs, key=lambda run: run["id"])}
    current = list(latest.values())
    return current, {run["check_suite_id"] for run in runs if run not in current and "check_suite_id" in run}


def _state_of(run: Json, since: str | None, now: float) -> tuple[State, str]:
    if run["status"] == "completed":
        conclusion = run["conclusion"] or "stale"
        return _CONCLUSIONS.get(conclusion, "blocked"), conclusion.replace("_", " ")
    if run["status"] in ("waiting", "action_required"):
        return "awaiting", "waiting for approval"
    if run["status"] == "queued" and since and now - from_iso(since) > _NO_RUNNER_AFTER:
        return "blocked", "no runner has taken it"
    return "pending", run["status"].replace("_", " ")


def _of_run(repo: Repo, run: Json, now: float) -> Check:
    state, detail = _state_of(run, run.get("started_at"), now)
    output = run["output"]
    if state in ("red", "blocked"):
        notes = []
        if output["annotations_count"]:
            notes = repo.client.get(f"{repo.path}/check-runs/{run['id']}/annotations")
        messages = [note["message"] or "" for note in notes if note["annotation_level"] == "failure"]
        if cause := next(filter(_NEVER_RAN.search, messages), None):
            state, detail = "blocked", cause
        elif state == "red":
            detail = "\n".join(filter(None, (output["title"], output["summary"], output["text"], *messages)))
    is_job = (run.get("app") or {}).get("slug") == "github-actions"
    return Check(run["name"], state, detail, run["html_url"], run["id"] if is_job else None)


def _of_status(status: Json) -> Check:
    states: dict[str, State] = {"success": "green", "pending": "pending"}
    state = states.get(status["state"], "red")
    return Check(status["context"], state, status["description"] or "", status["target_url"])
