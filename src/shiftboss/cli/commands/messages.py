import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, ago, cli_command, moment, say, table


@cli_command()
@click.argument("message", required=False)
@click.option("--before", metavar="MESSAGE", help="The next page.")
def command(message: str | None, before: str | None) -> Data:
    """List the messages between agents, or read one."""
    if message:
        one = call("messages.read", message=message)
        say(
            f"{one['id']}  {one['sender']} to {one['to']}, {moment(one['sentAt'])}: {one['subject']}",
            bold=True,
        )
        say(one["body"])
        return one
    data = call("messages.list", before=before, limit=50)
    rows = [
        (
            m["id"],
            m["sender"],
            m["to"],
            f"reply to {m['replyTo']}" if m["replyTo"] else m["kind"],
            ago(m["sentAt"]),
            "yes" if m["acknowledgedAt"] else "no",
            m["subject"],
        )
        for m in data["messages"]
    ]
    if rows:
        table(("ID", "FROM", "TO", "KIND", "SENT", "ACKNOWLEDGED", "SUBJECT"), rows)
    else:
        say("No agent has sent a message. `peers` in fleet.toml says who may.")
    return data
