"""What happened, and which requests Shiftboss itself made."""

from shiftboss.web.formats import words
from shiftboss.web.page import Nav, View, Visit, page

_PAGE = 100


@page("/feed", Nav("Activity", "feed", 220, key="f"))
def feed(visit: Visit) -> View:
    wanted = {name: visit.query.get(name) for name in ("agent", "project", "kind")}
    events = visit.call("fleet.feed", before=visit.query.get("before"), limit=_PAGE + 1, **wanted)["events"]
    kinds = [(kind, words(kind)) for kind in visit.call("fleet.feed_kinds")["kinds"]]
    older = events[_PAGE - 1]["id"] if len(events) > _PAGE else None
    return View("feed.html", events=events[:_PAGE], wanted=wanted, older=older, kinds=kinds)


@page("/feed/network")
def network(visit: Visit) -> View:
    return View("network.html", requests=visit.call("network.list", limit=200)["requests"])
