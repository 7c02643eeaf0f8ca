"""Read TOML that a person wrote."""

import re
import tomllib
from typing import Any

from shiftboss.model.shapes import check_shape, too_deep

# The parser takes quadratic time over a dotted key. No sentence or address has this many dots in a row.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){200}""")


def read_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError` with the cause."""
    if _ENDLESS_KEY.search(text):
        raise too_deep()
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep() from None
    check_shape(table)
    return table
