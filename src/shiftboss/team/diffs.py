"""The diff that a gate shows for a text that is in no repository."""

import difflib


def unified_diff(name: str, before: str, after: str) -> str:
    lines = difflib.unified_diff(_lines(before), _lines(after), f"a/{name}", f"b/{name}")
    ended = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return f"diff --git a/{name} b/{name}\n{''.join(ended)}"


def _lines(text: str) -> list[str]:
    # Not splitlines: a form feed or a lone carriage return would hide the start of a line.
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])
