"""What needs the operator, what happened while they were away, and what each agent is at."""

from starlette.responses import RedirectResponse, Response

from shiftboss.web.agents import by_need, waiting_threads
from shiftboss.web.page import Nav, View, Visit, page


@page("/", Nav("Home", "home", 0, key="h"))
def home(visit: Visit) -> View | Response:
    if not visit.call("fleet.roster")["agents"]:
        return RedirectResponse("/setup", 303)
    return View(
        "home.html",
        agents=by_need(visit),
        reports=visit.call("workstreams.list")["reports"],
        digest=visit.call("fleet.digest"),
        presence=visit.call("presence.show"),
        holds=waiting_threads(visit),
    )
