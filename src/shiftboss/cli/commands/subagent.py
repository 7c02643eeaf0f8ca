import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, ago, cli_command, say, table


@click.group()
def command() -> None:
    """See the sub-agents that agents have started, and prompt one."""


@cli_command(command, "list")
def list_subagents() -> Data:
    """List the sub-agents, newest first."""
    data = call("subagents.list")
    rows = [
        (
            s["id"],
            s["parent"],
            s["agent"],
            s["status"],
            ago(s["createdAt"]),
            (s["commit"] or "-")[:10],
            s["title"],
        )
        for s in data["subagents"]
    ]
    if rows:
        table(("ID", "PARENT", "AGENT", "STATUS", "STARTED", "COMMIT", "TASK"), rows)
    else:
        say("No agent has delegated. `delegate = true` in fleet.toml lets one.")
    return data


@cli_command(command)
@click.argument("subagent")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def prompt(subagent: str, words: tuple[str, ...]) -> Data:
    """Give a sub-agent a note. Its report still goes to its parent."""
    ensure_daemon()
    data = call("subagents.prompt", subagent=subagent, text=" ".join(words))
    say(f"Sent to {data['id']}.")
    return data
