"""The team: the manager, sub-agents, messages, agreements and documents."""

from shiftboss.web.page import Nav, View, Visit, page


@page("/team", Nav("Team", "team", 150, key="t"))
def manager(visit: Visit) -> View:
    name = visit.call("team.manager")["agent"]
    said = visit.call("workstreams.timeline", agent=name)["entries"] if name else []
    reply = next((entry for entry in reversed(said) if entry["kind"] == "reply" and entry["text"]), None)
    return View("team/manager.html", manager=name, reply=reply)


@page("/team/subagents")
def subagents(visit: Visit) -> View:
    return View("team/subagents.html", **visit.call("subagents.list"))


@page("/team/messages")
def messages(visit: Visit) -> View:
    listed = visit.call("messages.list", before=visit.query.get("before"))["messages"]
    return View("team/messages.html", messages=[visit.call("messages.read", message=m["id"]) for m in listed])


@page("/team/agreements")
def agreements(visit: Visit) -> View:
    listed = visit.call("agreements.list", before=visit.query.get("before"))
    return View("team/agreements.html", owners=visit.call("fleet.roster")["agents"], **listed)


@page("/team/agreements/{agreement}")
def agreement(visit: Visit, agreement: str) -> View:
    detail = visit.call("agreements.show", agreement=agreement, before=visit.query.get("before"))
    return View("team/agreement.html", **detail)


@page("/team/documents")
def documents(visit: Visit) -> View:
    search = visit.query.get("search", "").strip()
    return View("team/documents.html", search=search, **visit.call("documents.list", containing=search))


@page("/team/document")
def document(visit: Visit) -> View:
    which = {"root": visit.query.get("root"), "path": visit.query.get("path")}
    history = visit.call("documents.history", **which)
    return View("team/document.html", document=visit.call("documents.read", **which), **history)
