"""Whether an account can take another run: its CLI is installed, and it has a free slot."""

from collections import Counter
from collections.abc import Callable, Iterator

import sqlalchemy as sa

from shiftboss.accounts.errands import ERRAND_AGENT
from shiftboss.accounts.logins import parked_accounts
from shiftboss.config.account import Account
from shiftboss.config.agent import Agent
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.signals import Hold, Signal
from shiftboss.providers import PROVIDERS
from shiftboss.providers.billing import billing_of
from shiftboss.providers.usage import METERS
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import runs, wakes

_LOOK_AGAIN_AFTER = 10


def missing_clis(fleet: Fleet) -> dict[str, str]:
    """The fix, by account."""
    accounts = [account for account in fleet.config.accounts.values() if not account.machine]
    absent = {name for name in {a.provider for a in accounts} if not PROVIDERS[name].find_binary()}
    return {a.name: PROVIDERS[a.provider].install_fix() for a in accounts if a.provider in absent}


def skip_absent_defaults(fleet: Fleet, tx: Tx) -> Callable[[Agent, list[Account]], list[Account]]:
    """One default login is enough, and work should not be said to wait for the other."""
    defaults = {name for name, account in fleet.config.accounts.items() if account.implied}
    missing, parked = defaults & set(missing_clis(fleet)), defaults and parked_accounts(tx, in_force=True)

    def route(agent: Agent, accounts: list[Account]) -> list[Account]:
        installed = [account for account in accounts if account.name not in missing]
        return [a for a in installed if not (a.implied and a.name in parked)] or installed or accounts

    return route


def brief_hold(kind: str, reason: str, now: float) -> Hold:
    """For a question to the CLI. Without an end, another account's long wait would be named in its place."""
    return Hold(kind=kind, reason=reason, until=now + _LOOK_AGAIN_AFTER)


def account_rule(fleet: Fleet, tx: Tx) -> Judge:
    missing, now = missing_clis(fleet), tx.now
    running = tx.all(
        sa.select(*runs.c["account", "started_at", "launched_at"]).where(runs.c.status == "running")
    )
    live = Counter(run.account for run in running)

    def judge(candidate: Candidate) -> Hold | None:
        account = candidate.account
        if account.name in missing:
            return Hold(kind="no_cli", reason=missing[account.name], until=now + _LOOK_AGAIN_AFTER)
        most = account.max_runs or PROVIDERS[account.provider].default_max_runs
        # A ping is over in seconds, and must not go stale behind a long run.
        if live[account.name] >= most and candidate.agent.name != ERRAND_AGENT:
            return Hold(kind="capacity", reason=f"The account {account.name} is at max_runs = {most}")
        others = [run for run in running if run.account == account.name]
        return _spacing(account, others, candidate.wake.attended, now)

    return judge


def _spacing(account: Account, live: list[Row], attended: bool, now: float) -> Hold | None:
    """A CLI refreshes its token as it starts, and two that do so together log each other out."""
    if not live or not METERS[account.provider].real or billing_of(account) == "api":
        return None
    # One that is still being set up may launch at any moment. The operator does not wait for that.
    last = max(run.launched_at or (run.started_at if attended else now) for run in live)
    if last <= now < last + account.start_spacing:
        reason = f"Another run of {account.name} is just starting, and two logins must not refresh at once"
        return Hold(kind="spacing", reason=reason, until=last + account.start_spacing)
    return None


def missing_cli_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    accounts, missing = fleet.config.accounts, missing_clis(fleet) if tx.find(wakes) else {}
    if any(account.implied for account in accounts.values()):
        fix = "Install Claude Code or Codex and log in: neither `claude` nor `codex` is on the daemon's PATH"
        missing = {"fleet": fix} if len(missing) == len(accounts) else {}
    for name, fix in missing.items():
        yield Signal(kind="no_cli", group="needs_you", subject=name, headline=fix)
