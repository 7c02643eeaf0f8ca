"""Each repository: its CI, its issues, its pull requests and its agents."""

from shiftboss.web.page import Nav, View, Visit, page


@page("/projects", Nav("Projects", "folder", 110, key="p"))
def projects(visit: Visit) -> View:
    return View(
        "projects.html",
        projects=visit.call("projects.list")["projects"],
        standings=visit.call("repositories.list")["projects"],
        pulls=visit.call("pulls.list")["pulls"],
    )
