import os
import re
import sys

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

        segno.make(link["url"]).terminal(compact=True, border=2)
    opened = not (phone or only_print or session.json) and _start_browser(link["url"])
    say("Opening the dashboard. If no browser comes up, use this link:" if opened else "Open this link:")
    say(link["url"], bold=True)
    say("It works once, within ten minutes.", dim=True)
    return link


def _start_browser(url: str) -> bool:
    # Without a display, a text browser would take over the terminal and use up the link.
    if sys.platform != "darwin" and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        return False
    import webbrowser

    return webbrowser.open(url)
