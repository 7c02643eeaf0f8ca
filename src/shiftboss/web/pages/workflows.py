"""Workflows: launching one, and following it."""

from shiftboss.web.page import Nav, View, Visit, page


@page("/workflows", Nav("Workflows", "workflow", 160, key="w"))
def workflows(visit: Visit) -> View:
    return View("team/workflows.html", **visit.call("workflows.list"))


@page("/workflows/{workflow}")
def workflow(visit: Visit, workflow: str) -> View:
    return View("team/workflow.html", **visit.call("workflows.show", workflow=workflow))
