from shiftboss import __version__
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.model.envelope import PROTOCOL_VERSION, PROTOCOL_VERSIONS


@cli_command()
def command() -> Data:
    """Print the version. It never starts the daemon."""
    say(f"shiftboss {__version__}")
    return {
        "version": __version__,
        "protocolVersion": PROTOCOL_VERSION,
        "protocolVersions": PROTOCOL_VERSIONS,
    }
