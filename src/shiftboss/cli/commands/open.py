import os
import re
import sys
from collections.abc import Mapping

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say, session

_PAGES_BY_LETTER = {"g": "review", "r": "runs", "t": "threads"}


@cli_command()
@click.argument("page", default="")
@click.option("--phone", is_flag=True, help="Show a QR code that pairs a phone through public_url.")
@click.option("--print", "only_print", is_flag=True, help="Print the link, and start no browser.")
def command(page: str, phone: bool, only_print: bool) -> Data:
    """Open the dashboard with a one-time link. PAGE is a name such as review, or an id such as g12."""
    ensure_daemon()
    if re.fullmatch(r"[grt]\d+", page):
        page = f"{_PAGES_BY_LETTER[page[0]]}/{page}"
    link = call("browsers.link", phone=phone, page="/" + page.lstrip("/"))
    if phone and not session.json:
        import segno

        segno.make(link["url"], micro=False).terminal(compact=True, border=2)
    show_link(link, None if phone or only_print or session.json else os.environ)
    return link


def show_link(link: Data, environment: Mapping[str, str] | None) -> None:
    """Print it and, given the operator's environment, hand it to their browser."""
    # Without a display, a text browser would take over the terminal and use up the link.
    if environment and (
        sys.platform == "darwin" or environment.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}
    ):
        import subprocess

        quiet = subprocess.DEVNULL
        # In a session of its own, so that Ctrl-C here does not end the browser.
        opener = [sys.executable, "-I", "-m", "webbrowser", "-t", link["url"]]
        subprocess.Popen(
            opener, env=environment, cwd="/", stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
        say("Opening the dashboard. If no browser comes up, use this link:")
    else:
        say("Open this link:")
    say(link["url"], bold=True)
    say("It works once, within ten minutes.", dim=True)
