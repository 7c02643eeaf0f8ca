import os

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, ago, cli_command, say, session, table, warn
from shiftboss.model.money import dollars


@click.group()
def command() -> None:
    """Launch and follow workflows: stages of read-only runs that end in a report or in tickets."""


@cli_command(command, "list")
def list_workflows() -> Data:
    """List the workflows that can be launched, and those that were."""
    data = call("workflows.list")
    table(("NAME", "WHAT IT DOES"), [(a["name"], a["error"] or a["description"]) for a in data["available"]])
    rows = [
        (
            w["id"],
            w["name"],
            w["project"],
            w["state"],
            _progress(w),
            dollars(w["costUsd"]),
            ago(w["createdAt"]),
        )
        for w in data["workflows"]
    ]
    if rows:
        say()
        table(("ID", "NAME", "PROJECT", "STATE", "NODES", "COST", "LAUNCHED"), rows)
    return data


@cli_command(command)
@click.argument("name")
@click.argument("words", metavar="[INPUT]", nargs=-1)
@click.option("--project", help="A project's name or path. Default: the repository around this directory.")
@click.option("--agent", help="Whose accounts, model and rails to use. Default: the project's worker.")
def launch(name: str, words: tuple[str, ...], project: str | None, agent: str | None) -> Data:
    """Get a workflow's estimate, as a gate. Approving that starts it."""
    ensure_daemon()
    request = " ".join(words) or None
    data = call("workflows.launch", name=name, input=request, project=project, agent=agent, cwd=os.getcwd())
    say(f"{data['workflow']}: {data['estimate']}")
    say(f"Start it with: shiftboss approve {data['gate']}", bold=True)
    return data


@cli_command(command)
@click.argument("workflow")
@click.option("--report", "only_report", is_flag=True, help="Print only its report, as Markdown.")
def show(workflow: str, only_report: bool) -> Data:
    """Show a workflow's nodes and its report."""
    data = call("workflows.show", workflow=workflow)
    head = data["workflow"]
    if not only_report:
        cost = dollars(head["costUsd"])
        say(f"{head['id']}  {head['name']} on {head['project']}: {head['state']}, cost {cost}", bold=True)
        if rows := [
            (n["thread"], n["stage"], n["status"], n["summary"] or n["title"]) for n in data["nodes"]
        ]:
            table(("THREAD", "STAGE", "STATUS", "RESULT"), rows)
        for remark in data["remarks"]:
            say(remark, fg="yellow")
    if data["report"]:
        say(data["report"] if only_report else f"\n{data['report']}")
    elif only_report and not session.json:
        warn(f"{head['id']} is {head['state']}, and has no report.")
    step = {"failed": "retry", "paused": "raise"}.get(head["state"])
    if not only_report and (step or head["gate"]):
        say(f"Next: shiftboss {f'workflow {step} {workflow}' if step else 'gates ' + head['gate']}")
    return data


@cli_command(command)
@click.argument("workflow")
def retry(workflow: str) -> Data:
    """Run the failed nodes again. Finished ones are kept."""
    ensure_daemon()
    return _announce(call("workflows.retry", workflow=workflow))


@cli_command(command, "raise")
@click.argument("workflow")
def raise_rail(workflow: str) -> Data:
    """Double the rail that has paused a workflow."""
    ensure_daemon()
    return _announce(call("workflows.raise", workflow=workflow))


@cli_command(command)
@click.argument("workflow")
def cancel(workflow: str) -> Data:
    """End a workflow, and stop its live runs."""
    return _announce(call("workflows.cancel", workflow=workflow))


def _announce(data: Data) -> Data:
    say(f"{data['workflow']['id']} is {data['workflow']['state']}.")
    return data


def _progress(workflow: Data) -> str:
    return f"{workflow['nodesDone']}/{workflow['nodesKnown']} ({workflow['stage']})"
