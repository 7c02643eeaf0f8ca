"""Spend and outcomes, as charts."""

from datetime import date

from shiftboss.web.charts import colours_for, stacked
from shiftboss.web.page import Nav, View, Visit, page

# No agent can have this name.
_OTHERS = ""


@page("/metrics", Nav("Metrics", "chart", 210, key="m"))
def metrics(visit: Visit) -> View:
    measured = visit.call("fleet.metrics", days=visit.query.get("days"))
    agents, days = measured["agents"], measured["days"]
    colours = colours_for([*agents, _OTHERS])
    uses = [day["agents"] | {_OTHERS: day["others"]} for day in days]
    charts = {
        amount: stacked([{name: use[amount] for name, use in day.items()} for day in uses], colours)
        for amount in ("costUsd", "tokens")
    }
    labels = [f"{day.day} {day:%b}" for day in (date.fromisoformat(each["day"]) for each in days)]
    return View("metrics.html", metrics=measured, charts=charts, colours=colours, labels=labels)
