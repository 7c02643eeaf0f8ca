"""Every agent in a rail, and one of them in full."""

from collections.abc import Callable

from starlette.responses import HTMLResponse, Response

from shiftboss.model.errors import UnknownTarget
from shiftboss.web.agents import by_need, waiting_threads
from shiftboss.web.assets import asset_url
from shiftboss.web.markup import markdown
from shiftboss.web.page import Data, Nav, View, Visit, page

# The panel gets no script, no form and no origin, even when it is opened outside its frame.
_PANEL_POLICY = (
    "sandbox allow-popups allow-popups-to-escape-sandbox; "
    "default-src 'none'; style-src 'self'; font-src 'self'; frame-ancestors 'self'"
)


def _conversation(visit: Visit, agent: str) -> Data:
    return {
        "timeline": visit.call("workstreams.timeline", agent=agent, since=visit.query.get("since")),
        "hold": visit.call("agents.conversation", agent=agent, limit=1)["hold"],
    }


def _work(visit: Visit, agent: str) -> Data:
    return {
        "work": visit.call("workstreams.show", agent=agent),
        "todos": visit.call("notebook.read", agent=agent)["todos"],
        "holds": [hold for hold in waiting_threads(visit) if hold["agent"] == agent],
    }


def _notebook(visit: Visit, agent: str) -> Data:
    place = {name: visit.query.get(name) for name in ("search", "before")}
    return {
        "notebook": visit.call("notebook.read", agent=agent),
        "journal": visit.call("notebook.read", agent=agent, **place),
        "search": place["search"],
    }


def _configuration(visit: Visit, agent: str) -> Data:
    return {"rails": [rail for rail in visit.call("rails.list")["rails"] if rail["agent"] == agent]}


_TABS: dict[str, Callable[[Visit, str], Data]] = {
    "conversation": _conversation,
    "attention": lambda visit, agent: {},
    "work": _work,
    "activity": lambda visit, agent: visit.call("fleet.feed", agent=agent, limit=60),
    "notebook": _notebook,
    "panel": lambda visit, agent: {"panel": visit.call("notebook.read", agent=agent)["panel"]},
    "runs": lambda visit, agent: visit.call("runs.list", agent=agent),
    "configuration": _configuration,
}


@page("/console", Nav("Console", "console", 30, key="c"))
def console(visit: Visit) -> View:
    return View("console/fleet.html", agents=by_need(visit), agent=None, tab=None)


@page("/agents/{name}")
def subject(visit: Visit, name: str) -> View:
    agents, tab = by_need(visit), visit.query.get("tab") or "conversation"
    if not (agent := next((each for each in agents if each["name"] == name), None)):
        raise UnknownTarget(f"There is no agent {name[:80]!r}. It may have been removed from fleet.toml.")
    if tab not in _TABS:
        raise UnknownTarget(f"There is no tab {tab[:80]!r}.")
    is_paused = f"agent:{name}" in visit.call("fleet.roster")["pausedSubjects"]
    shared = {"agents": agents, "agent": agent, "tab": tab, "tabs": list(_TABS), "is_paused": is_paused}
    return View("console/agent.html", project_name=agent["project"], **shared, **_TABS[tab](visit, name))


@page("/agents/{name}/panel")
def panel(visit: Visit, name: str) -> Response:
    text = markdown(visit.call("notebook.read", agent=name)["panel"])
    head = f'<meta charset="utf-8"><title>Panel</title><link rel="stylesheet" href="{asset_url("app.css")}">'
    document = f'<!doctype html><html lang="en">{head}<body class="framed">{text}</body></html>'
    return HTMLResponse(document, headers={"Content-Security-Policy": _PANEL_POLICY})
