"""A gate, for the terminal."""

from textwrap import indent
from typing import Any

import click

from shiftboss.cli.output import Data
from shiftboss.model.money import dollars
from shiftboss.model.text import count, plain, visible

_CHECK_LOG_LINES = 25
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def check_summary(gate: Data) -> str:
    status = gate["check"]["status"] if gate["check"] else "-"
    return {"failed": "FAILING", "none": "no check"}.get(status, status)


def cost_summary(gate: Data) -> str:
    if not gate["run"]:
        return "-"
    return (
        dollars(gate["costUsd"])
        if gate["costUsd"] is not None or not gate["tokens"]
        else count(gate["tokens"], "token")
    )


def render_gate(detail: Data, *, since_revision: bool = False) -> str:
    gate, check = detail["gate"], detail["gate"]["check"]
    lines = [click.style(plain(f"{gate['id']}  {gate['title']}"), bold=True), ""]
    lines += [indent(plain(text), "  ") + "\n" for text in (gate["summary"], detail["report"]) if text]
    if check:
        about = check["command"] or "this diff is untested; set `check` in fleet.toml"
        colour = {"passed": "green", "failed": "red"}.get(check["status"], "yellow")
        lines.append(f"Check:    {click.style(check_summary(gate), fg=colour)} ({plain(about)})")
        lines += [f"          {plain(check['note'])}"] if check["note"] else []
        if check["status"] == "failed":
            lines += [
                f"          {line}"
                for line in plain(detail["checkLog"]).strip().splitlines()[-_CHECK_LOG_LINES:]
            ]
    lines += [
        *_risk_lines(detail),
        *_base_lines(detail["baseMoved"]),
        *_opinion_lines(detail["secondOpinion"]),
    ]
    lines += _labelled("Note", detail["notes"]) + _labelled("Failed", [gate["failure"]], fg="red")
    if gate["run"]:
        lines.append(f"Cost:     {cost_summary(gate)}, by {gate['agent']}")
    lines += [f"Approval: {plain(detail['effect'])}", ""]
    if detail["text"] is not None:
        lines += _text_block(detail["title"], detail["text"])
    for entry in detail["entries"]:
        labels = f"  [{', '.join(entry['labels'])}]" if entry["labels"] else ""
        lines += _text_block(f"{entry['number']}. {entry['title']}{labels}", entry["body"])
    lines += map(_file_line, detail["files"])
    diff = detail["diff"]
    if detail["previousGate"] and since_revision:
        diff = detail["diffSinceRevision"]
        lines += ["", click.style(f"Only what has changed since {detail['previousGate']}:", fg="yellow")]
    elif detail["previousGate"]:
        lines += [
            "",
            f"For only what has changed since {detail['previousGate']}: shiftboss gates {gate['id']} --since",
        ]
    lines += ["", *map(_diff_line, diff.removesuffix("\n").split("\n"))] if diff else []
    if detail["diffIsCut"]:
        lines.append(
            click.style("The diff is too long to show whole. The list above has every file.", fg="yellow")
        )
    return "\n".join(lines).rstrip() + "\n"


def _labelled(label: str, texts: list[str | None], **style: Any) -> list[str]:
    """No line of an agent's text starts at the margin, where it could pass for one of ours."""
    lines = [line for text in texts if text for line in plain(text).split("\n")]
    return [
        f"{label + ':' if number == 0 else '':<10}{click.style(line, **style) if style else line}"
        for number, line in enumerate(lines)
    ]


def _risk_lines(detail: Data) -> list[str]:
    risk = detail["gate"]["risk"]
    secrets = [
        f"{each['kind']} in {each['path'] or 'a message'}, line {each['line']}" for each in detail["secrets"]
    ]
    colour = risk and {"high": "red", "elevated": "yellow"}.get(risk["level"])
    return _labelled("Risk", [risk["level"], *risk["reasons"]] if risk else [], fg=colour) + _labelled(
        "Secrets", [*secrets], fg="red"
    )


def _base_lines(moved: Data | None) -> list[str]:
    if not moved:
        return []
    if moved["conflicts"]:
        return _labelled(
            "Base", [f"{moved['name']} has moved; CONFLICTS in {', '.join(moved['conflicts'])}"], fg="red"
        )
    clean = f"{moved['name']} has moved; it still merges cleanly"
    if moved["check"] == "failed":
        log = moved["checkLog"].strip().splitlines()[-_CHECK_LOG_LINES:]
        return _labelled("Base", [f"{clean}, but the check then FAILS", *log], fg="red")
    return _labelled("Base", [f"{clean} and passes the check" if moved["check"] else clean])


def _opinion_lines(opinion: Data | None) -> list[str]:
    if not opinion:
        return []
    verdict = f"{opinion['verdict']} ({opinion['provider']})" if opinion["verdict"] else opinion["status"]
    findings = [
        f"{each['severity']}: {':'.join(str(part) for part in (each['path'], each['line']) if part)} {each['text']}"
        for each in opinion["findings"]
    ]
    colour = {"block": "red", "concerns": "yellow"}.get(opinion["verdict"])
    return _labelled("Opinion", [verdict, opinion["summary"], *findings], fg=colour)


def _text_block(title: str | None, text: str) -> list[str]:
    heading = [click.style(f"  | {visible(title)}", bold=True), "  |"] if title else []
    return [*heading, *(f"  | {visible(line)}".rstrip() for line in text.split("\n")), ""]


def _file_line(file: Data) -> str:
    size = "binary" if file["added"] is None else f"+{file['added']} -{file['removed']}"
    path = f"{file['renamedFrom']} → {file['path']}" if file["renamedFrom"] else file["path"]
    if file["symlink"] is not None:
        size = f"symbolic link to {file['symlink']}"
    elif file["submodule"]:
        size = "submodule"
    elif file["newMode"] and file["newMode"] != (file["oldMode"] or "100644"):
        size += (
            ", now executable"
            if file["newMode"] == "100755"
            else f", mode {file['oldMode']} → {file['newMode']}"
        )
    return visible(f"  {path}  {size}").replace("\n", "<U+000A>")


def _diff_line(line: str) -> str:
    text = visible(line.removesuffix("\r"))
    return (
        click.style(text, bold=True)
        if line.startswith("diff ")
        else click.style(text, fg=_DIFF_COLOURS.get(line[:1]))
    )
