"""The fleet at a glance: for a prompt, SwiftBar or Waybar."""

import html
import json
import sys
from collections.abc import Iterator
from typing import NamedTuple

from shiftboss.cli.output import Data
from shiftboss.cli.usage_text import absence, bar, brief, window_text
from shiftboss.model.home import Home
from shiftboss.model.text import first_line, plain

_MOST_SIGNALS = 8


class Glance(NamedTuple):
    status: Data
    accounts: list[Data]

    def signals(self, group: str) -> list[Data]:
        return [signal for signal in self.status["signals"] if signal["group"] == group]

    @property
    def paused(self) -> bool:
        return any((s["kind"], s["subject"]) == ("paused", "fleet") for s in self.status["signals"])

    @property
    def state(self) -> str:
        """One word, the most pressing."""
        states = {
            "needs-you": self.signals("needs_you"),
            "stopped": not self.status["daemon"]["running"],
            "paused": self.paused,
            "working": self.signals("working"),
        }
        return next((state for state, applies in states.items() if applies), "idle")

    @property
    def summary(self) -> str:
        needs, working = len(self.signals("needs_you")), len(self.signals("working"))
        parts = {
            f"{needs} need{'s' if needs == 1 else ''} you": needs,
            f"{working} working": working,
            "paused": self.paused,
            "stopped": not self.status["daemon"]["running"],
        }
        return ", ".join(text for text, applies in parts.items() if applies) or "idle"

    def headlines(self) -> list[str]:
        pressing = [*self.signals("needs_you"), *self.signals("working")][:_MOST_SIGNALS]
        return [first_line(plain(f"{signal['subject']}: {signal['headline']}"), 90) for signal in pressing]


def line(glance: Glance) -> str:
    return " · ".join([glance.summary, *map(brief, glance.accounts)])


def waybar(glance: Glance) -> str:
    tooltip = glance.headlines()
    for account in glance.accounts:
        tooltip += [
            f"{account['id']}: {text}"
            for text in [*map(window_text, account["windows"])] or [absence(account)]
        ]
    used = [window["usedPercent"] for account in glance.accounts for window in account["windows"]]
    # Waybar reads both texts as markup.
    shown = {"text": html.escape(line(glance)), "tooltip": html.escape("\n".join(tooltip))}
    fullest = {"percentage": min(round(max(used)), 100)} if used else {}
    return json.dumps(shown | {"class": glance.state, "alt": glance.state} | fullest)


def swiftbar(glance: Glance) -> str:
    return "\n".join(_swiftbar_lines(glance))


def _swiftbar_lines(glance: Glance) -> Iterator[str]:
    yield from (_item(f"Shiftboss: {glance.summary}"), "---")
    yield from map(_item, glance.headlines())
    for account in glance.accounts:
        yield from ("---", _item(brief(account)))
        for window in account["windows"]:
            yield "--" + _item(f"{bar(window['usedPercent'], 10)} {window_text(window)}") + " font=Menlo"
        if not account["windows"]:
            yield "--" + _item(absence(account))
        yield "--" + _command("Terminal as this account", "run", account["id"], terminal=True)
        yield "--" + _command("Log in", "account", "login", account["id"], terminal=True)
    yield from (
        "---",
        _command("Open the dashboard", "open"),
        _command("Refresh usage", "usage", "--refresh"),
    )
    yield _command("Resume", "resume") if glance.paused else _command("Pause", "pause")


def _item(text: str) -> str:
    """After a bar come parameters, and one of those runs a command. Leading dashes make a submenu."""
    return f"{' '.join(text.replace('|', '¦').split()).lstrip('- ')} | emojize=false symbolize=false"


def _command(label: str, *arguments: str, terminal: bool = False) -> str:
    words = (f"SHIFTBOSS_HOME={Home.locate().root}", sys.executable, "-P", "-m", "shiftboss", *arguments)
    params = " ".join(f'param{number}="{word}"' for number, word in enumerate(words, 1))
    return f"{label} | bash=/usr/bin/env {params} terminal={str(terminal).lower()} refresh=true"
