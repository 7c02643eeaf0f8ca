import os
import tomllib
from collections.abc import Callable
from typing import Any

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, json_option, say, table
from shiftboss.cli.roster_text import cadence_of, preview_then_write, previewed, show_agent
from shiftboss.daemon.address import running_daemon
from shiftboss.model.errors import InvalidInput
from shiftboss.model.home import Home

_TEXTS = {
    "role": "See: shiftboss agent roles",
    "project": "A project's name.",
    "prompt": "What each of its beats is to do.",
    "cron": 'Such as "30 8 * * mon-fri", in the fleet\'s time zone.',
    "every": "The least time between beats, such as 6h.",
    "when": "A shell check. A beat runs only if it prints something.",
    "model": "Default: the role's.",
    "effort": "Default: the role's.",
    "timeout": "For one run, such as 20m.",
}
_AMOUNTS = ("max-dollars", "max-turns", "daily-dollars", "daily-tokens", "daily-runs")
_LISTS = {"account": "accounts", "routine": "routines", "on": "on", "after": "after"}


def _settings_options(function: Callable[..., Any]) -> Callable[..., Any]:
    options: list[Callable[..., Any]] = [
        *(click.option(f"--{name}", help=text) for name, text in _TEXTS.items()),
        *(
            click.option(f"--{name}", key, multiple=True, metavar="NAME", help="Repeatable.")
            for name, key in _LISTS.items()
        ),
        *(click.option(f"--{name}", metavar="AMOUNT", help="A limit, or `off`.") for name in _AMOUNTS),
        click.option(
            "--set", "others", multiple=True, metavar="KEY=VALUE", help="Any other key of [agents.NAME]."
        ),
        previewed,
    ]
    for option in reversed(options):
        function = option(function)
    return function


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context) -> Any:
    """Add, change, remove and list agents."""
    return None if context.invoked_subcommand else context.invoke(list_agents)


@cli_command(command, "list")
def list_agents() -> Data:
    """Every agent, with its role and cadence."""
    data = call("agents.list")
    if not data["agents"]:
        say(
            "There are no agents. `shiftboss do` gives a project its worker; `shiftboss agent add` adds others."
        )
        return data
    rows = [
        (
            agent["name"],
            agent["role"],
            agent["project"] or "-",
            ", ".join(seat["account"] for seat in agent["seats"]),
            "; ".join(f"{r['routine']}: {cadence_of(r)}" for r in agent["routines"]) or "on request",
        )
        for agent in data["agents"]
    ]
    table(("AGENT", "ROLE", "PROJECT", "ACCOUNTS", "CADENCE"), rows)
    return data


@cli_command(command)
@click.argument("name")
def show(name: str) -> Data:
    """One agent's accounts, models, cadence and limits."""
    show_agent(data := call("agents.show", agent=name))
    return data


@cli_command(command)
def roles() -> Data:
    """The roles that an agent can have."""
    data = call("roles.list")
    rows = [
        (r["name"], "built-in" if r["builtIn"] else "home", r["problem"] or r["description"])
        for r in data["roles"]
    ]
    table(("ROLE", "FROM", ""), rows)
    return data


@cli_command(command)
@click.argument("name")
@_settings_options
def add(name: str, **options: Any) -> Data:
    """Preview a new agent, and add it to fleet.toml."""
    return _save(name, new=True, unset=(), **options)


@cli_command(command)
@click.argument("name")
@_settings_options
@click.option("--unset", multiple=True, metavar="KEY", help="Go back to the role's default.")
def edit(name: str, **options: Any) -> Data:
    """Preview a change to an agent, and write it to fleet.toml."""
    return _save(name, new=False, **options)


@cli_command(command)
@click.argument("name")
@previewed
def remove(name: str, yes: bool, dry_run: bool) -> Data:
    """Take an agent out of fleet.toml. Its notebook stays."""

    def show_removal(data: Data) -> None:
        say(f"Removing {name}. Its notebook, runs and open gates stay.")
        if data["replacedBy"]:
            say(f"Its project gets the default worker, {data['replacedBy']}.")

    return preview_then_write(
        lambda preview: call("agents.remove", agent=name, preview=preview),
        show_removal,
        yes=yes,
        dry_run=dry_run,
    )


def _save(
    name: str,
    *,
    new: bool,
    yes: bool,
    dry_run: bool,
    unset: tuple[str, ...],
    others: tuple[str, ...],
    **given: Any,
) -> Data:
    settings: Data = {key.replace("-", "_"): None for key in unset}
    for key, value in given.items():
        if isinstance(value, tuple) and value:
            settings[key] = [item.strip() for each in value for item in each.split(",")]
        elif isinstance(value, str):
            settings[key] = value if key in _TEXTS else _typed(value)
    for pair in others:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InvalidInput(f"--set takes KEY=VALUE, not {pair!r}.")
        settings[key.strip().replace("-", "_")] = _typed(value.strip())
    if not new and not settings:
        raise InvalidInput(
            f"Say what to change. See: shiftboss agent edit --help, and shiftboss agent show {name}"
        )
    data = preview_then_write(
        lambda preview: call(
            "agents.save", agent=name, settings=settings, new=new, preview=preview, cwd=os.getcwd()
        ),
        lambda data: show_agent(data["agent"]),
        yes=yes,
        dry_run=dry_run,
    )
    if data["written"] and data["agent"]["routines"] and not running_daemon(Home.locate()):
        say("It runs by itself only while the daemon does: shiftboss up", fg="yellow")
    return data


def _typed(text: str) -> Any:
    """As TOML would read it, or else as text."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
    return value if isinstance(value, int | float | str | list | dict) else text
