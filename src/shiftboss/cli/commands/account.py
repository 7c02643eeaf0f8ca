import os
import subprocess
import sys
from typing import Any

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say, session, table
from shiftboss.model.errors import Unavailable

_LOGIN_STATES = {True: "logged in", False: "logged out", None: "not checked"}


@click.group("account")
def command() -> None:
    """Add, log in to, list and remove accounts."""


@cli_command(command)
@click.argument("name")
@click.option("--provider", type=click.Choice(["claude", "codex"]), default="claude", show_default=True)
@click.option("--home", type=click.Path(), help="Adopt this existing home in place.")
@click.option("--default", is_flag=True, help="Use the CLI's default login.")
@click.option("--api-key", is_flag=True, help="Pay per token, with ANTHROPIC_API_KEY or CODEX_API_KEY.")
@click.option("--pass-env", multiple=True, metavar="VARIABLE", help="Hand this variable to the CLI, unread.")
@click.option("--login/--no-login", default=True, help="In a terminal, go on to log in. Default: yes.")
def add(name: str, home: str | None, pass_env: tuple[str, ...], login: bool, **kind: Any) -> Data:
    """Add an account, with a private home of its own."""
    home = home and os.path.abspath(os.path.expanduser(home))
    account = call("accounts.add", account=name, home=home, pass_env=list(pass_env), **kind)
    say(f"Added {name}. Its home is {account['home']}")
    can_log_in = (
        login
        and sys.stdin.isatty()
        and not session.json
        and not (kind["default"] or kind["api_key"] or pass_env)
    )
    if account["loggedIn"] is False and can_log_in:
        _print_warnings(account)
        return _log_in(name, ())
    return _report(account)


@cli_command(command, context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def login(name: str, arguments: tuple[str, ...]) -> Data:
    """Log in through the CLI's own flow, and check the result. ARGUMENTS go to that flow."""
    return _log_in(name, arguments)


@cli_command(command)
@click.argument("name")
def verify(name: str) -> Data:
    """Ask the CLI who is logged in, and who pays."""
    return _report(call("accounts.verify", account=name))


@cli_command(command, "list")
def list_accounts() -> Data:
    """Every account, as last seen."""
    data = call("accounts.list")
    rows = [
        (
            a["id"],
            a["provider"],
            a["plan"] or a["billing"],
            a["email"] or _LOGIN_STATES[a["loggedIn"]],
            a["home"],
        )
        if a["loggedIn"] is not False
        else (a["id"], a["provider"], a["billing"], _LOGIN_STATES[False], a["home"])
        for a in data["accounts"]
    ]
    table(("ACCOUNT", "PROVIDER", "PLAN", "LOGIN", "HOME"), rows)
    for account in data["accounts"]:
        if not account["implied"]:
            _print_warnings(account)
    if any(account["implied"] for account in data["accounts"]):
        say("These are the CLIs' default logins. They serve until you add an account.", dim=True)
    return data


@cli_command(command, "set")
@click.argument("name")
@click.option("--pacing/--no-pacing", default=None, help="Pace unattended work, and keep the reserve.")
@click.option("--overage/--no-overage", default=None, help="Allow paid use beyond the plan's limits.")
@click.option("--reserve", metavar="PERCENT", help="In place of the schedule's.")
@click.option("--billing", type=click.Choice(["subscription", "api"]), help="Who you expect to pay.")
@click.option("--daily-dollars", metavar="AMOUNT", help="Its rail, or off. Default with an API key: 20.")
@click.option("--daily-tokens", metavar="COUNT", help="For Codex, which reports no dollars.")
@click.option("--max-runs", type=int, help="Live runs at one time.")
@click.option("--pings/--no-pings", default=None, help="Include it in the ping plan.")
@click.option("--ping-method", type=click.Choice(["headless", "terminal", "sdk"]))
@click.option(
    "--cloud-routine/--no-cloud-routine", default=None, help="Send its first ping of the day from the cloud."
)
def change(name: str, **settings: Any) -> Data:
    """Change an account's settings."""
    account = call("accounts.set", account=name, **settings)
    say(f"Changed {name}.")
    _print_warnings(account)
    return account


@cli_command(command)
@click.argument("name")
@click.option("--purge", is_flag=True, help="Also delete its home, and the login in it.")
def remove(name: str, purge: bool) -> Data:
    """Remove an account. Its home stays, so adding it again needs no new login."""
    data = call("accounts.remove", account=name, purge=purge)
    say(f"Removed {name}{' and its home' if purge else '. Its home is kept'}.")
    if any(account["implied"] for account in data["accounts"]):
        say("With no account left, the fleet uses the CLIs' default logins again.", fg="yellow")
    return data


def _log_in(name: str, arguments: tuple[str, ...]) -> Data:
    from shiftboss.cli.account_shell import environment_as
    from shiftboss.model.specs import Login
    from shiftboss.providers import PROVIDERS

    login = Login.model_validate(call("accounts.hand_over", account=name, purpose="login")["login"])
    provider = PROVIDERS[login.provider]
    argv = [provider.binary(), *provider.login_arguments.split(), *arguments]
    subprocess.run(argv, env=environment_as(login), stdout=sys.stderr if session.json else None)
    account = call("accounts.verify", account=name)
    if account["loggedIn"] is False:
        raise Unavailable(f"{name} is still logged out. Try again with: shiftboss account login {name}")
    return _report(account)


def _report(account: Data) -> Data:
    if account["loggedIn"]:
        who = f" as {account['email']}" if account["email"] else ""
        say(f"{account['id']} is logged in{who} ({account['plan'] or account['billing']}).", fg="green")
    else:
        say(account["loginFix"])
    for measure, limit in account["rails"].items():
        say(f"It stops for the day at {limit:,.10g} {measure}. `shiftboss account set` changes that.")
    _print_warnings(account)
    return account


def _print_warnings(account: Data) -> None:
    for warning in account["warnings"]:
        say(warning, fg="yellow")
