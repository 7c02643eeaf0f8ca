"""What needs the operator, what happened while they were away, and what each agent is at."""

from starlette.responses import RedirectResponse, Response

from shiftboss.web.agents import by_need, waiting_threads
from shiftboss.web.page import Nav, View, Visit, page

_MOST_AGENTS = 20


@page("/", Nav("Home", "home", 0, key="h"))
def home(visit: Visit) -> View | Response:
    if not visit.call("fleet.roster")["agents"]:
        return RedirectResponse("/setup", 303)
    agents = by_need(visit)[:_MOST_AGENTS]
    return View(
        "home.html",
        agents=agents,
        reports=visit.call("workstreams.list", agents=[agent["name"] for agent in agents])["reports"],
        digest=visit.call("fleet.digest"),
        presence=visit.call("presence.show"),
        holds=waiting_threads(visit),
    )
