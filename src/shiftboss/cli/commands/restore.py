from pathlib import Path

import click

from shiftboss.cli.offline import daemon_away
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.model.home import Home
from shiftboss.model.text import count


@cli_command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
def command(file: Path) -> Data:
    """Go back to a backup. Live runs finish first, and the present state is backed up."""
    from shiftboss.cluster.backups import restore, save_present_state, unpacked

    home = Home.locate()
    with unpacked(home, file) as backup:
        say("Waiting for any live runs to finish. `shiftboss status` shows them.", dim=True)
        with daemon_away(home, "daemon.drain"):
            before = save_present_state(home)
            rows = restore(home, backup)
    say(f"Restored {count(rows, 'row')}. What was there before is in {before}")
    return {"rows": rows, "before": str(before)}
