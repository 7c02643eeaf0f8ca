"""When what CI says of a pull request can be believed. CI systems take a while to announce themselves."""

from shiftboss.github.ci import Check, ChecksUnreadable, State, overall, read_checks
from shiftboss.github.client import Json
from shiftboss.github.repo import Repo
from shiftboss.model.clock import HOUR, MINUTE

GREEN_COUNTS_AFTER = MINUTE
NO_CI_COUNTS_AFTER = 3 * MINUTE
MISSING_CI_COUNTS_AFTER = HOUR


def settled_ci(repo: Repo, pull: Json, pushed_at: float, now: float) -> tuple[State, list[Check]]:
    try:
        checks = read_checks(repo, pull["head"]["sha"], now)
    except ChecksUnreadable as refusal:
        return "blocked", [Check("no access", "blocked", str(refusal))]
    state, age = overall(checks), now - pushed_at
    too_soon = age < {"green": GREEN_COUNTS_AFTER, "none": NO_CI_COUNTS_AFTER}.get(state, -1)
    if state == "none" and not too_soon and age < MISSING_CI_COUNTS_AFTER:
        # Where the base has CI, this commit's is more likely late than absent.
        too_soon = bool(read_checks(repo, repo.tip(pull["base"]["ref"]), now))
    return "pending" if too_soon else state, checks
