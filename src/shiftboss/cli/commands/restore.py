import time
from pathlib import Path

import click

from shiftboss.cli.offline import daemon_away
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.model.text import count


@cli_command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
def command(file: Path) -> Data:
    """Go back to a backup. Live runs finish first, and the present state is backed up."""
    from shiftboss.cluster.relocation import back_up, restore

    with daemon_away("daemon.drain") as home:
        before = home.root / f"before-restore-{time.time_ns() // 1_000_000}.tar.gz"
        back_up(home, before)
        rows = restore(home, file)
    say(f"Restored {count(rows, 'row')}. What was there before is in {before}")
    return {"rows": rows, "before": str(before)}
