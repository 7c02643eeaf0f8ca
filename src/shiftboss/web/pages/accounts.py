"""Usage, logins, working hours and pings."""

from shiftboss.model.clock import MINUTE, from_iso
from shiftboss.model.usage import FIVE_HOURS, WEEK
from shiftboss.web.charts import area_under, colours_for, usage_lines
from shiftboss.web.page import Data, Nav, View, Visit, page
from shiftboss.web.week import pieces


@page("/accounts", Nav("Accounts", "gauge", 200, key="a"))
def accounts(visit: Visit) -> View:
    listed = visit.call("accounts.list")["accounts"]
    return View(
        "accounts/usage.html",
        accounts=listed,
        usage={each["id"]: each for each in visit.call("usage.show", watching=True)["accounts"]},
        history={each["id"]: _history(visit, each["id"]) for each in listed},
        area_under=area_under,
    )


@page("/accounts/hours")
def hours(visit: Visit) -> View:
    schedule = visit.call("schedule.show")
    # Painted hours are planned for, but not saved until the operator says so.
    plan = visit.call("schedule.plan", hours=visit.query.get("hours"))
    windows = [
        (ping["account"], piece)
        for ping in plan["pings"]
        for piece in pieces(ping["weekday"], ping["minute"], ping["minute"] + FIVE_HOURS // MINUTE)
    ]
    return View(
        "accounts/hours.html",
        schedule=schedule,
        plan=plan,
        working=[piece for block in plan["working"] for piece in pieces(**block)],
        windows=windows,
        lanes=list(dict.fromkeys(sorted(name for name, _ in windows))),
        colours_for=colours_for,
    )


@page("/accounts/pings")
def pings(visit: Visit) -> View:
    return View("accounts/pings.html", pings=visit.call("pings.list", limit=100)["pings"])


def _history(visit: Visit, account: str) -> Data:
    readings = visit.call("usage.history", account=account)["readings"]
    return {
        kind: usage_lines(
            [
                (from_iso(each["at"]), w["usedPercent"], w["resetsAt"] and from_iso(w["resetsAt"]))
                for each in readings
                for w in each["windows"]
                if w["kind"] == kind
            ],
            visit.now - WEEK,
            visit.now,
        )
        for kind in ("five_hour", "weekly")
    }
