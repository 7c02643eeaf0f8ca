import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say, table


@cli_command()
@click.option("--project", help="Only this project's.")
@click.option("--all", "everything", is_flag=True, help="Also those that were merged or closed.")
def command(project: str | None, everything: bool) -> Data:
    """List the pull requests that Shiftboss watches."""
    data = call("pulls.list", project=project, all=everything)
    rows = [
        (
            f"{pull['repository']}#{pull['number']}",
            "disowned" if pull["disowned"] and pull["state"] == "open" else pull["state"],
            pull["ci"],
            pull["repairs"],
            pull["title"],
        )
        for pull in data["pulls"]
    ]
    if rows:
        table(("PULL REQUEST", "STATE", "CI", "REPAIRS", "TITLE"), rows)
    else:
        say("No pull request is being watched.")
    return data
