from shiftboss.cli.client import call
from shiftboss.cli.digest_text import print_digest
from shiftboss.cli.output import Data, cli_command


@cli_command()
def command() -> Data:
    """Say that you are back, and read what happened."""
    digest = call("fleet.digest", since=call("presence.set", state="back")["leftAt"])
    print_digest(digest)
    return digest
