"""Who may look, and where the operator is told."""

from shiftboss.web.page import Nav, View, Visit, page


@page("/settings", Nav("Settings", "settings", 300, key="s"))
def settings(visit: Visit) -> View:
    return View(
        "settings.html",
        access=visit.call("browsers.list"),
        channels=visit.call("notifications.list")["channels"],
    )
