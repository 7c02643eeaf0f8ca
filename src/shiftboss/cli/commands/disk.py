import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say, table
from shiftboss.model.sizes import size_text


@cli_command()
@click.option("--free", is_flag=True, help="Evict the checkouts of parked threads, and idle caches, now.")
def command(free: bool) -> Data:
    """Show what the home takes on disk, against max_disk."""
    use = call("disk.free" if free else "disk.show")
    table(("WHAT", "SIZE"), [(name, size_text(size)) for name, size in use["parts"].items()])
    say(f"{size_text(use['total'])} of max_disk = {size_text(use['limit'])}, in {use['home']}")
    return use
