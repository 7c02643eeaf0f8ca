"""Each account's gauge: its latest usage, and how well that is known."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ConfigDict, Field

from shiftboss.accounts.appetite import Appetite
from shiftboss.config.account import Account
from shiftboss.config.fleet import Config
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.runs import Billing, Window
from shiftboss.model.usage import Identity, length_of
from shiftboss.model.values import Value
from shiftboss.providers.billing import billing_of
from shiftboss.providers.usage import METERS
from shiftboss.store.database import Tx
from shiftboss.store.tables.accounts import gauges

# Older than this, a reading no longer counts as one.
_TOO_OLD = HOUR
# How far the provider's clock may be from ours.
CLOCK_SKEW = MINUTE


class Level(Window):
    read_at: float

    @property
    def length(self) -> float:
        return length_of(self.kind)

    def at(self, now: float) -> "Level":
        """Once its reset has passed, the window is closed and empty."""
        if now < (self.resets_at or self.read_at + self.length):
            return self
        return Level(kind=self.kind, used_percent=0, read_at=self.read_at)


class Gauge(Value):
    model_config = ConfigDict(extra="ignore")

    # Which login this describes. An account that is pointed at another starts afresh.
    login: str = ""
    levels: dict[str, Level] = {}
    read_at: float | None = None
    # As the CLI reported it.
    billing: Billing | None = None
    plan: str | None = None
    identity: Identity | None = None
    can_overspend: bool = False
    default_model: str | None = None
    appetite: Appetite = Field(default_factory=Appetite)
    # Runs that have ended since the last reading without giving one.
    unread_runs: int = 0
    probe_failures: int = 0
    probe_error: str | None = None
    next_probe_at: float = 0
    # Its pings, in minutes of the week. Times from before this plan came into force were not missed.
    ping_plan: tuple[int, ...] = ()
    ping_plan_since: float = 0

    def windows(self, now: float) -> list[Level]:
        return sorted((level.at(now) for level in self.levels.values()), key=lambda w: (w.length, w.kind))

    def open_until(self, now: float) -> float | None:
        """When the five-hour window ends, if one is known to be open."""
        level = self.levels.get("five_hour")
        return level.at(now).resets_at if level else None

    def read_within(self, seconds: float, now: float) -> bool:
        return self.read_at is not None and abs(now - self.read_at) < seconds

    def blind(self, now: float) -> bool:
        return not self.read_within(_TOO_OLD, now)

    def take(self, windows: list[Window], now: float, *, complete: bool, sliding: bool = False) -> None:
        """A run's events leave out some windows, so only a `complete` reading removes any."""
        levels = {window.kind: _level(window, now, sliding) for window in windows}
        self.levels = levels if complete else self.levels | levels
        self.read_at, self.unread_runs = now, 0


def _level(window: Window, now: float, sliding: bool) -> Level:
    used, resets_at, latest = max(window.used_percent, 0), window.resets_at, now + length_of(window.kind)
    if resets_at is not None:
        resets_at = round(min(resets_at, latest + CLOCK_SKEW))
        if sliding and used <= 1 and resets_at >= latest - CLOCK_SKEW:
            resets_at = None
    return Level(kind=window.kind, used_percent=used, resets_at=resets_at, read_at=now)


def has_plan(account: Account, gauge: Gauge) -> bool:
    return billing_of(account) == "subscription" and (METERS[account.provider].real or bool(gauge.levels))


def could_cost(account: Account, gauge: Gauge) -> bool:
    """Past its limit the provider would charge, and the operator has not agreed to that."""
    return gauge.can_overspend and not account.overage


def has_five_hour_windows(account: Account, gauge: Gauge) -> bool:
    """A key has no windows, and some plans have only a week."""
    listed = "five_hour" in gauge.levels or not gauge.levels or METERS[account.provider].omits_idle_window
    return listed and billing_of(account) == "subscription"


def all_gauges(config: Config, tx: Tx) -> dict[str, Gauge]:
    stored = {row.account: row.state for row in tx.all(gauges.select())}
    return {name: _gauge(account, stored.get(name)) for name, account in config.accounts.items()}


def gauge_of(tx: Tx, account: Account) -> Gauge:
    row = tx.find(gauges, account=account.name)
    return _gauge(account, row and row.state)


@contextmanager
def adjusting(tx: Tx, account: Account) -> Iterator[Gauge]:
    """The gauge, stored again if it is changed."""
    row = tx.find(gauges, account=account.name)
    gauge = _gauge(account, row and row.state)
    before = gauge.model_dump()
    yield gauge
    if (state := gauge.model_dump()) == before:
        return
    if row:
        tx.update(gauges, row.id, state=state)
    else:
        tx.insert(gauges, account=account.name, state=state)


def _gauge(account: Account, state: object) -> Gauge:
    login = repr((account.provider, account.home, account.machine, account.pass_env, sorted(account.env)))
    if isinstance(state, dict) and state.get("login") == login:
        return Gauge.model_validate(state)
    return Gauge(login=login)
