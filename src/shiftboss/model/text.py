"""Making other people's text safe to show and to name things with."""

import json
import re
import unicodedata
from typing import Any

# Control characters (so every terminal escape), and the marks that reorder or hide text.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


def visible(text: str) -> str:
    """Spell out every character that a terminal would obey or a reader would miss."""
    return _UNSEEN.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)


def uncoloured(text: str) -> str:
    return _COLOUR.sub("", text)


def plain(text: str) -> str:
    """Like `visible`, for prose and logs, where colours and carriage returns are only noise."""
    if text.isprintable():
        return text
    return visible(uncoloured(text).replace("\r\n", "\n").replace("\r", "\n"))


def storable(text: str) -> str:
    """Without what a database refuses: NUL and lone surrogates."""
    return text.encode(errors="replace").decode().replace("\x00", "\ufffd")


def storable_json(value: Any) -> Any:
    """Escapes such as \\ud83d can leave half a surrogate pair in any string. Two halves become one."""
    joined = json.loads(json.dumps(value))
    return json.loads(storable(json.dumps(joined, ensure_ascii=False)))


def slug(text: str, limit: int = 48) -> str:
    """Lower-case ASCII words joined by hyphens; empty if the text has none."""
    bare = unicodedata.normalize("NFKD", text.casefold())
    words = "-".join(re.findall("[a-z0-9]+", "".join(c for c in bare if not unicodedata.combining(c))))
    return words if len(words) <= limit else words[: limit + 1].rpartition("-")[0] or words[:limit]


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def first_line(text: str, limit: int = 120) -> str:
    return clip(" ".join(text.strip().partition("\n")[0].split()), limit)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
