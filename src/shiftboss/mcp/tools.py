"""Actions as tools: their names, their descriptions, and what a refusal tells the agent to do next."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from shiftboss.actions.registry import Action, Caller, all_actions, invoke_discreetly
from shiftboss.actions.schemas import input_schema
from shiftboss.fleet.core import Fleet
from shiftboss.mcp.rate import count_call
from shiftboss.model.errors import Refusal, UnknownTarget
from shiftboss.model.text import storable

_NEXT_STEPS = {
    "invalidInput": "Nothing was changed. Correct the arguments and call again.",
    "unknownTarget": "Check the name or id, and call again.",
    "unavailable": "Go on without it, and say so in your result.",
    "timedOut": "It may still take effect: look before you call again.",
    "hostUnavailable": "Ask the operator to run `shiftboss up`.",
}
_BY_CATEGORY = {
    "permissionDenied": "Do not try again or work around it. Say in your result what you needed.",
    "executionUnsupported": "Do not try again or work around it.",
    "eligibilityChanged": "Do not try again or work around it.",
    "catalogLimitExceeded": "Call again with a filter or a lower limit.",
    "actionBusy": "Call again in a moment.",
}


def tool_name(action: str) -> str:
    """Providers allow no dot in a tool's name."""
    return action.replace(".", "_")


def action_of(tool: str) -> str | None:
    return next((action for action in all_actions() if tool_name(action) == tool), None)


def as_tool(action: Action) -> dict[str, Any]:
    hints = {} if action.writes else {"annotations": {"readOnlyHint": True}}
    schema = input_schema(action.params)
    return {"name": tool_name(action.name), "description": action.description, "inputSchema": schema, **hints}


def list_tools(fleet: Fleet, caller: Caller) -> list[dict[str, Any]]:
    fleet.refresh_config()
    permitted = (action for action in all_actions().values() if action.permits(caller))
    return [as_tool(action) for action in permitted if not action.hindrance(fleet, caller)]


def call_tool(fleet: Fleet, caller: Caller, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    if caller.run_id:
        count_call(fleet, caller.run_id)
    if not (action := action_of(name)):
        known = ", ".join(tool["name"] for tool in list_tools(fleet, caller))
        raise UnknownTarget(f"There is no tool {name[:80]!r}. Yours are: {known}.", category="unknownAction")
    result = invoke_discreetly(fleet, caller, action, arguments)
    return result.model_dump(mode="json", exclude_none=caller.kind == "agent")


def tool_result(call: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    try:
        text, failed = json.dumps(call(), ensure_ascii=False, separators=(",", ":")), False
    except Refusal as refusal:
        usual = _NEXT_STEPS.get(refusal.outcome, _NEXT_STEPS["unavailable"])
        cause = str(refusal).rstrip(".")
        text, failed = f"{refusal.category}: {cause}. {_BY_CATEGORY.get(refusal.category, usual)}", True
    return {"content": [{"type": "text", "text": storable(text)}], "isError": failed}
