"""Markdown with YAML front matter, as roles and routines are written."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from shiftboss.model.shapes import MAX_DEPTH, check_shape, too_deep
from shiftboss.model.text import first_line, storable_json

MAX_BYTES = 64_000
_DOCUMENT = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
# People leave these unquoted, and YAML would read `*/5`, `@daily`, `[ -f x ]` or `a: b` as its own syntax.
_BARE_LINE = re.compile(
    r"^( *)(cron|when|description):[ \t]+([^\s'\"|>].*)$(?!\n\1[ \t]+\S)", re.MULTILINE | re.IGNORECASE
)


def read_limited(path: Path) -> bytes:
    """One byte more than the limit at most, which `split` then refuses."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def split(content: bytes) -> tuple[dict[str, Any], str]:
    """The keys, in snake_case, and the body. Every value is text, so `on` and `off` stay words."""
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
    try:
        text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not UTF-8 (byte {error.start}): save it as UTF-8") from None
    if "\0" in text:
        raise ValueError("it is not UTF-8: save it as UTF-8")
    if not text.strip():
        raise ValueError("it is empty")
    if not (parts := _DOCUMENT.match(text)):
        if text.lstrip().startswith("---"):
            raise ValueError("its front matter has no closing ---")
        return {}, text.strip()
    first_line_number = text.count("\n", 0, parts.start(1)) + 1
    return snake_keys(_load(parts[1].replace("\xa0", " "), first_line_number)), parts[2].strip()


def snake_keys(table: dict[str, Any]) -> dict[str, Any]:
    """A key without a value counts as absent."""
    return {key.strip().lower().replace("-", "_"): value for key, value in table.items() if value != ""}


def _load(header: str, first_line_number: int) -> dict[str, Any]:
    import yaml

    class Loader(yaml.BaseLoader):
        def fetch_flow_collection_start(self, token_class: Any) -> None:
            # Every token costs the scanner as much as there are open brackets.
            if self.flow_level > MAX_DEPTH:
                raise RecursionError
            super().fetch_flow_collection_start(token_class)

    keys = re.findall(r"^([\w-]+):", header.lower(), re.MULTILINE)
    if twice := next((key for key, times in Counter(keys).items() if times > 1), None):
        raise ValueError(f"{twice} is given twice")
    try:
        table = yaml.load(_BARE_LINE.sub(_quoted, header), Loader)
    except yaml.MarkedYAMLError as error:
        line = first_line_number + (error.problem_mark.line if error.problem_mark else 0)
        raise ValueError(f"line {line} is not valid YAML: {error.problem}") from None
    except RecursionError:
        raise too_deep() from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise ValueError(f"its front matter is not valid YAML: {first_line(str(error))}") from None
    if not isinstance(table, dict | None):
        raise ValueError("its front matter must be lines of `key: value`")
    check_shape(table)
    return dict(storable_json(table or {}))


def _quoted(line: re.Match[str]) -> str:
    indent, key, value = line.groups()
    if key.lower() == "cron":
        value = re.split(r"\s#", value)[0]
    return f"{indent}{key}: {json.dumps(value.strip(), ensure_ascii=False)}"
