import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.cli.transcript import describe_hold


@cli_command()
@click.argument("name", required=False)
def command(name: str | None) -> Data:
    """What holds an agent, routine or ticket, and until when."""
    data = call("fleet.why", name=name)
    for hold in data["holds"]:
        say(f"{hold['subject']}  {hold['title'] or ''}".rstrip(), bold=True)
        say(f"    {describe_hold(hold)}")
    if not data["holds"]:
        say(f"Nothing holds {name}: it is working, or has no work." if name else "Nothing is waiting.")
    return data
