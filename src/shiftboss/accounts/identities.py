"""Ask an account's CLI who is logged in, and act on the answer."""

from shiftboss.accounts.gauges import Gauge, adjusting
from shiftboss.accounts.logins import park
from shiftboss.config.account import Account
from shiftboss.config.fleet import Config
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import clear
from shiftboss.model.usage import Identity
from shiftboss.providers.usage import identify


def verify(fleet: Fleet, account: Account) -> Identity:
    identity = fleet.machine(account.machine).probe(identify, account.login)
    with fleet.store.write() as tx, adjusting(tx, account) as gauge:
        if _person(gauge.identity) and _person(identity) not in (None, _person(gauge.identity)):
            # Those were someone else's readings.
            gauge.levels, gauge.read_at = {}, None
        gauge.identity, gauge.plan = identity, identity.plan or gauge.plan
        if identity.logged_in is not None:
            gauge.billing = identity.billing
        gauge.probe_failures, gauge.next_probe_at, gauge.unread_runs = 0, 0, 0
        if identity.logged_in:
            clear(tx, f"account:{account.name}", "logged_out")
        elif identity.logged_in is False and not account.implied:
            park(tx, account)
    return identity


def twins(config: Config, gauges: dict[str, Gauge], account: Account) -> list[str]:
    """Other accounts that are the same login, and so share its quota."""
    person = _person(gauges[account.name].identity)
    return [
        other.name
        for other in config.accounts.values()
        if person
        and other.name != account.name
        and other.provider == account.provider
        and _person(gauges[other.name].identity) == person
    ]


def _person(identity: Identity | None) -> tuple[str, str | None] | None:
    return (identity.email.casefold(), identity.organisation) if identity and identity.email else None
