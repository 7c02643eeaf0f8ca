import os
import signal
from pathlib import Path

import click

from shiftboss.cli.client import call
from shiftboss.model.errors import InvalidInput, Unavailable


@click.command("run", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.option("--best", is_flag=True, help="Take the account whose headroom expires soonest.")
@click.option("--provider", type=click.Choice(["claude", "codex"]), help="With --best: only among these.")
@click.argument("words", metavar="ACCOUNT [-- ARGS]", nargs=-1, type=click.UNPROCESSED)
def command(best: bool, provider: str | None, words: tuple[str, ...]) -> None:
    """Start the official CLI as an account. ARGS go to it untouched."""
    from shiftboss.accounts.homes import usual_home
    from shiftboss.cli.account_shell import environment_as
    from shiftboss.model.home import Home
    from shiftboss.model.specs import Login
    from shiftboss.providers import PROVIDERS
    from shiftboss.providers.usage import METERS

    if not best and not words:
        raise InvalidInput("Name an account, or use --best. See: shiftboss account list")
    name, arguments = (None, words) if best else (words[0], words[2:] if words[1:2] == ("--",) else words[1:])
    chosen = call("accounts.hand_over", account=name, provider=provider, arguments=len(arguments))
    login = Login.model_validate(chosen["login"])
    binary = PROVIDERS[login.provider].binary()
    usual = usual_home(Home.locate(), login.provider)
    if login.home and Path(login.home) != usual:
        try:
            METERS[login.provider].share_settings(Path(login.home), usual)
        except (Unavailable, OSError) as error:
            click.secho(f"Your MCP servers were not brought along: {error}", fg="yellow", err=True)
    if best:
        click.secho(f"Using {chosen['account']}", dim=True, err=True)
    # Python ignores these, and the CLI would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execve(binary, [binary, *arguments], environment_as(login))
