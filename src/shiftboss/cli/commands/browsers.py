import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, ago, cli_command, json_option, say, table
from shiftboss.model.errors import InvalidInput
from shiftboss.model.text import count


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context) -> Data | None:
    """List the browsers that are signed in to the dashboard, or sign them out."""
    if context.invoked_subcommand:
        return None
    listed = call("browsers.list")
    rows = [
        (each["id"], "public_url" if each["isRemote"] else "loopback", ago(each["seenAt"]), each["label"])
        for each in listed["browsers"]
    ]
    if rows:
        table(("ID", "THROUGH", "SEEN", "BROWSER"), rows)
    else:
        say("No browser is signed in. Run: shiftboss open")
    return listed


@cli_command(command)
@click.argument("browser", type=int, required=False)
@click.option("--all", "every", is_flag=True, help="Every browser, and every unused link.")
def revoke(browser: int | None, every: bool) -> Data:
    """Sign a browser out."""
    if every == (browser is not None):
        raise InvalidInput("Give a browser's id, or --all.")
    result = call("browsers.revoke", browser=browser)
    say(f"Signed out {count(result['revoked'], 'browser')}.")
    return result
