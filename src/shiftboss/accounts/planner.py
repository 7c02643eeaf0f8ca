"""Plan a week of pings from working hours. Pure, and in minutes from Monday 00:00."""

from collections.abc import Iterator
from functools import lru_cache

from shiftboss.accounts.lane_plan import GRID, WINDOW, plan_lane
from shiftboss.config.hours import DAY_MINUTES, WEEK_MINUTES, Block, merge

# A window reaches less than its length beyond the work, so those on either side of such a rest never meet.
_LONG_REST = 2 * WINDOW - 2

Plan = tuple[tuple[int, ...], ...]


@lru_cache(maxsize=16)
def plan_week(blocks: tuple[Block, ...], accounts: int, lanes: int, min_slice: int) -> Plan:
    """Each account's pings, in order. Accounts share out into lanes that are as even as can be."""
    lanes = min(lanes, accounts)
    sizes = [accounts // lanes + (lane < accounts % lanes) for lane in range(lanes)]
    plans = {size: _plan_lane_week(blocks, size, min_slice) for size in set(sizes)}
    return tuple(pings for size in sizes for pings in plans[size])


def _plan_lane_week(blocks: tuple[Block, ...], accounts: int, min_slice: int) -> Plan:
    pings: list[list[int]] = [[] for _ in range(accounts)]
    for stretch in _stretches(blocks):
        # From its own midnight, so that like days are planned once.
        midnight = stretch[0][0] // DAY_MINUTES * DAY_MINUTES
        starts = _plan_stretch(tuple((a - midnight, b - midnight) for a, b in stretch), accounts, min_slice)
        for index, start in enumerate(starts):
            own = starts[index % accounts]
            # Round the clock, 33.6 windows fit a week, so the last is still open at next week's first.
            # An account that is alone in its lane needs it anyway, and the pings after it wait their turn.
            if start + WINDOW <= own + WEEK_MINUTES or (accounts == 1 and start < own + WEEK_MINUTES):
                pings[index % accounts].append((midnight + start) % WEEK_MINUTES)
    return tuple(tuple(sorted(own)) for own in pings)


def _plan_stretch(blocks: tuple[Block, ...], accounts: int, min_slice: int) -> list[int]:
    starts = plan_lane(blocks, accounts, min_slice)
    if all(start + WINDOW <= starts[index % accounts] + WEEK_MINUTES for index, start in enumerate(starts)):
        return starts
    # It has run into next week's beginning, so give each end its half of the rest between them.
    turn = (blocks[0][0] + blocks[-1][1] - WEEK_MINUTES) // (2 * GRID) * GRID
    return plan_lane(blocks, accounts, min_slice, (turn, turn + WEEK_MINUTES)) or starts


def _stretches(blocks: tuple[Block, ...]) -> Iterator[list[Block]]:
    """The week is a circle. It is cut at its longest rest, and again at every long one."""
    if not blocks:
        return
    rests = [(start - blocks[index - 1][1]) % WEEK_MINUTES for index, (start, _) in enumerate(blocks)]
    cut = rests.index(max(rests))
    line = merge([*blocks[cut:], *((a + WEEK_MINUTES, b + WEEK_MINUTES) for a, b in blocks[:cut])])
    stretch = [line[0]]
    for block in line[1:]:
        if block[0] - stretch[-1][1] >= _LONG_REST:
            yield stretch
            stretch = []
        stretch.append(block)
    yield stretch
