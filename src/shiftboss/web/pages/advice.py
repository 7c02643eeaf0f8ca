"""What the advisors suggest, and what came of it."""

from shiftboss.web.page import Nav, View, Visit, page


@page("/advice", Nav("Advice", "bulb", 250))
def advice(visit: Visit) -> View:
    return View("team/advice.html", **visit.call("suggestions.list"))
