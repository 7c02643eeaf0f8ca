import os
from typing import Any

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say, table
from shiftboss.cli.project_text import say_registered
from shiftboss.model.errors import Refusal


@click.group()
def command() -> None:
    """The repositories that the fleet works on."""


@cli_command(command)
@click.argument("place", metavar="[PATH-OR-URL]", required=False)
@click.option("--name", help="Default: the repository's.")
@click.option("--setup", help='The command that prepares a checkout. "" for none. Default: detected.')
@click.option("--check", help='The command that a commit must pass. "" for none. Default: detected.')
@click.option("--branch", help="The default branch, where git cannot tell.")
@click.option("--delivery", help="What an approval does: branch, push, pr or merge.")
@click.option("--shared/--local", default=None, help="Push the backlog to origin, and take work from there.")
def add(shared: bool | None, **given: Any) -> Data:
    """Register a repository. For one that is registered, change the settings that you give."""
    backlog = None if shared is None else "shared" if shared else "local"
    data = call("projects.add", cwd=os.getcwd(), backlog=backlog, **given)
    project = data["project"]
    if data["registered"]:
        say_registered(project["name"], project)
    else:
        say(f"{project['name']} is up to date.")
    for note in data["notes"]:
        say(note)
    return data


@cli_command(command, "list")
def list_projects() -> Data:
    """Every project, with the size of its backlog."""
    data = call("projects.list")
    rows = [
        (
            p["name"],
            p["backlog"],
            *("-" if p[key] is None else p[key] for key in ("tickets", "queued")),
            p["problem"] or p["url"] or p["path"],
        )
        for p in data["projects"]
    ]
    if rows:
        table(("PROJECT", "BACKLOG", "TICKETS", "QUEUED", "REPOSITORY"), rows)
    else:
        say("No projects. In a repository, run: shiftboss project add")
    return data


@cli_command(command)
@click.argument("project")
@click.option("--force", is_flag=True, help="Also end its unfinished work, and remove its agents.")
def remove(**given: Any) -> Data:
    """Stop working on a project. Its repository and its backlog stay as they are."""
    data = call("projects.remove", **given)
    say(f"Removed {data['project']}. Its repository is still at {data['path']}")
    return data


@cli_command(command)
@click.argument("name", metavar="[PROJECT]", required=False)
@click.option("--project", hidden=True)
def verify(name: str | None, project: str | None) -> Data:
    """Run its set-up and its check on the default branch, confined as for a run. No model starts."""
    ensure_daemon()
    say("Running set-up and the check, confined…", dim=True)
    data: Data = {"done": False}
    while not data["done"]:
        data = call("projects.verify", project=name or project, cwd=os.getcwd())
    for line in data["lines"]:
        say(line)
    if data["status"] == "failed":
        raise Refusal("Work can start, but its check will fail too until this is mended.", data=data)
    if not data["ok"]:
        raise Refusal("The project is not ready for work.", data=data)
    return data
