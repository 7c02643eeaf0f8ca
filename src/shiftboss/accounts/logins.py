"""Park an account that is logged out, and notice the next login. Only the CLI ever opens its credentials."""

from dataclasses import dataclass, field

from shiftboss.accounts.login_advice import login_fix
from shiftboss.config.account import Account
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import clear, obstruct
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.files import fingerprint
from shiftboss.model.signals import Hold
from shiftboss.model.values import new_uid
from shiftboss.providers import PROVIDERS
from shiftboss.providers.usage import login_status
from shiftboss.store.database import Tx
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.work import wakes

_PROBE_EVERY = MINUTE


@dataclass
class _Probes:
    daemon: str = field(default_factory=new_uid)
    defaults_sorted_out: bool = False
    # For each parked account: when it was last probed, and its credential file's fingerprint then.
    last: dict[str, tuple[float, str]] = field(default_factory=dict)


def park(tx: Tx, account: Account, *, detail: str | None = None, needs_operator: bool = True) -> None:
    # A CLI calls a dead token logged in, so now and then a run tries; a refused one costs nothing.
    obstruct(
        tx,
        f"account:{account.name}",
        "logged_out",
        f"{login_fix(account)} ({account.name} is logged out)",
        detail=detail or "",
        needs_operator=needs_operator,
        retry=(30 * MINUTE, 4 * HOUR),
        # Without a run's detail it was the CLI that said so, and any later "logged in" from it is news.
        data={"credentials": credential_mark(account)} | ({"status": None} if detail is None else {}),
    )


def parked_accounts(tx: Tx, *, in_force: bool = False) -> set[str]:
    """`in_force` leaves out those on which a run may try again."""
    rows = tx.all(obstacles.select().where(obstacles.c.kind == "logged_out"))
    return {
        row.subject.removeprefix("account:")
        for row in rows
        if not in_force or row.until is None or row.until > tx.now
    }


def parked_credentials(fleet: Fleet) -> object:
    accounts = fleet.config.accounts
    return [credential_mark(accounts[name]) for name in tuple(fleet.memory(_Probes).last) if name in accounts]


def probe_logins(fleet: Fleet) -> float | None:
    probes = fleet.memory(_Probes)
    with fleet.store.read() as tx:
        parked = parked_accounts(tx)
        has_work = tx.find(wakes) is not None
    if has_work and _defaults_to_sort_out(fleet):
        fleet.tasks.spawn("finding out which CLI is logged in", _sort_out_defaults, fleet)
    accounts = [account for account in fleet.config.accounts.values() if account.name in parked]
    probes.last = {
        account.name: probes.last[account.name] for account in accounts if account.name in probes.last
    }
    for account in accounts:
        when, mark = probes.last.get(account.name, (0, None))
        if mark != credential_mark(account) or (has_work and when + _PROBE_EVERY <= tx.now):
            fleet.tasks.spawn(f"probing the login of {account.name}", _probe, fleet, account)
    return min((when + _PROBE_EVERY for when, _ in probes.last.values()), default=None) if has_work else None


def login_check_rule(fleet: Fleet, tx: Tx) -> Judge:
    unsorted = {account.name for account in _defaults_to_sort_out(fleet)}

    def judge(candidate: Candidate) -> Hold | None:
        if candidate.account.name in unsorted:
            return Hold(kind="login_check", reason="Finding out which CLI is logged in")
        return None

    return judge


def _defaults_to_sort_out(fleet: Fleet) -> list[Account]:
    """With both CLIs installed and no account declared, spend no run on the one that is logged out."""
    if fleet.memory(_Probes).defaults_sorted_out:
        return []
    installed = [
        a for a in fleet.config.accounts.values() if a.implied and PROVIDERS[a.provider].find_binary()
    ]
    return installed if len(installed) > 1 else []


def _sort_out_defaults(fleet: Fleet) -> None:
    accounts = _defaults_to_sort_out(fleet)
    try:
        out = [a for a in accounts if PROVIDERS[a.provider].login_status(a.login).logged_in is False]
        with fleet.store.write() as tx:
            for account in out:
                park(tx, account, needs_operator=out == accounts and account is accounts[0])
    finally:
        fleet.memory(_Probes).defaults_sorted_out = True


def _probe(fleet: Fleet, account: Account) -> None:
    mark, subject = credential_mark(account), f"account:{account.name}"
    status = fleet.machine(account.machine).probe(login_status, account.login)
    with fleet.store.write() as tx:
        fleet.memory(_Probes).last[account.name] = (tx.now, mark)
        if not (parked := tx.find(obstacles, subject=subject, kind="logged_out")):
            return
        # A key in the environment can only have changed with a new daemon.
        daemon = fleet.memory(_Probes).daemon if account.pass_env else None
        seen = {"credentials": mark, "status": [*status, daemon]}
        if status.logged_in is not False and seen != seen | parked.data:
            clear(tx, subject, "logged_out")
            _quieten_spare_defaults(tx, account)
        else:
            tx.update(
                obstacles, parked.id, data=seen, until=None if status.logged_in is False else parked.until
            )


def _quieten_spare_defaults(tx: Tx, account: Account) -> None:
    """One default login is enough, so the operator need not hear of the other."""
    if account.implied:
        tx.change(obstacles.update().where(obstacles.c.kind == "logged_out").values(needs_operator=False))


def credential_mark(account: Account) -> str:
    if account.machine:
        return ""
    provider = PROVIDERS[account.provider]
    return str(fingerprint(provider.home(account.login) / provider.credential_file))
