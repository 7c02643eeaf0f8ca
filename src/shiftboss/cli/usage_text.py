"""Usage in words and bars, for the terminal, menu bars and the tray."""

from datetime import datetime

from shiftboss.cli.output import Data, span

_WIDTH = 20
_SHORT = {"five_hour": "5h", "weekly": "wk", "monthly": "mo"}


def bar(percent: float, width: int = _WIDTH) -> str:
    """Empty only at 0, and full only at 100."""
    filled = width if percent >= 100 else min(max(round(percent * width / 100), percent > 0), width - 1)
    return "█" * filled + "░" * (width - filled)


def colour(percent: float) -> str:
    return "red" if percent >= 90 else "yellow" if percent >= 60 else "green"


def when(instant: str) -> str:
    return datetime.fromisoformat(instant).astimezone().strftime("%a %H:%M")


def reset_text(window: Data) -> str:
    return f"resets {when(window['resetsAt'])}" if window["resetsAt"] else "not open"


def window_text(window: Data) -> str:
    used = f"{window['title']} {window['usedPercent']:.0f}%"
    return f"{used}, {reset_text(window)} (read {span(window['ageSeconds'])} ago)"


def absence(account: Data) -> str:
    """Why there are no windows to show."""
    if account["billing"] == "api":
        return "pays per token"
    return f"no reading: {account['error']}" if account["error"] else "no reading yet"


def brief(account: Data) -> str:
    whole = [window for window in account["windows"] if window["kind"] in _SHORT]
    uses = " ".join(f"{_SHORT[window['kind']]} {window['usedPercent']:.0f}%" for window in whole)
    return f"{account['id']} {uses or ('api' if account['billing'] == 'api' else '?')}"
