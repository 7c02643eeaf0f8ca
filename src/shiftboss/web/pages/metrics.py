"""Spend and outcomes, as charts."""

from datetime import date

from shiftboss.web.charts import colours_for, stacked
from shiftboss.web.page import Nav, View, Visit, page


@page("/metrics", Nav("Metrics", "chart", 210, key="m"))
def metrics(visit: Visit) -> View:
    measured = visit.call("fleet.metrics", days=visit.query.get("days"))
    agents, days = measured["agents"], measured["days"]
    colours = colours_for(sorted(agents, key=lambda name: -(agents[name]["tokens"] or 0)))
    charts = {
        amount: stacked([{name: use[amount] for name, use in day["agents"].items()} for day in days], colours)
        for amount in ("costUsd", "tokens")
    }
    labels = [f"{day.day} {day:%b}" for day in (date.fromisoformat(each["day"]) for each in days)]
    return View("metrics.html", metrics=measured, charts=charts, colours=colours, labels=labels)
