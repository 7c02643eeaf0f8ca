"""The workers."""

from shiftboss.web.page import Nav, View, Visit, page


@page("/machines", Nav("Machines", "machine", 290))
def machines(visit: Visit) -> View:
    return View("machines.html", **visit.call("machines.list"))
