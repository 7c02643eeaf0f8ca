import re

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.editor import edit_text
from shiftboss.cli.output import Data, cli_command, say, warn
from shiftboss.model.errors import Cancelled, InvalidInput, Refusal


@cli_command()
@click.argument("gate")
@click.option("--merge", is_flag=True, help="Also merge this same commit once its CI is green.")
@click.option("--edit", is_flag=True, help="Edit its text in your editor first.")
@click.option("--title", help="Replace the pull request's title.")
@click.option("--text", help="Replace the text of the comment, review or pull request.")
@click.option("--drop", multiple=True, metavar="N,...", help="Leave these entries out of a batch.")
@click.option("--allow-secrets", is_flag=True, help="Publish it although it seems to hold a secret.")
def command(
    gate: str,
    merge: bool,
    edit: bool,
    title: str | None,
    text: str | None,
    drop: list[str],
    allow_secrets: bool,
) -> Data:
    """Approve a gate's exact payload, and deliver it."""
    if edit:
        title, text = _edited(call("gates.show", gate=gate), title, text)
    amendments = {"title": title, "text": text, "drop": _numbers(" ".join(drop))}
    try:
        decided = call("gates.approve", gate=gate, merge=merge, allowSecrets=allow_secrets, **amendments)
    except Refusal as refusal:
        if refusal.category == "notYetDelivered":
            ensure_daemon()
        elif edit:
            warn("\n\n".join(filter(None, ("Your text was:", title, text))))
        raise
    where = f"Its commit is on the branch {decided['branch']}." if decided["branch"] else None
    say(" ".join(filter(None, (f"Approved {decided['gate']['id']}.", where, decided["waiting"]))), fg="green")
    if decided["url"]:
        say(decided["url"])
    # Only the daemon watches a pull request, or continues a run.
    if decided["waiting"] or (decided["url"] and decided["branch"]) or decided["gate"]["class"] == "grant":
        ensure_daemon()
    return decided


def _numbers(typed: str) -> list[str]:
    if not re.fullmatch(r"[0-9\s,;]*", typed):
        raise InvalidInput(f"--drop takes the numbers of entries, such as 2,5, and not {typed[:40]!r}.")
    return re.findall("[0-9]+", typed)


def _edited(detail: Data, title: str | None, text: str | None) -> tuple[str | None, str]:
    """Like a commit message: where there is a title, it is the first line."""
    if detail["text"] is None:
        raise InvalidInput(f"{detail['gate']['id']} has no text to edit.")
    title = title or detail["title"]
    saved = edit_text("\n\n".join(filter(None, (title, text or detail["text"]))) + "\n")
    if not saved or not saved.strip():
        raise Cancelled("The text was left unsaved or empty, so nothing was approved.")
    if not title:
        return None, saved
    title, _, text = saved.strip().partition("\n")
    return title, text.strip()
