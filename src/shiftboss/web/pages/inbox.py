"""Every signal, in the resolver's order."""

from shiftboss.web.page import Nav, View, Visit, page


@page("/inbox", Nav("Inbox", "inbox", 20, key="i"))
def inbox(visit: Visit) -> View:
    return View("inbox.html")
