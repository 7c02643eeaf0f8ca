import logging
import sys

import click

from shiftboss.cli.output import Data, cli_command, say
from shiftboss.model.errors import Unavailable
from shiftboss.model.home import Home


@cli_command()
@click.option(
    "--join", "joining", is_flag=True, help="First read a code from `shiftboss machine add`, on stdin."
)
def command(joining: bool) -> Data:
    """Carry out runs and checks for another machine's fleet, until interrupted."""
    try:
        from shiftboss.cluster.worker import join, work
    except ImportError:
        raise Unavailable("A worker needs the extra `cluster`: install shiftboss[cluster]") from None

    logging.basicConfig(level=logging.CRITICAL, format="%(asctime)s %(message)s")
    logging.getLogger("shiftboss").setLevel(logging.INFO)
    home = Home.locate()
    if joining:
        code = (
            click.prompt("Join code", hide_input=True, err=True)
            if sys.stdin.isatty()
            else sys.stdin.read(10_000)
        )
        say(f"Joined as {join(home, code).machine}. From now on, `shiftboss worker` is enough.")
    work(home)
    return {}
