"""A gate, for the terminal."""

import click

from shiftboss.cli.output import Data, dollars
from shiftboss.model.text import count, plain, visible

_CHECK_LOG_LINES = 25
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def check_summary(gate: Data) -> str:
    status = gate["check"]["status"] if gate["check"] else "-"
    return {"failed": "FAILING", "none": "no check"}.get(status, status)


def cost_summary(gate: Data) -> str:
    return (
        dollars(gate["costUsd"])
        if gate["costUsd"] is not None or not gate["tokens"]
        else count(gate["tokens"], "token")
    )


def render_gate(detail: Data) -> str:
    gate, check = detail["gate"], detail["gate"]["check"]
    lines = [click.style(plain(f"{gate['id']}  {gate['title']}"), bold=True), ""]
    lines += [plain(text) + "\n" for text in (gate["summary"], detail["report"]) if text]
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
    lines.append(f"Cost:     {cost_summary(gate)}, by {gate['agent']}")
    lines += [f"Approval: {plain(detail['effect'])}", ""]
    for file in detail["files"]:
        size = "binary" if file["added"] is None else f"+{file['added']} -{file['removed']}"
        path = f"{file['renamedFrom']} → {file['path']}" if file["renamedFrom"] else file["path"]
        lines.append(f"  {visible(path).replace(chr(10), '<U+000A>')}  {size}")
    lines += ["", *map(_diff_line, detail["diff"].split("\n"))]
    if detail["diffIsCut"]:
        lines.append(
            click.style("The diff is too long to show whole. The list above has every file.", fg="yellow")
        )
    return "\n".join(lines).rstrip() + "\n"


def _diff_line(line: str) -> str:
    text = visible(line.removesuffix("\r"))
    return (
        click.style(text, bold=True)
        if line.startswith("diff ")
        else click.style(text, fg=_DIFF_COLOURS.get(line[:1]))
    )
