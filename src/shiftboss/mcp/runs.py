"""A run and its tools: the token that is its identity, and what to do when its CLI refuses to call them."""

import secrets

import sqlalchemy as sa

from shiftboss.actions.registry import AGENT, Caller, all_actions
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import clear, obstruct
from shiftboss.mcp.tools import tool_name
from shiftboss.model.clock import DAY
from shiftboss.model.runs import Outcome
from shiftboss.model.specs import RunSpec, Tools
from shiftboss.model.text import first_line
from shiftboss.model.values import secret_hash
from shiftboss.providers.base import MCP_SERVER
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.work import runs
from shiftboss.team.notebook.excerpt import has_tools

PATH = "/mcp"
_LIKELY_RULES = {
    "codex": f"an approval rule for the MCP server `{MCP_SERVER}` in Codex's managed configuration",
    "claude": f"a permissions.deny or permissions.ask rule for mcp__{MCP_SERVER}, "
    "allowManagedPermissionRulesOnly, or a list of allowed or denied MCP servers, in Claude Code's managed settings",
}


def give_tools(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    if not fleet.url or not has_tools(fleet, thread, spec):
        return
    token = secrets.token_urlsafe(32)
    with fleet.store.write(quiet=True) as tx:
        tx.update(runs, run.id, token_hash=secret_hash(token))
    spec.tools = Tools(url=fleet.url + PATH, token=token)


def caller_with_token(fleet: Fleet, token: str) -> Caller | None:
    """A token dies with its run, and with its agent."""
    live = sa.select(*runs.c["id", "agent", "thread_id", "project"])
    with fleet.store.read() as tx:
        run = tx.first(live.where(runs.c.status == "running", runs.c.token_hash == secret_hash(token)))
    if not run or not (agent := fleet.config.agents.get(run.agent)):
        return None
    return Caller(
        "agent", "mcp", agent.name, agent.base_role, run.id, run.thread_id, run.project or agent.project
    )


def notice_denials(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    """A denial comes from the CLI's own rules and never reaches us, so no change of arguments helps."""
    subject = f"account:{run.account}"
    if denied := _withheld(run, outcome.tally.shown_tools) | outcome.tally.denied_tools:
        rule = _LIKELY_RULES.get(run.provider, _LIKELY_RULES["claude"])
        obstruct(
            tx,
            subject,
            "tools_denied",
            f"Allow Shiftboss's tools on {run.account}. The likely cause is {rule}",
            detail="\n".join(f"r{run.id}, {tool}: {first_line(why, 300)}" for tool, why in denied.items()),
            holds_work=False,
            until=tx.now + DAY,
        )
    elif outcome.tally.heard and tx.find(obstacles, subject=subject, kind="tools_denied"):
        # A run without a denial may just not have called a tool, so it takes a day of them.
        clear(tx, subject, "tools_denied", only_lapsed=True)


def _withheld(run: Row, shown: list[str] | None) -> dict[str, str]:
    """Of the tools that every run is given, those that its CLI kept from the model."""
    if shown is None or not run.token_hash:
        return {}
    given = (a.name for a in all_actions().values() if AGENT in a.callers and not a.unless)
    names = (f"mcp__{MCP_SERVER}__{tool_name(name)}" for name in given)
    return {name: "The CLI did not show it to the model." for name in names if name not in shown}
