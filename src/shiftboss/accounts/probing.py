"""Ask the CLIs for usage, sparingly: on demand, before unattended work, and while someone is watching."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from shiftboss.accounts.gauges import Gauge, gauge_of
from shiftboss.accounts.readings import note_failed_probe, note_probe
from shiftboss.config.account import Account
from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import MINUTE
from shiftboss.model.errors import Refusal
from shiftboss.model.files import locked
from shiftboss.model.text import first_line
from shiftboss.providers.usage import read_usage

FRESH_FOR_WATCHERS = 5 * MINUTE
FRESH_FOR_WORK = 10 * MINUTE


@dataclass
class Wanted:
    """Accounts whose gauge was too old for a wake that nothing else holds."""

    accounts: set[str] = field(default_factory=set)


def needs_probe(gauge: Gauge, fresh_for: float, now: float) -> bool:
    return gauge.next_probe_at <= now and (gauge.unread_runs > 0 or not gauge.read_within(fresh_for, now))


def probe_usage(
    fleet: Fleet, account: Account, purpose: str | None, *, fresh_for: float | None = None
) -> bool:
    """Whether there is a new reading. Without `fresh_for`, neither a recent one nor a backoff stops it."""
    # Two CLIs of one login would race to refresh its token.
    with locked(fleet.home.root / "locks" / f"usage-{account.name}"):
        if fresh_for is not None:
            with fleet.store.read() as tx:
                if not needs_probe(gauge_of(tx, account), fresh_for, tx.now):
                    return False
        try:
            reading = fleet.machine(account.machine).probe(read_usage, account.login)
        except Refusal as refusal:
            with fleet.store.write() as tx:
                note_failed_probe(tx, account, first_line(str(refusal), 200))
            return False
        with fleet.store.write() as tx:
            note_probe(tx, account, reading, purpose)
        return bool(reading.windows)


def probe_all(fleet: Fleet, accounts: Iterable[Account], fresh_for: float | None) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda account: probe_usage(fleet, account, None, fresh_for=fresh_for), accounts))


def probe_in_background(fleet: Fleet, account: Account, purpose: str | None, fresh_for: float) -> None:
    fleet.tasks.spawn(
        f"reading the usage of {account.name}",
        lambda: probe_usage(fleet, account, purpose, fresh_for=fresh_for),
    )


def probe_before_work(fleet: Fleet) -> None:
    wanted = fleet.memory(Wanted).accounts
    while wanted:
        if account := fleet.config.accounts.get(wanted.pop()):
            probe_in_background(fleet, account, "before unattended work", FRESH_FOR_WORK)
