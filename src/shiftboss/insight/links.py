"""Where in the dashboard a notification leads."""

import re
from collections.abc import Sequence


def with_link(body: str, public_url: str | None, subjects: Sequence[str]) -> str:
    """To the gate if it is about one, and otherwise to the inbox. The link lets nobody in."""
    if not public_url:
        return body
    is_one_gate = len(subjects) == 1 and re.fullmatch(r"g\d+", subjects[0])
    return f"{body}\n{public_url}/{f'review/{subjects[0]}' if is_one_gate else 'inbox'}"
