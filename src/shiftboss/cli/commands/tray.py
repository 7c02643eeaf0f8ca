import os
import sys

import click

from shiftboss.model.errors import Unavailable


@click.command("tray")
def command() -> None:
    """Show usage and what needs you in the system tray. Needs the extra `tray`."""
    # Qt would abort the process.
    if sys.platform != "darwin" and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        raise Unavailable("There is no desktop here. For a prompt or a bar, see: shiftboss status --format")
    try:
        from shiftboss.cli.tray.app import run_tray
    except ImportError as error:
        raise Unavailable(f"The tray needs the extra `tray`: install shiftboss[tray] ({error})") from None
    run_tray()
