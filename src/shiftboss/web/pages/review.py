"""Deciding gates."""

from starlette.responses import RedirectResponse, Response

from shiftboss.model.errors import UnknownTarget
from shiftboss.web import highlight
from shiftboss.web.page import Data, Nav, View, Visit, page
from shiftboss.web.patches import FilePatch, parse_patch

# Files past this many lines are still listed, and load when asked for.
_LINES_AT_ONCE = 8_000
_DIFF_TOOLS = {
    "highlighted": highlight.highlighted,
    "spelled_out": highlight.spelled_out,
    "has_hidden_characters": highlight.has_hidden_characters,
}


@page("/review", Nav("Review", "review", 10, key="r"))
def first_gate(visit: Visit) -> View | Response:
    waiting = _open_gates(visit)
    # An open page is not swept away to a gate that has just arrived.
    if waiting and not visit.is_refresh:
        return RedirectResponse(f"/review/{waiting[0]}", 303)
    return View("review/none.html", decided=visit.call("gates.decided")["gates"])


@page("/review/{gate}")
def review(visit: Visit, gate: str) -> View:
    detail = visit.call("gates.show", gate=gate)
    waiting, name = _open_gates(visit), detail["gate"]["id"]
    since = bool(visit.query.get("since") and detail["previousGate"])
    at = waiting.index(name) if name in waiting else None
    others = waiting if at is None else waiting[at + 1 :] + waiting[:at]
    # A gate's diff never changes, so a refresh leaves it out.
    files = [] if visit.is_refresh else _files(detail, since)
    room, shown = _LINES_AT_ONCE, set()
    for number, file in enumerate(files):
        if file.size <= room:
            room -= file.size
            shown.add(number)
    return View(
        "review/gate.html",
        detail=detail,
        gate=detail["gate"],
        project_name=detail["gate"]["project"],
        files=files,
        shown=shown,
        since=since,
        place=None if at is None else f"{at + 1} of {len(waiting)}",
        others=others,
        **_DIFF_TOOLS,
    )


@page("/review/{gate}/files/{number:int}")
def one_file(visit: Visit, gate: str, number: int) -> View:
    files = _files(visit.call("gates.show", gate=gate), bool(visit.query.get("since")))
    if number >= len(files):
        raise UnknownTarget(f"{gate} has no such file.")
    return View("review/lines.html", file=files[number], **_DIFF_TOOLS)


def _open_gates(visit: Visit) -> list[str]:
    """In the attention resolver's order."""
    rank = {signal["subject"]: n for n, signal in enumerate(visit.call("fleet.status")["signals"])}
    names = [gate["id"] for gate in visit.call("gates.list")["gates"]]
    return sorted(names, key=lambda name: rank.get(name, len(rank)))


def _files(detail: Data, since: bool) -> list[FilePatch]:
    if since:
        return parse_patch(detail["diffSinceRevision"] or "")
    files = parse_patch(detail["diff"])
    if detail["diffIsCut"]:
        files[-1].is_cut = True
    parsed = {file.path for file in files}
    return files + [
        FilePatch(
            each["path"],
            each["status"],
            each["renamedFrom"],
            each["oldMode"],
            each["newMode"],
            is_binary=each["added"] is None,
            is_cut=True,
            added=each["added"] or 0,
            removed=each["removed"] or 0,
        )
        for each in detail["files"]
        if each["path"] not in parsed
    ]
