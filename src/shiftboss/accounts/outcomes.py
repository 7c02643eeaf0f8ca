"""What a run's end says about its account."""

from shiftboss.accounts.logins import park
from shiftboss.accounts.pacing import RESET_MARGIN
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import clear, obstruct
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.runs import Outcome
from shiftboss.store.database import Row, Tx


def judge_account(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    name, subject, detail = run.account, f"account:{run.account}", outcome.detail
    if outcome.tally.heard:
        clear(
            tx, subject, "plan_limit", "logged_out", "billing", "offline", "provider_errors", only_lapsed=True
        )
    match outcome.failure:
        case "plan_limit":
            resets_at = outcome.tally.resets_at or 0
            obstruct(
                tx,
                subject,
                "plan_limit",
                f"{name} has reached its plan limit. Work goes on after the reset.",
                detail=detail,
                needs_operator=False,
                until=resets_at + RESET_MARGIN,
                retry=None if resets_at + RESET_MARGIN > tx.now else (15 * MINUTE, HOUR),
            )
        case "logged_out" if account := fleet.config.accounts.get(name):
            park(tx, account, detail=detail)
        case "billing":
            headline = f"Check the plan and billing details of {name}: the provider refuses its requests"
            obstruct(tx, subject, "billing", headline, detail=detail, retry=(HOUR, 12 * HOUR))
        case "offline" | "transient":
            # For the whole account, or an outage would use up the attempts of every ticket in the queue.
            offline = outcome.failure == "offline"
            kind = "offline" if offline else "provider_errors"
            headline = (
                f"The provider of {name} {'cannot be reached' if offline else 'is answering with errors'}"
            )
            retry = (30, 5 * MINUTE if offline else 30 * MINUTE)
            obstruct(tx, subject, kind, headline, detail=detail, needs_operator=False, retry=retry)
