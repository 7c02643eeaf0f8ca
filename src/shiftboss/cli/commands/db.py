import click

from shiftboss.cli.offline import connecting_as_the_daemon, daemon_away
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.model.home import Home
from shiftboss.model.text import count


@click.group()
def command() -> None:
    """Move the fleet to PostgreSQL."""


@cli_command(command)
@click.argument("url")
def move(url: str) -> Data:
    """Copy the fleet to an empty PostgreSQL database, verify it, and switch over. Live runs go on."""
    from shiftboss.cluster.relocation import empty_database, move_database

    home = Home.locate()
    with (
        connecting_as_the_daemon(home),
        empty_database(home, url) as target,
        daemon_away(home, "daemon.stop"),
    ):
        rows = move_database(home, target, url)
    say(
        f"Copied and verified {count(rows, 'row')}. fleet.toml now names the new database; the old one is kept."
    )
    return {"rows": rows}


@cli_command(command)
@click.confirmation_option(prompt="Has the old coordinator stopped for good?")
def adopt() -> Data:
    """Make this home the coordinator of its database, in place of one that is gone."""
    from shiftboss.cluster.ownership import claim_database, release_database
    from shiftboss.cluster.relocation import open_store
    from shiftboss.config.file import ConfigFile

    home = Home.locate()
    with daemon_away(home, "daemon.stop"), open_store(home, ConfigFile(home).current.database) as store:
        release_database(store)
        claim_database(home, store)
    say("This home is now the coordinator.")
    return {}
