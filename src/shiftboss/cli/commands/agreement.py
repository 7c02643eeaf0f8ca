from typing import Any

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, ago, cli_command, moment, say, table
from shiftboss.model.errors import InvalidInput


@click.group()
def command() -> None:
    """Record what an agent owes you, and give your verdict on what it hands in."""


def _intent_options(function: Any) -> Any:
    for flag, name, metavar, text in (
        ("--output", "outputs", "TEXT", "Something that it is to produce."),
        ("--reference", "references", "TEXT", "A ticket, document or address. It is never fetched."),
        ("--boundary", "boundaries", "TEXT", "Something that it must not do."),
        ("--criterion", "criteria", "NAME=TEXT", "How to tell that it is done."),
    ):
        function = click.option(flag, name, multiple=True, metavar=metavar, help=f"{text} Repeatable.")(
            function
        )
    return function


@cli_command(command, "list")
@click.option("--owner", help="Only this agent's.")
@click.option("--before", metavar="AGREEMENT", help="The next page.")
def list_agreements(owner: str | None, before: str | None) -> Data:
    """List the agreements, newest first."""
    data = call("agreements.list", owner=owner, before=before)
    rows = [
        (a["id"], a["owner"], a["revision"], a["state"].replace("_", " "), ago(a["updatedAt"]), a["title"])
        for a in data["agreements"]
    ]
    if rows:
        table(("ID", "OWNER", "REVISION", "STATE", "CHANGED", "OUTCOME"), rows)
    else:
        say("There is no agreement.")
    return data


@cli_command(command)
@click.argument("agreement")
@click.option("--before", type=int, metavar="RECORD", help="Older records.")
def show(agreement: str, before: int | None) -> Data:
    """Show an agreement and its records."""
    data = call("agreements.show", agreement=agreement, before=before)
    head = data["agreement"]
    say(f"{head['id']}  {head['owner']}  revision {head['revision']}  {head['state']}", bold=True)
    _describe(data["intent"])
    for record in data["records"]:
        what = f"{record['kind'].title()} {record['id']} on revision {record['revision']}"
        say(f"\n{what}, by {record['author']}, {moment(record['createdAt'])}", bold=True)
        if (record["kind"], record["revision"]) != ("intent", head["revision"]):
            _describe(record["content"])
    if data["more"]:
        say(f"\nOlder records: --before {data['records'][-1]['id']}", dim=True)
    if data["submission"]:
        say(f"\nNext: shiftboss agreement resolve {head['id']} {data['submission']} accepted --reason TEXT")
    return data


@cli_command(command)
@click.argument("owner", metavar="AGENT")
@click.argument("outcome")
@_intent_options
@click.option("--request-id", help="Makes a retry safe.")
def add(owner: str, outcome: str, request_id: str | None, **parts: tuple[str, ...]) -> Data:
    """Record an agreement. It starts nothing."""
    if not parts["criteria"]:
        raise InvalidInput('Say how to tell that it is done: --criterion "fast=The page loads in 1 s"')
    receipt = call("agreements.create", owner=owner, outcome=outcome, request_id=request_id, **_given(parts))
    say(f"Recorded {receipt['agreement']}. {owner} will hear of it in its next run.")
    return receipt


@cli_command(command)
@click.argument("agreement")
@click.argument("revision", type=int)
@click.option("--outcome")
@_intent_options
@click.option("--request-id", help="Makes a retry safe.")
def revise(agreement: str, revision: int, outcome: str | None, request_id: str | None, **parts: Any) -> Data:
    """Replace the given parts of REVISION, which must be the newest."""
    about = {"agreement": agreement, "revision": revision, "request_id": request_id}
    receipt = call("agreements.revise", outcome=outcome, **about, **_given(parts))
    say(f"{receipt['agreement']} is at revision {receipt['revision']}.")
    return receipt


@cli_command(command)
@click.argument("agreement")
@click.argument("submission", type=int)
@click.argument("verdict", metavar="accepted|changes_requested|rejected")
@click.option("--reason", required=True)
def resolve(agreement: str, submission: int, verdict: str, reason: str) -> Data:
    """Give your verdict on a submission."""
    receipt = call(
        "agreements.resolve", agreement=agreement, submission=submission, verdict=verdict, reason=reason
    )
    say(f"Recorded your verdict on {receipt['agreement']}.")
    return receipt


def _given(parts: dict[str, tuple[str, ...]]) -> Data:
    given: Data = {name: list(values) for name, values in parts.items() if values}
    if "criteria" in given:
        pairs = [text.partition("=") for text in parts["criteria"]]
        given["criteria"] = {name.strip(): text for name, _, text in pairs}
        if not all(equals for _, equals, _ in pairs) or len(given["criteria"]) < len(pairs):
            raise InvalidInput('Give each criterion a name of its own: --criterion "fast=It loads in 1 s"')
    return given


def _describe(content: Data) -> None:
    for name, value in content.items():
        label = "Next steps" if name == "nextSteps" else name.title()
        if isinstance(value, str):
            say(f"  {label}: {value}")
        elif value:
            say(f"  {label}:")
            for item in map(": ".join, value.items()) if isinstance(value, dict) else value:
                say(
                    f"    - {item}" if isinstance(item, str) else f"    - {item['text']} ({item['resolver']})"
                )
