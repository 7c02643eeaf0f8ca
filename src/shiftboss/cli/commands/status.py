from itertools import groupby

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, ago, cli_command, say
from shiftboss.model.text import count, first_line

_COLOURS = {"needs_you": "yellow", "working": "green"}


@cli_command()
@click.option(
    "--format", "form", type=click.Choice(["line", "swiftbar", "waybar"]), help="For a prompt or a menu bar."
)
def command(form: str | None) -> Data:
    """What needs you, and what is going on."""
    status = call("fleet.status")
    if form:
        from shiftboss.cli import glance

        # These are polled all day, so they show the last readings and start no CLI.
        say(getattr(glance, form)(glance.Glance(status, call("usage.show")["accounts"])))
        return status
    daemon = status["daemon"]
    state = "draining" if daemon["draining"] else "running"
    say(
        f"Daemon {state} at {daemon['url']} (pid {daemon['pid']})" if daemon["running"] else "Daemon stopped",
        dim=True,
    )
    for group, signals in groupby(status["signals"], lambda signal: signal["group"]):
        say(f"\n{group.replace('_', ' ').capitalize()}", bold=True, fg=_COLOURS.get(group))
        for signal in signals:
            _print_signal(signal)
    if status["waiting"]:
        say(f"\n{count(status['waiting'], 'thread')} waiting. `shiftboss why` says for what.")
    elif not status["signals"]:
        say('Nothing needs you. Queue work in a repository with: shiftboss do "…"')
    return status


def _print_signal(signal: Data) -> None:
    since = f" ({ago(signal['since'])})" if signal["since"] else ""
    say(f"  {signal['subject']}  {signal['headline']}{since}")
    if signal["detail"]:
        say(f"      {first_line(signal['detail'], 160)}", dim=True)
    commands = [remedy["command"] for remedy in signal["remedies"] if remedy["command"]]
    if commands and signal["group"] == "needs_you":
        say(f"      {'  |  '.join(commands)}", fg="cyan")
