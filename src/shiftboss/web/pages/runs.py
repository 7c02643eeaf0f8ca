"""Runs, their transcripts, and the threads that they belong to."""

from shiftboss.web.page import Data, View, Visit, page

_PAGE = 100


@page("/runs")
def all_runs(visit: Visit) -> View:
    wanted = {name: visit.query.get(name) for name in ("agent", "project", "status")}
    runs = visit.call("runs.list", before=visit.query.get("before"), limit=_PAGE + 1, **wanted)["runs"]
    older = runs[_PAGE - 1]["id"] if len(runs) > _PAGE else None
    return View("runs/all.html", runs=runs[:_PAGE], wanted=wanted, older=older)


@page("/runs/{run}")
def one_run(visit: Visit, run: str) -> View:
    is_raw = bool(visit.query.get("raw"))
    # The open page fetches the transcript's new steps itself, so nothing is read twice.
    log = visit.call("runs.logs", run=run, offset=2**40 if visit.is_refresh or is_raw else 0)
    return View(
        "runs/run.html",
        run=log["run"],
        log=log,
        steps=_steps(log),
        thread=visit.call("threads.show", thread=log["run"]["threadId"]),
        is_raw=is_raw,
        raw=visit.call("runs.raw", run=run, offset=visit.query.get("offset")) if is_raw else None,
    )


@page("/runs/{run}/steps")
def later_steps(visit: Visit, run: str) -> View:
    log = visit.call("runs.logs", run=run, offset=visit.query.get("offset"))
    return View("runs/steps.html", run=log["run"], log=log, steps=_steps(log))


@page("/threads/{thread}")
def one_thread(visit: Visit, thread: str) -> View:
    view = visit.call("threads.show", thread=thread)
    runs = [visit.call("runs.logs", run=run, offset=2**40)["run"] for run in view["runs"][: -_PAGE - 1 : -1]]
    gates = visit.call("gates.decided", thread=thread)["gates"]
    return View("runs/thread.html", thread=view, runs=runs, gates=gates)


def _steps(log: Data) -> list[Data]:
    """Events, with each tool's result inside its call where both are on this page."""
    steps: list[Data] = []
    calls: dict[str, Data] = {}
    for event in log["events"]:
        if event["kind"] == "tool_result" and event["callId"] in calls:
            calls.pop(event["callId"])["result"] = event
        elif event["kind"] not in ("session", "result") and (
            event["text"] or event["kind"].startswith("tool")
        ):
            steps.append(event | {"result": None})
            if event["kind"] == "tool_call":
                calls[event["callId"]] = steps[-1]
    return steps
