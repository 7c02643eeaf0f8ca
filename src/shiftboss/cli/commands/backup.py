from pathlib import Path

import click

from shiftboss.cli.output import Data, cli_command, say
from shiftboss.model.errors import InvalidInput
from shiftboss.model.home import Home
from shiftboss.model.text import count


@cli_command()
@click.argument("file", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
def command(file: Path) -> Data:
    """Save the fleet's rows, configuration, commits and transcripts to one file, while it runs."""
    from shiftboss.cluster.backups import back_up

    if file.exists() or not file.parent.is_dir():
        raise InvalidInput(
            f"{file} exists already." if file.exists() else f"There is no folder {file.parent}."
        )
    rows = back_up(Home.locate(), file)
    say(f"Saved {count(rows, 'row')} and their files to {file}. It holds no login.")
    return {"file": str(file), "rows": rows}
