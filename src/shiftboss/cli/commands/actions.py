import json
import os
import sys
import time
from typing import Any

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say, table
from shiftboss.cli.outside import MAX_INPUT_BYTES, deadline, execute, get_ready, parse_input
from shiftboss.model.envelope import PROTOCOL_VERSIONS
from shiftboss.model.errors import HostUnavailable, InvalidInput, TimedOut

_timeout = click.option(
    "--timeout", type=click.IntRange(1, 300), default=60, show_default=True, help="Seconds, for all of it."
)
_protocols = click.option(
    "--protocol",
    "protocols",
    type=int,
    multiple=True,
    default=PROTOCOL_VERSIONS,
    help="A protocol version that you speak. May be repeated.",
)


@click.group("actions")
def command() -> None:
    """For outside agents: find and run the actions that are safe for them."""


@cli_command(command, "list")
@click.option("--page-size", type=click.IntRange(1, 100), default=50, show_default=True)
@click.option("--cursor", help="The nextCursor of the page before.")
@_timeout
@_protocols
def list_actions(**request: Any) -> Data:
    """List the safe actions."""
    page = _ask("outside.list", **request)
    rows = [(each["id"], "writes" if each["writes"] else "reads", each["title"]) for each in page["actions"]]
    table(("ACTION", "", "TITLE"), rows)
    if page["nextCursor"]:
        say(f"More: --cursor {page['nextCursor']}", dim=True)
    return page


@cli_command(command)
@click.argument("id")
@_timeout
@_protocols
def describe(**request: Any) -> Data:
    """Describe one, with the JSON Schemas of its input and its result."""
    description = _ask("outside.describe", **request)
    say(f"{description['id']}: {description['description']}", bold=True)
    say(json.dumps(description["inputSchema"], indent=2, ensure_ascii=False))
    return description


@cli_command(command)
@click.argument("id")
@_timeout
@_protocols
def availability(**request: Any) -> Data:
    """Say whether one can be run just now."""
    answer = _ask("outside.availability", **request)
    say(answer["reason"] or f"{answer['id']} is available.")
    return answer


@cli_command(command)
@click.argument("action", metavar="ID")
@click.option(
    "--input-json", default="{}", metavar="JSON", help="Its parameters, as an object. - reads stdin."
)
@click.option("--idempotency-key", metavar="KEY", help="A retry with the same key does not do it again.")
@_timeout
@_protocols
def run(
    action: str, input_json: str, idempotency_key: str | None, timeout: int, protocols: list[int]
) -> Data:
    """Run one. A write starts the daemon if it is stopped; a read does not."""
    end = time.monotonic() + timeout
    with deadline(timeout, InvalidInput(f"The input on stdin did not end within {timeout} s.")):
        raw = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1) if input_json == "-" else os.fsencode(input_json)
    given = parse_input(raw)
    with deadline(end - time.monotonic(), _not_ready(timeout)):
        description = get_ready(action, protocols=protocols)
    afterwards = ""
    if description["writes"]:
        retry = "Retry with the same key for its result." if idempotency_key else "Look before you retry."
        afterwards = f" It may still take effect. {retry}"
    late = TimedOut(f"{action} did not finish within {timeout} s.{afterwards}")
    with deadline(end - time.monotonic(), late, when_cancelled=f"Cancelled.{afterwards}"):
        executed = execute(description, given, idempotency_key=idempotency_key, protocols=protocols)
    say(json.dumps(executed["result"], indent=2, ensure_ascii=False))
    return executed


def _ask(action: str, /, timeout: int, **request: Any) -> Data:
    with deadline(timeout, _not_ready(timeout)):
        return call(action, **request)


def _not_ready(timeout: int) -> HostUnavailable:
    message = f"Shiftboss was not ready within {timeout} s. Nothing was run."
    return HostUnavailable(message, category="registryNotReady")
