"""An account's own daily rails. One that pays per token has a rail unless the operator lifts it."""

from collections.abc import Iterator

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.routines.cadence import day_start
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.signals import Hold, Signal
from shiftboss.providers.billing import rails_of
from shiftboss.store.database import Tx
from shiftboss.store.tables.work import runs


def crossed_rails(fleet: Fleet, tx: Tx) -> dict[str, Hold]:
    config, holds = fleet.config, {}
    if not (
        limits := {name: rails for name, account in config.accounts.items() if (rails := rails_of(account))}
    ):
        return {}
    today = sa.select(
        runs.c.account,
        sa.func.sum(runs.c.cost_usd).label("dollars"),
        sa.func.sum(runs.c.input_tokens + runs.c.output_tokens).label("tokens"),
        sa.func.count(runs.c.launched_at).label("runs"),
    ).where(runs.c.started_at >= day_start(tx.now, config.zone), runs.c.account.in_(limits))
    for use in tx.all(today.group_by(runs.c.account)):
        for measure, limit in limits[use.account].items():
            if (used := getattr(use, measure) or 0) >= limit:
                amounts = (
                    f"${used:,.2f} of its ${limit:,.2f}"
                    if measure == "dollars"
                    else f"{used:,} of its {limit:,} {measure}"
                )
                reason = f"For more, raise daily_{measure} of [accounts.{use.account}]: it has used {amounts} today"
                holds[use.account] = Hold(
                    kind="rail", reason=reason, until=day_start(tx.now, config.zone, days_later=1)
                )
    return holds


def account_rail_rule(fleet: Fleet, tx: Tx) -> Judge:
    crossed = crossed_rails(fleet, tx)

    def judge(candidate: Candidate) -> Hold | None:
        return crossed.get(candidate.account.name)

    return judge


def account_rail_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for name, hold in crossed_rails(fleet, tx).items():
        detail = "The count starts again at midnight."
        yield Signal(kind="rail_hit", group="needs_you", subject=name, headline=hold.reason, detail=detail)
