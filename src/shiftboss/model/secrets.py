"""Find credentials in text that is about to leave the machine. A finding never repeats the secret."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

# Where a pattern has a group, that is the secret itself. Every repetition is bounded, so a scan is linear.
_PATTERNS = {
    "private key": r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----",
    "GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36,255}|github_pat_\w{60,255})",
    "GitLab token": r"\bglpat-[\w-]{20,255}",
    "Anthropic key": r"\bsk-ant-[\w-]{32,255}",
    "OpenAI key": r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{32,255}|[A-Za-z0-9]{48}\b)",
    "AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "Google API key": r"\bAIza[\w-]{35}",
    "Slack token": r"\bxox[abeprs]-[A-Za-z0-9-]{20,255}",
    "Slack webhook": r"hooks\.slack\.com/services/(T\w{8,12}/B\w{8,12}/\w{24})",
    "Stripe key": r"\b[rs]k_live_[A-Za-z0-9]{20,255}",
    "npm token": r"\bnpm_[A-Za-z0-9]{36}\b",
    "PyPI token": r"\bpypi-AgE[\w-]{50,1000}",
    "Hugging Face token": r"\bhf_[A-Za-z]{34}\b",
    "SendGrid key": r"\bSG\.[\w-]{22}\.[\w-]{43}",
    "JSON web token": r"(?<![\w-])eyJ[\w-]{10,1000}\.eyJ[\w-]{10,4000}\.[\w-]{20,1000}",
    "password in a URL": r"://[^\s/:@]{0,100}:([^\s/@]{8,200})@(?!localhost\b|127\.0\.0\.1\b)",
    "assigned secret": (
        r"(?i:secret|token|passw(?:or)?d|api[_-]?key|(?:access|secret)[_-]?key)[\"']?[ \t]{0,8}(?::=|=>|[:=])"
        r"[ \t]{0,8}[\"']?([A-Za-z0-9+/_=-]{20,255})(?![\w(.\[])"
    ),
}
# These match by their surroundings alone, so the value has to look random too.
_BITS_NEEDED = {"password in a URL": 2.7, "assigned secret": 3.5}
_PLACEHOLDER = re.compile(r"(?i)example|placeholder|change_?me|your[_-]|xxxxxx|\*\*\*|[$<{%]")


class Secret(NamedTuple):
    kind: str
    # Counted from 1.
    line: int


def find_secrets(text: str) -> list[Secret]:
    """In the order of the text."""
    found, line, position = [], 1, 0
    for start, _, kind in _spans(text):
        line += text.count("\n", position, start)
        position = start
        found.append(Secret(kind, line))
    return found


def redact(text: str) -> str:
    """The text with each secret replaced by its kind."""
    parts, position = [], 0
    for start, end, kind in _spans(text):
        parts += [text[position:start], f"[{kind} removed]"]
        position = end
    return "".join(parts) + text[position:]


@cache
def _compiled() -> dict[str, re.Pattern[str]]:
    # A key's body goes with its header, so that redacting removes it.
    body = r"(?:[^-]{0,8000}-----END [A-Z0-9 ]{0,40}-----)?"
    return {
        kind: re.compile(pattern + body * (kind == "private key"), re.ASCII)
        for kind, pattern in _PATTERNS.items()
    }


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    spans = [
        (*match.span(pattern.groups), kind)
        for kind, pattern in _compiled().items()
        for match in pattern.finditer(text)
        if _looks_real(kind, match[pattern.groups])
    ]
    covered = 0
    # The sort is stable, so of two that start together the more specific kind wins.
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if start >= covered:
            covered = end
            yield start, end, kind


def _looks_real(kind: str, value: str) -> bool:
    if kind == "private key":
        return True
    if _PLACEHOLDER.search(value):
        return False
    if kind not in _BITS_NEEDED:
        return True
    shares = (times / len(value) for times in Counter(value).values())
    bits = -sum(share * math.log2(share) for share in shares)
    return bits >= _BITS_NEEDED[kind] and any(map(str.isdigit, value)) and any(map(str.isalpha, value))
