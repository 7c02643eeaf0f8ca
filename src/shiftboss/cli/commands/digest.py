import click

from shiftboss.cli.client import call
from shiftboss.cli.digest_text import print_digest
from shiftboss.cli.output import Data, cli_command


@cli_command()
@click.option("--last", metavar="SPAN", help="Such as 12h or 7d.")
@click.option("--since", metavar="TIME", help="Such as 2027-01-04 or '2027-01-04 18:00'.")
def command(last: str | None, since: str | None) -> Data:
    """What happened since you left. No model is used."""
    digest = call("fleet.digest", last=last, since=since and _with_zone(since))
    print_digest(digest)
    return digest


def _with_zone(text: str) -> str:
    from datetime import datetime

    try:
        return datetime.fromisoformat(text.strip()).astimezone().isoformat()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "write it as 2027-01-04 18:00, or use --last 12h.", param_hint="--since"
        ) from None
