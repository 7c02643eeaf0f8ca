"""How much of the disk the home may take."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from shiftboss.config.fields import Table


def _bytes(value: object) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmgt])(i?b?)", str(value).strip().lower())
    if not match:
        raise ValueError(f'{value!r} is not a size such as "500 MB" or "20 GiB"')
    step = 1000 if match[3] == "b" else 1024
    return int(float(match[1]) * step ** ("kmgt".index(match[2]) + 1))


class Disk(Table):
    max_disk: Annotated[int, BeforeValidator(_bytes), Field(gt=0)] = 50 * 2**30
