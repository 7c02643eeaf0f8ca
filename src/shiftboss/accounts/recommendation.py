"""Which account to use next: the one whose headroom expires soonest. Pure."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from shiftboss.accounts.gauges import Gauge
from shiftboss.config.account import Account
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.usage import counts_for
from shiftboss.providers.billing import billing_of

# Resets this close together count as one, and the larger headroom wins.
_TIE = 10 * MINUTE
_KNOWN, _UNKNOWN, _PAID, _WINDOW_SPENT, _WEEK_SPENT = range(5)


class _Standing(NamedTuple):
    tier: int
    expires_at: float = math.inf
    headroom: float = 0


def ranked(
    accounts: Sequence[Account], gauges: dict[str, Gauge], model: str | None, now: float
) -> list[Account]:
    """Best first. Equals keep their order."""
    standings = {a.name: _standing(a, gauges[a.name], model, now) for a in accounts}
    rest, order = list(accounts), []
    while rest:
        tier, soonest, _ = min(standings[account.name] for account in rest)
        tied = (a for a in rest if standings[a.name][:2] <= (tier, soonest + _TIE))
        order.append(max(tied, key=lambda account: standings[account.name].headroom))
        rest.remove(order[-1])
    return order


def recommended(accounts: Sequence[Account], gauges: dict[str, Gauge], now: float) -> Account | None:
    """Never one that is spent, and one that pays per token only if there are no others at all."""
    plans = [account for account in accounts if billing_of(account) == "subscription"]
    best = next(iter(ranked(plans or accounts, gauges, None, now)), None)
    return best if best and _standing(best, gauges[best.name], None, now).tier < _WINDOW_SPENT else None


def _standing(account: Account, gauge: Gauge, model: str | None, now: float) -> _Standing:
    if billing_of(account) == "api":
        return _Standing(_PAID)
    levels = [level for level in gauge.windows(now) if counts_for(level.kind, model or gauge.default_model)]
    if not levels:
        return _Standing(_UNKNOWN)
    if full := [level for level in levels if level.used_percent >= 100]:
        return _Standing(
            _WEEK_SPENT if full[-1].length >= DAY else _WINDOW_SPENT, full[-1].resets_at or math.inf
        )
    # What a five-hour window leaves is only lost for good if the week's is, so a week's last day comes first.
    resets = [(level.resets_at, level.length) for level in levels if level.resets_at]
    closing = [reset - DAY for reset, length in resets if length >= DAY and reset - now < DAY]
    soonest = min(closing or [reset for reset, _ in resets], default=math.inf)
    return _Standing(_KNOWN, soonest, min(100 - level.used_percent for level in levels))
