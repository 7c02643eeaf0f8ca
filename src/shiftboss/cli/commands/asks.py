from shiftboss.cli.client import call
from shiftboss.cli.output import Data, ago, cli_command, say


@cli_command()
def command() -> Data:
    """List agents' open questions."""
    data = call("asks.list")
    for ask in data["asks"]:
        say(f"{ask['id']}  {ask['agent']}, {ago(ask['createdAt'])}", bold=True)
        for line in (*ask["question"].splitlines(), *ask["detail"].splitlines()):
            say(f"    {line}")
        for number, reply in enumerate(ask["replies"], 1):
            say(f"    --reply {number}  {reply}", fg="cyan")
    if not data["asks"]:
        say("No question is open.")
    return data
