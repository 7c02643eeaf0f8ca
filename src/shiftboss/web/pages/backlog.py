"""A project's tickets and its queue."""

from starlette.responses import RedirectResponse, Response

from shiftboss.web.page import Data, Nav, View, Visit, page

_MOST_LISTED = 100
_SECTIONS = {
    "Needs you": ("stuck", "unreadable"),
    "In review": ("in_review",),
    "Working": ("working", "claimed"),
    "Queued": ("queued", "waiting"),
    "Delivered": ("delivered",),
    "Not queued": ("open",),
}


@page("/backlog", Nav("Backlog", "backlog", 100, key="b"))
def first_backlog(visit: Visit) -> View | Response:
    if projects := visit.call("fleet.roster")["projects"]:
        return RedirectResponse(f"/backlog/{projects[0]}", 303)
    return View("backlog/none.html")


@page("/backlog/{project}")
def backlog(visit: Visit, project: str) -> View:
    pulls = visit.call("pulls.list", project=project)["pulls"]
    search = visit.query.get("search", "").strip()
    queue = visit.call("queue.list", project=project, limit=_MOST_LISTED)
    listed = visit.call("tickets.list", project=project, search=search, limit=_MOST_LISTED)
    rows = _rows(queue["entries"], listed["tickets"], search)
    return View(
        "backlog/board.html",
        project_name=project,
        sections={
            title: [row for row in rows if row["state"] in states] for title, states in _SECTIONS.items()
        },
        pulls={pull["thread"]: pull for pull in pulls if pull["thread"]},
        holds=_holds(visit),
        search=search,
        is_cut=max(queue["total"], listed["total"]) > _MOST_LISTED,
        warnings=listed["warnings"],
    )


@page("/backlog/{project}/ticket")
def ticket(visit: Visit, project: str) -> View:
    detail = visit.call("tickets.show", project=project, ticket=visit.query.get("file"))
    hold = _holds(visit).get(detail["ticket"]["thread"])
    return View(
        "backlog/ticket.html", project_name=project, detail=detail, ticket=detail["ticket"], hold=hold
    )


def _holds(visit: Visit) -> dict[str, Data]:
    return {hold["subject"]: hold for hold in visit.call("fleet.why", threads_only=True)["holds"]}


def _rows(entries: list[Data], tickets: list[Data], search: str) -> list[Data]:
    """The queue in working order, free text included, and then the tickets that are not in it."""
    by_file = {each["file"]: each for each in tickets}
    rows = []
    for entry in entries:
        own = by_file.pop(entry["ticket"], None)
        if own or search.casefold() in entry["title"].casefold():
            rows.append({"file": entry["ticket"], "entry": entry["text"], "about": own} | entry)
    return rows + [
        each | {"entry": None, "about": each, "claimedBy": each["lockedBy"]} for each in by_file.values()
    ]
