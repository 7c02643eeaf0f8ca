from typing import Any, BinaryIO

import click

from shiftboss.cli import backlog_options as shared
from shiftboss.cli.backlog_options import SCORE, call_here, given_text, project_option, say_written, stem
from shiftboss.cli.editor import edit_text
from shiftboss.cli.output import Data, cli_command, moment, say, session, table
from shiftboss.model.errors import InvalidInput, Refusal
from shiftboss.model.text import count


@click.group()
def command() -> None:
    """The tickets on the agent-data branch. It works in any clone, with no daemon."""


@cli_command(command)
@click.argument("words", metavar="TEXT", nargs=-1)
@click.option("--from", "listing", type=click.File("rb"), help="A Markdown list: one ticket for each item.")
@click.option("-f", "--file", type=click.File("rb"), help="Read one ticket's text from this file.")
@click.option("--priority", type=SCORE, help="10 is the most urgent. Default: 5.")
@click.option("--topic", "topics", multiple=True)
@click.option("--after", multiple=True, metavar="TICKET", help="A ticket that it waits on.")
@click.option("--chain", is_flag=True, help="With --from: each waits on the one above it.")
@click.option("--queue", is_flag=True, help="Queue it too.")
@project_option
def add(
    words: tuple[str, ...], listing: BinaryIO | None, file: BinaryIO | None, chain: bool, **given: Any
) -> Data:
    """Write a ticket. The first line is its title; with - as TEXT, it is read from stdin."""
    if (listing and file) or (chain and not listing):
        raise InvalidInput("--from takes the place of --file, and --chain goes with --from.")
    text, verb = given_text(words, listing or file), "Added and queued" if given["queue"] else "Added"
    if not listing:
        data = call_here("tickets.add", text=text, **given)
        return say_written(data, f"{verb} {stem(data['ticket']['file'])}", queued=given["queue"])
    data = call_here("tickets.import", text=text, chain=chain, **given)
    for path in data["tickets"]:
        say(stem(path))
    return say_written(data, f"{verb} {count(len(data['tickets']), 'ticket')}", queued=given["queue"])


@cli_command(command, "list")
@click.option(
    "--state", help="open, queued, waiting, claimed, working, stuck, in_review, delivered or unreadable."
)
@click.option("--topic")
@click.option("--search", help="Words of its name, title or summary.")
@click.option("--planned/--unplanned", default=None)
@click.option("-n", "--limit", type=int, default=100_000, help="Default: all.")
@project_option
def list_tickets(**wanted: Any) -> Data:
    """The open tickets, newest first."""
    data = call_here("tickets.list", **wanted)
    rows = [
        (stem(t["file"]), t["priority"], t["state"].replace("_", " "), _plan(t), t["problem"] or t["title"])
        for t in data["tickets"]
    ]
    if rows:
        table(("TICKET", "PRIORITY", "STATE", "PLAN", "TITLE"), rows)
    else:
        say("No tickets.")
    return data


@cli_command(command)
@click.argument("ticket")
@project_option
def show(**which: Any) -> Data:
    """One ticket, with its plan."""
    data = call_here("tickets.show", **which)
    ticket = data["ticket"]
    facts = [
        ticket["state"].replace("_", " "),
        ticket["problem"],
        ticket["gate"] or ticket["thread"],
        ticket["locked"] and f"claimed by {ticket['lockedBy']} until {moment(ticket['lockedUntil'])}",
    ]
    say(f"{ticket['file']}: {', '.join(filter(None, facts))}", bold=True)
    for text in filter(None, (data["text"], data["plan"])):
        say("\n" + text.removeprefix("\ufeff").strip())
    return data


@cli_command(command)
@click.argument("ticket")
@click.option("--title")
@click.option("--body", help="All that follows the title.")
@click.option("--priority", type=SCORE)
@click.option("--topic", "topics", multiple=True, help='In place of its topics. "" removes them.')
@click.option(
    "--after", multiple=True, metavar="TICKET", help='In place of what it waits on. "" removes that.'
)
@click.option("--waiting", metavar="REASON", help='Hold it. "" lets it go on.')
@click.option("-f", "--file", type=click.File("rb"), help="Its whole new text.")
@project_option
def edit(
    ticket: str, project: str | None, file: BinaryIO | None, topics: Any, after: Any, **given: Any
) -> Data:
    """Change a ticket. With no option, it opens in your editor."""
    given |= {
        name: list(filter(None, items)) for name, items in (("topics", topics), ("after", after)) if items
    }
    given["text"] = given_text((), file) if file else None
    if any(value is not None for value in given.values()):
        data = call_here("tickets.edit", ticket=ticket, project=project, **given)
    else:
        data = _in_editor(ticket, project)
    return say_written(data, f"Saved {stem(data['ticket']['file'])}")


@cli_command(command)
@click.argument("ticket")
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("-f", "--from", "file", type=click.File("rb"), help="Read the plan from this file.")
@click.option("--effort", type=SCORE, help="0 is trivial, 10 takes months.")
@click.option("--uncertainty", type=SCORE, help="0 needs no human decision.")
@project_option
def plan(words: tuple[str, ...], file: BinaryIO | None, **given: Any) -> Data:
    """Store a ticket's plan. Its worker is handed it."""
    data = call_here("tickets.plan", text=given_text(words, file), **given)
    return say_written(data, f"Planned {stem(data['ticket']['file'])}")


@cli_command(command)
@click.argument("ticket")
@shared.holder_option
@shared.force_option
@project_option
def close(**given: Any) -> Data:
    """Remove a ticket, and end the work on it. Git's history keeps its text."""
    data = call_here("tickets.close", **given)
    return say_written(data, f"Closed {stem(data['ticket'])}")


@cli_command(command)
@click.argument("ticket")
@shared.holder_option
@shared.lease_option
@project_option
def claim(**given: Any) -> Data:
    """Claim a ticket, so that nobody else works on it."""
    return shared.say_claimed(call_here("tickets.claim", **given))


@cli_command(command)
@click.argument("ticket")
@shared.holder_option
@shared.force_option
@project_option
def release(**given: Any) -> Data:
    """Give up a claim. In a project of yours, anyone's."""
    return shared.say_released(call_here("tickets.release", **given))


def _plan(ticket: Data) -> str:
    if not ticket["planned"] or ticket["outdated"]:
        return "outdated" if ticket["planned"] else "-"
    scores = (f"{name[0]}{ticket[name]}" for name in ("effort", "uncertainty") if ticket[name] is not None)
    return " ".join(scores) or "yes"


def _in_editor(ticket: str, project: str | None) -> Data:
    import tempfile

    if session.json:
        raise InvalidInput("Say what to change. See: shiftboss ticket edit --help")
    shown = call_here("tickets.show", ticket=ticket, project=project)
    text = edit_text(str(shown["text"]))
    if text is None or text == shown["text"]:
        raise InvalidInput("The ticket was not changed.", outcome="cancelled")
    try:
        path = shown["ticket"]["file"]
        return call_here("tickets.edit", ticket=path, project=project, text=text, version=shown["version"])
    except Refusal as refusal:
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", prefix="ticket-", suffix=".md", delete=False
        ) as draft:
            draft.write(text)
        raise InvalidInput(
            f"{refusal} Your text is kept in {draft.name}", category=refusal.category
        ) from None
