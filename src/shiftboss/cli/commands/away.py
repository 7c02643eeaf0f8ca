from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
def command() -> Data:
    """Say that you are leaving. The desktop is muted, and `back` tells you what you missed."""
    presence = call("presence.set", state="away")
    say("You are away. When you return: shiftboss back")
    if not call("fleet.status")["daemon"]["running"]:
        say("The daemon is stopped, so nothing will run. Start it with: shiftboss up", fg="yellow")
    if not set(call("notifications.list")["channels"]) - {"desktop"}:
        say("Nothing can reach you meanwhile. See: shiftboss notify add --help", fg="yellow")
    return presence
