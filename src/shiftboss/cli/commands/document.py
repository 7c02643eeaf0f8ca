import sys
from typing import BinaryIO

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, moment, say, session
from shiftboss.model.errors import InvalidInput

_MOST_READ = 64 * 1024


@click.group()
def command() -> None:
    """Read and write subject documents: Markdown that outlives the agents."""


@cli_command(command, "list")
@click.argument("root", required=False)
@click.option("--search", metavar="TEXT", help="Only the documents that contain this.")
def list_documents(root: str | None, search: str | None) -> Data:
    """List the documents of every root, or of one."""
    data = call("documents.list", root=root, containing=search)
    for each in data["roots"]:
        say(each["name"], bold=True)
        for entry in each["documents"]:
            say(f"  {entry['path']}  {entry['line'] or ''}".rstrip())
        if each["leftOff"] or not each["documents"]:
            say(f"  and {each['leftOff']} more; use --search" if each["leftOff"] else "  none", dim=True)
    if not data["roots"]:
        say("There is no document root. Add [documents.NAME] to fleet.toml.")
    return data


@cli_command(command)
@click.argument("root")
@click.argument("path")
def show(root: str, path: str) -> Data:
    """Print a document. Its revision goes to stderr."""
    data = call("documents.read", root=root, path=path)
    if sys.stdout.isatty():
        say(data["text"].rstrip("\n"))
    elif not session.json:
        sys.stdout.buffer.write(data["text"].encode())
    if not session.json:
        click.echo(f"Revision {data['revision']}", err=True)
    return data


@cli_command(command)
@click.argument("root")
@click.argument("path")
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--revision", help="The revision that you read. Without it, the document must be new.")
def write(root: str, path: str, file: BinaryIO, revision: str | None) -> Data:
    """Create or replace a document from FILE, or from stdin."""
    if len(content := file.read(_MOST_READ + 1)) > _MOST_READ:
        raise InvalidInput(f"A document has at most {_MOST_READ:,} bytes.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"The text is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    data = call("documents.write", root=root, path=path, text=text, revision=revision)
    say(f"{root}/{path} is at revision {data['revision']}.")
    return data


@cli_command(command)
@click.argument("root")
@click.argument("path")
def history(root: str, path: str) -> Data:
    """Show who changed a document, and how."""
    data = call("documents.history", root=root, path=path)
    for version in data["versions"]:
        author = version["author"] or "edited in the folder"
        say(f"{version['revision']}  {moment(version['createdAt'])}  {author}", bold=True)
        for line in version["diff"].split("\n")[3:]:
            say(line, fg={"+": "green", "-": "red"}.get(line[:1]))
    if not data["versions"]:
        say("Nothing has been written to it through Shiftboss.")
    return data
