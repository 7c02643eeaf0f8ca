import textwrap

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, moment, say


@cli_command()
@click.argument("agent")
@click.option("--search", metavar="WORDS", help="Only the journal entries that have all these words.")
@click.option("--before", type=int, metavar="ENTRY", help="The journal's next page.")
@click.option("--forget-key", "key", metavar="KEY", help="Remove this key from its memory.")
@click.option("--forget-todo", "todo", type=int, metavar="N", help="Remove this todo.")
@click.option("--forget-entry", "entry", type=int, metavar="N", help="Remove this journal entry.")
@click.option("--forget-lesson", "lesson", metavar="GATE", help="Stop telling it of this rejection.")
def command(agent: str, search: str | None, before: int | None, **forgotten: object) -> Data:
    """Read an agent's lessons, memory, todos, inbox and journal, or take something out."""
    if any(value is not None for value in forgotten.values()):
        call("notebook.forget", agent=agent, **forgotten)
    book = call("notebook.read", agent=agent, search=search, before=before)
    sections = {
        "Panel": [book["panel"]] if book["panel"] else [],
        "Lessons": [f"{lesson['gate']}  {lesson['reason']}" for lesson in book["lessons"] or []],
        "Memory": [f"{key}: {value}" for key, value in (book["memory"] or {}).items()],
        "Todos": [f"{todo['id']}  {todo['text']}" for todo in book["todos"] or []],
        "Inbox": [f"{note['sender']}: {note['text']}" for note in book["inbox"] or []],
        "Journal": [f"{e['id']}  {moment(e['createdAt'])}  {e['text']}" for e in book["journal"]],
    }
    for title, items in sections.items():
        if items:
            say(title, bold=True)
        for item in items:
            say(f"  {textwrap.indent(item, '    ').lstrip()}")
    if book["before"]:
        say(f"Older entries: --before {book['before']}", dim=True)
    if not any(sections.values()):
        say("No journal entry matches." if search or before else f"The notebook of {agent} is empty.")
    return book
