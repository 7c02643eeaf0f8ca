"""The billing source that a CLI reports must be the account's, or a night's work bills the wrong purse."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from shiftboss.accounts.capacity import brief_hold
from shiftboss.accounts.gauges import Gauge, adjusting, all_gauges
from shiftboss.accounts.login_advice import key_fix
from shiftboss.accounts.logins import credential_mark
from shiftboss.config.account import Account
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.errors import Refusal
from shiftboss.model.runs import Billing
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.providers.billing import billing_of
from shiftboss.providers.usage import METERS, billing_source
from shiftboss.store.database import Tx


@dataclass
class _Checks:
    # For each account, the credentials that this daemon has asked about.
    done: dict[str, object] = field(default_factory=dict)
    wanted: dict[str, object] = field(default_factory=dict)


def mismatch(account: Account, reported: Billing | None) -> str | None:
    """The fix, if there is one."""
    name = account.name
    if reported in (None, billing_of(account)):
        return None
    if reported == "api":
        return (
            f"Log {name} in to a subscription, or accept paying per token with: "
            f"shiftboss account set {name} --billing api (its CLI reports an API key)"
        )
    return (
        f"{key_fix(account)}, or use the subscription with: shiftboss account set {name} --billing subscription"
        " (its CLI reports a subscription, not a key)"
    )


def billing_rule(fleet: Fleet, tx: Tx) -> Judge:
    config, checks = fleet.config, fleet.memory(_Checks)
    real = [account for account in config.accounts.values() if METERS[account.provider].real]
    gauges = all_gauges(config, tx)
    marks = {account.name: (account.login, credential_mark(account)) for account in real}

    def judge(candidate: Candidate) -> Hold | None:
        account, name = candidate.account, candidate.account.name
        fix = mismatch(account, gauges.get(name, Gauge()).billing)
        # A CLI that says it in every run is watched there instead.
        doubtful = fix or not METERS[account.provider].reports_in_runs
        if doubtful and fleet.url and name in marks and checks.done.get(name) != marks[name]:
            checks.wanted[name] = marks[name]
            return brief_hold("login_check", f"Finding out who pays for {name}", tx.now)
        return Hold(kind="wrong_billing", reason=fix) if fix else None

    return judge


def check_billing(fleet: Fleet) -> None:
    wanted = fleet.memory(_Checks).wanted
    while wanted:
        name, mark = wanted.popitem()
        if account := fleet.config.accounts.get(name):
            fleet.tasks.spawn(f"finding out who pays for {name}", _check, fleet, account, mark)


def _check(fleet: Fleet, account: Account, mark: object) -> None:
    try:
        reported = fleet.machine(account.machine).probe(billing_source, account.login)
    except Refusal:
        # Its last answer stands. A CLI that cannot answer this cannot run either, and its run will say why.
        if account.machine:
            raise
    else:
        with fleet.store.write() as tx, adjusting(tx, account) as gauge:
            gauge.billing = reported
    fleet.memory(_Checks).done[account.name] = mark


def billing_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    config = fleet.config
    for name, gauge in all_gauges(config, tx).items():
        if fix := mismatch(config.accounts[name], gauge.billing):
            yield Signal(
                kind="wrong_billing",
                group="needs_you",
                subject=name,
                headline=fix,
                detail="Nothing runs on this account until the two agree.",
                remedies=[
                    Remedy(
                        label="Pay per token" if gauge.billing == "api" else "Use the subscription",
                        action="accounts.set",
                        params={"account": name, "billing": gauge.billing},
                        command=f"shiftboss account set {name} --billing {gauge.billing}",
                    ),
                    Remedy(
                        label="Check again",
                        action="accounts.verify",
                        params={"account": name},
                        command=f"shiftboss account verify {name}",
                    ),
                ],
            )
