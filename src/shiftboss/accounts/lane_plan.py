"""The best windows for one lane of accounts over one stretch of work. Pure, and in minutes.

Windows are equally long, so in start order they can go round the accounts in turn and take their slices
in that same order. A plan is then a pattern (which windows get a slice, and which only cover a gap) and
start times. Every constraint but one only pushes starts later, so a pattern has one earliest solution,
found by pushing until nothing moves. The exception, that the first window is open when work begins,
says whether the pattern is feasible.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from shiftboss.config.hours import Block

WINDOW = 300
# The provider counts a window from the last such mark before its first request.
GRID = 10
# Far more than any single day needs. It bounds the search over days that no night separates.
_SEARCH_STEPS = 12_000
_NEVER = 10**9

Pattern = tuple[bool, ...]


@lru_cache(maxsize=256)
def plan_lane(
    blocks: tuple[Block, ...], accounts: int, min_slice: int, bounds: Block | None = None
) -> list[int]:
    """Window i goes to account i % accounts. Empty if no plan keeps its windows within `bounds`."""
    lane = _Lane(blocks, accounts, min_slice, bounds or (blocks[0][0] - WINDOW + 1, _NEVER))
    pattern = lane.best_pattern()
    return lane.balanced(pattern) if pattern else []


def _on_grid(minute: int) -> int:
    return -(-minute // GRID) * GRID


class _Lane:
    def __init__(self, blocks: tuple[Block, ...], accounts: int, min_slice: int, bounds: Block) -> None:
        self.accounts, self.min_slice = accounts, min_slice
        self.starts, self.ends = [start for start, _ in blocks], [end for _, end in blocks]
        self.worked_by = [0, *accumulate(end - start for start, end in blocks)]
        self.roomy = [block for block in blocks if block[1] - block[0] >= min_slice]
        self.last_slice_starts = [end - min_slice for _, end in self.roomy]
        self.earliest, self.latest = _on_grid(bounds[0]), min(bounds[1] - WINDOW, self.ends[-1] - 1)
        self.steps = 0

    def best_pattern(self) -> Pattern:
        """The most slices, and then the fewest windows."""
        most = self._more_slices([], -_NEVER)
        if most and self._solve((True,) * most, []):
            return (True,) * most
        best = self._first_fit()
        stack: list[tuple[Pattern, list[int]]] = [((False,), []), ((True,), [])]
        self.steps = 0
        while stack and self.steps < _SEARCH_STEPS:
            pattern, floor = stack.pop()
            if not (solved := self._solve(pattern, floor, complete=False, lean=True)):
                continue
            starts, cursor = solved
            if best and _merit(pattern + (True,) * self._more_slices(starts, cursor)) <= _merit(best):
                continue
            if (not best or _merit(pattern) > _merit(best)) and self._solve(pattern, starts):
                best = pattern
            stack += [((*pattern, False), starts), ((*pattern, True), starts)]
        return best

    def balanced(self, pattern: Pattern) -> list[int]:
        """Give every window as many working minutes of its own as can be, and then centre them."""
        solved = self._solve(pattern, [])
        assert solved
        starts, least, most = solved[0], 0, min(WINDOW, self.worked_by[-1] // len(pattern))
        while least < most:
            share = (least + most + 1) // 2
            if solved := self._solve(pattern, starts, share=share):
                starts, least = solved[0], share
            else:
                most = share - 1

        def can_shift(minutes: int) -> bool:
            shifted = [start + minutes for start in starts]
            return (self._solve(pattern, shifted, share=least) or [None])[0] == shifted

        slack = next(minutes for minutes in range(0, 2 * WINDOW, GRID) if not can_shift(minutes + GRID))
        return [start + slack // (2 * GRID) * GRID for start in starts]

    def _first_fit(self) -> Pattern:
        """A good plan without a search: cover the work with as few windows as can be, then add slices."""
        pattern: Pattern = ()
        uncovered = self.starts[0]
        while uncovered < _NEVER:
            pattern += (False,)
            uncovered = self._next_work(uncovered // GRID * GRID + WINDOW)
        if not self._solve(pattern, []):
            return ()
        floor: list[int] = []
        for index in range(len(pattern)):
            upgraded = (*pattern[:index], True, *pattern[index + 1 :])
            if solved := self._solve(upgraded, floor):
                pattern, floor = upgraded, solved[0]
        index = 0
        while self.accounts > 1 and index <= len(pattern) and self.steps < _SEARCH_STEPS:
            longer = (*pattern[:index], True, *pattern[index:])
            pattern = longer if self._solve(longer, []) else pattern
            index += 1
        return pattern

    def _solve(
        self,
        pattern: Pattern,
        floor: Sequence[int],
        *,
        complete: bool = True,
        lean: bool = False,
        share: int = 0,
    ) -> tuple[list[int], int] | None:
        """The earliest starts at or after `floor`, and where the last slice ends.

        `lean` demands that each window without a slice covers work that no other does.
        """
        starts = [*floor, *[self.earliest] * (len(pattern) - len(floor))]
        if complete:
            starts[-1] = max(starts[-1], _on_grid(self.ends[-1] - WINDOW))
        while True:
            self.steps += len(pattern)
            if (cursor := self._push_later(pattern, starts, lean, share)) is None:
                return None
            moved = False
            for index in range(len(starts) - 2, -1, -1):
                # A window must last until the next begins, or until the work before that has ended.
                if (needed := _on_grid(self._work_until(starts[index + 1]) - WINDOW)) > starts[index]:
                    starts[index], moved = needed, True
            if starts[0] > self.starts[0]:
                return None
            if not moved:
                return starts, cursor

    def _push_later(self, pattern: Pattern, starts: list[int], lean: bool, share: int) -> int | None:
        cursor, shared, gap = -_NEVER, 0, -_NEVER
        for index, sliced in enumerate(pattern):
            start = max(starts[index], self._free_at(starts, index), _on_grid(gap + 1))
            gap = -_NEVER
            if lean and not sliced:
                gap = self._next_work(starts[index - 1] + WINDOW) if index else self.starts[0]
                start = max(start, _on_grid(gap + 1 - WINDOW))
            while start <= self.latest:
                slice_end = self._slice_end(max(cursor, start)) if sliced else cursor
                share_end = max(shared, self._worked(start)) + share if share else 0
                last = max(slice_end, self._when_worked(share_end)) if share else slice_end
                if last <= start + WINDOW:
                    break
                start = _on_grid(last - WINDOW)
            else:
                return None
            starts[index], cursor, shared = start, slice_end, share_end
        return cursor

    def _more_slices(self, starts: list[int], cursor: int) -> int:
        """How many could follow if coverage did not matter."""
        starts, before = list(starts), len(starts)
        while True:
            self.steps += 1
            start = self._free_at(starts, len(starts))
            while start <= self.latest and (end := self._slice_end(max(cursor, start))) > start + WINDOW:
                start = _on_grid(end - WINDOW)
            if start > self.latest:
                return len(starts) - before
            starts.append(start)
            cursor = end

    def _free_at(self, starts: list[int], index: int) -> int:
        after_own = starts[index - self.accounts] + WINDOW if index >= self.accounts else self.earliest
        return max(after_own, starts[index - 1]) if index else after_own

    def _slice_end(self, minute: int) -> int:
        index = bisect_left(self.last_slice_starts, minute)
        return max(minute, self.roomy[index][0]) + self.min_slice if index < len(self.roomy) else _NEVER

    def _next_work(self, minute: int) -> int:
        index = bisect_right(self.ends, minute)
        return max(minute, self.starts[index]) if index < len(self.ends) else _NEVER

    def _work_until(self, minute: int) -> int:
        """The end of the last working minute before this one."""
        index = bisect_left(self.starts, minute)
        return min(minute, self.ends[index - 1]) if index else -_NEVER

    def _worked(self, minute: int) -> int:
        index = bisect_left(self.starts, minute)
        return self.worked_by[index] - max(0, self.ends[index - 1] - minute) if index else 0

    def _when_worked(self, minutes: int) -> int:
        index = bisect_left(self.worked_by, minutes)
        return self.ends[index - 1] - (self.worked_by[index] - minutes) if index <= len(self.ends) else _NEVER


def _merit(pattern: Pattern) -> tuple[int, int]:
    return sum(pattern), -len(pattern)
