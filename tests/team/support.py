"""Callers and records for the team's tests."""

import json

import pytest

from shiftboss.actions.registry import Caller
from shiftboss.fleet.threads import open_thread, update_thread
from shiftboss.mcp.tools import list_tools
from shiftboss.model.errors import Refusal
from shiftboss.model.values import new_uid
from shiftboss.store.tables.work import runs


def past_run(world, agent, kind="beat", state="closed", routine=None, **columns):
    """The row of a run that has ended, on a thread of its own."""
    world.fleet.refresh_config()
    project = world.fleet.config.agents[agent].project
    with world.fleet.store.write() as tx:
        thread = open_thread(
            tx,
            kind,
            new_uid(),
            "Earlier work",
            agent=agent,
            project=project,
            data={"routine": routine or agent},
        )
        update_thread(tx, thread.id, state=state)
        times = dict.fromkeys(("started_at", "launched_at", "ended_at"), columns.pop("at", tx.now))
        about = {"agent": agent, "project": project, "account": "scripted", "provider": "scripted"}
        fixed = {"uid": new_uid(), "thread_id": thread.id, "reason": "cron", "status": "succeeded"}
        return tx.insert(runs, **(fixed | about | times | columns))


def run_of(world, agent, **columns):
    """Who the MCP server would say is calling, for one run of this agent."""
    run = past_run(world, agent, state="active", **columns)
    role = world.fleet.config.agents[agent].base_role
    return Caller("agent", "mcp", agent, role, run.id, run.thread_id, run.project)


def tools_of(world, caller):
    return {tool["name"] for tool in list_tools(world.fleet, caller)}


def refused(world, action, /, **params):
    with pytest.raises(Refusal) as refusal:
        world.call(action, **params)
    return f"{refusal.value.category}: {refusal.value}"


def tool(name, /, **arguments):
    return {"tool": name, "input": arguments}


def result(summary, status="done", **more):
    return {"status": status, "summary": summary, "report": "", **more}


def tool_answers(world, run):
    """What our tools told one run of the scripted agent. A refusal is its text."""
    events = world.call("runs.logs", run=run)["events"]
    ours = {event["callId"] for event in events if event["kind"] == "tool_call" and event["tool"] != "Bash"}
    answers = [event for event in events if event["kind"] == "tool_result" and event["callId"] in ours]
    return [answer["text"] if answer["isError"] else json.loads(answer["text"]) for answer in answers]
