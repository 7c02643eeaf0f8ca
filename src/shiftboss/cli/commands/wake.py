import shlex
import shutil
import subprocess

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.host.wake_service import WakeService
from shiftboss.model.errors import Refusal, Unavailable
from shiftboss.model.home import Home

_only_print = click.option("--print", "only_print", is_flag=True, help="Show the commands, and run none.")


@click.group("wake")
def command() -> None:
    """Wake a sleeping machine for pings and for work that is due."""


@cli_command(command)
@_only_print
def install(only_print: bool) -> Data:
    """Install the helper that sets the hardware clock. It runs as root, so this uses sudo."""
    service = WakeService(Home.locate())
    service.home.create()
    data = _as_root(service.install_commands(), only_print)
    if not only_print:
        say(f"Installed {service.helper}. It does nothing until: shiftboss wake enable")
    return data


@cli_command(command)
@_only_print
def uninstall(only_print: bool) -> Data:
    """Remove the helper and its alarms."""
    service = WakeService(Home.locate())
    if not service.installed:
        say("The wake helper is not installed.")
        return {"commands": []}
    if not only_print:
        call("schedule.set", wake=False)
    return _as_root(service.uninstall_commands(), only_print)


@cli_command(command)
def enable() -> Data:
    """Have the helper wake this machine."""
    schedule = call("schedule.set", wake=True)
    say("Waking is on. With its lid closed, a laptop needs mains power.")
    return schedule


@cli_command(command)
def disable() -> Data:
    """Have the helper clear its alarms, and set no more."""
    schedule = call("schedule.set", wake=False)
    say("Waking is off.")
    return schedule


def _as_root(commands: list[list[str]], only_print: bool) -> Data:
    if not only_print and not shutil.which("sudo"):
        raise Unavailable("sudo is not installed. Run what --print shows as root.")
    for argv in commands:
        say(shlex.join(["sudo", *argv]), dim=not only_print)
        if not only_print and subprocess.run(["sudo", *argv], stdout=2).returncode:
            raise Refusal(f"This failed, and what follows it was not run: sudo {shlex.join(argv)}")
    return {"commands": commands}
