"""Whether an account can take another run: its CLI is installed, and it has a free slot."""

from collections import Counter
from collections.abc import Callable, Iterator

import sqlalchemy as sa

from shiftboss.config.account import Account
from shiftboss.config.agent import Agent
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.signals import Hold, Signal
from shiftboss.providers import PROVIDERS
from shiftboss.store.database import Tx
from shiftboss.store.tables.work import runs, wakes

_LOOK_AGAIN_AFTER = 10


def missing_clis(fleet: Fleet) -> dict[str, str]:
    """The fix, by account."""
    accounts = fleet.config.accounts.values()
    absent = {name for name in {a.provider for a in accounts} if not PROVIDERS[name].find_binary()}
    return {a.name: PROVIDERS[a.provider].install_fix() for a in accounts if a.provider in absent}


def skip_absent_defaults(fleet: Fleet, tx: Tx) -> Callable[[Agent, list[Account]], list[Account]]:
    missing = missing_clis(fleet)
    return lambda agent, accounts: [a for a in accounts if not (a.implied and a.name in missing)] or accounts


def account_rule(fleet: Fleet, tx: Tx) -> Judge:
    missing, now = missing_clis(fleet), tx.now
    live = Counter(run.account for run in tx.all(sa.select(runs.c.account).where(runs.c.status == "running")))

    def judge(candidate: Candidate) -> Hold | None:
        account = candidate.account
        if account.name in missing:
            return Hold(kind="no_cli", reason=missing[account.name], until=now + _LOOK_AGAIN_AFTER)
        most = account.max_runs or PROVIDERS[account.provider].default_max_runs
        if live[account.name] >= most:
            return Hold(kind="capacity", reason=f"The account {account.name} is at max_runs = {most}")
        return None

    return judge


def missing_cli_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    accounts, missing = fleet.config.accounts, missing_clis(fleet) if tx.find(wakes) else {}
    if any(account.implied for account in accounts.values()):
        fix = "Install Claude Code or Codex and log in: neither `claude` nor `codex` is on the daemon's PATH"
        missing = {"fleet": fix} if len(missing) == len(accounts) else {}
    for name, fix in missing.items():
        yield Signal(kind="no_cli", group="needs_you", subject=name, headline=fix)
