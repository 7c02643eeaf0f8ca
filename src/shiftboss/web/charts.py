"""The geometry of charts, in percent. Templates draw them as SVG, so a chart needs no script."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_COLOURS = 6


class Slice(NamedTuple):
    colour: int
    top: float
    height: float


class Column(NamedTuple):
    left: float
    width: float
    slices: list[Slice]


class Columns(NamedTuple):
    ceiling: float
    columns: list[Column]


def colours_for(names: Sequence[str]) -> dict[str, int]:
    """Those past the palette share its last colour."""
    return {name: min(number, _COLOURS - 1) for number, name in enumerate(names)}


def stacked(stacks: Sequence[Mapping[str, float | None]], colours: Mapping[str, int]) -> Columns:
    ceiling = round_ceiling(max((sum(filter(None, stack.values())) for stack in stacks), default=0))
    step, columns = 100 / len(stacks), []
    for number, stack in enumerate(stacks):
        top, slices = 100.0, []
        for name, colour in colours.items():
            if amount := stack.get(name):
                top -= 100 * amount / ceiling
                slices.append(Slice(colour, round(top, 2), round(100 * amount / ceiling, 2)))
        columns.append(Column(round((number + 0.16) * step, 2), round(0.68 * step, 2), slices))
    return Columns(ceiling, columns)


def round_ceiling(largest: float) -> float:
    """A number at or above it whose half is round too."""
    if largest <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(largest))
    return next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10, 20) if step * unit >= largest)


def area_under(line: str) -> str:
    """A polyline, closed along the axis."""
    first, last = (point.partition(",")[0] for point in (line, line.rpartition(" ")[2]))
    return f"{first},100 {line} {last},100"


def usage_lines(readings: Sequence[tuple[float, float, float | None]], start: float, end: float) -> list[str]:
    """From (instant, percent, reset), one polyline for each window. Between windows nothing is known."""
    lines: list[list[str]] = []
    ends_at = -math.inf
    for instant, percent, resets_at in readings:
        point = f"{100 * (instant - start) / (end - start):.2f},{100 - min(percent, 100):.1f}"
        if instant >= ends_at:
            # Twice, so that a single reading is drawn as a dot.
            lines.append([point])
        lines[-1].append(point)
        ends_at = resets_at or -math.inf
    return [" ".join(points) for points in lines]
