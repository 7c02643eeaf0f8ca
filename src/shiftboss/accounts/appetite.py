"""What one run is expected to use, learned from what the account's last runs used. Pure."""

import statistics
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.runs import Window
from shiftboss.model.values import Value

# A reading further than this from a run says more about the operator than about the run.
_NEAR = 15 * MINUTE
# Readings are whole percents, so a ratio of two small rises is mostly rounding.
_ENOUGH_FOR_A_RATIO = 60


class Appetite(Value):
    # In percent of a five-hour window.
    per_run: float = 10
    # The share of a week that a whole five-hour window takes.
    week_per_window: float = 0.12
    seconds: float = 20 * MINUTE


class Sample(NamedTuple):
    at: float
    run_id: int | None
    windows: dict[str, Window]


class PastRun(NamedTuple):
    id: int
    start: float
    end: float


def learn(before: Appetite, samples: Sequence[Sample], runs: Sequence[PastRun]) -> Appetite:
    """Samples come oldest first. Whatever they cannot tell stays as it was."""
    learned = before.model_copy()
    if uses := sorted(use for run in runs if (use := _use_of(run, runs, samples)) is not None):
        # On the high side: guessing low costs the operator's reserve, and guessing high only a wait.
        learned.per_run = min(max(uses[len(uses) * 3 // 4], 2), 50)
    if runs:
        learned.seconds = min(
            max(statistics.median(run.end - run.start for run in runs), 5 * MINUTE), 2 * HOUR
        )
    rises = [(_rise(old, new, "five_hour"), _rise(old, new, "weekly")) for old, new in pairwise(samples)]
    both = [(short, long) for short, long in rises if short is not None and long is not None]
    if (total := sum(short for short, _ in both)) >= _ENOUGH_FOR_A_RATIO:
        learned.week_per_window = min(max(sum(long for _, long in both) / total, 0.02), 0.5)
    return learned


def _use_of(run: PastRun, runs: Sequence[PastRun], samples: Sequence[Sample]) -> float | None:
    own = [sample for sample in samples if sample.run_id == run.id]
    earlier = [s for s in samples if s.run_id != run.id and run.start - _NEAR <= s.at <= run.start]
    later = [s for s in samples if s.run_id is None and run.start < run.end <= s.at <= run.end + _NEAR]
    first, last = earlier[-1:] or own[:1], own[-1:] or later[:1]
    if not first or not last or first[0] is last[0]:
        return None
    rise = _rise(first[0], last[0], "five_hour")
    # Runs that were live together share what the window lost.
    together = sum(max(0, min(run.end, other.end) - max(run.start, other.start)) for other in runs)
    return None if rise is None else rise / max(1, together / max(run.end - run.start, 1))


def _rise(old: Sample, new: Sample, kind: str) -> float | None:
    """None if a reset lies between the two, which hides how much was used."""
    before, after = old.windows.get(kind), new.windows.get(kind)
    if not before or not after or after.used_percent < before.used_percent:
        return None
    if before.resets_at is None:
        return after.used_percent - before.used_percent if new.at - old.at < 5 * HOUR else None
    return after.used_percent - before.used_percent if new.at < before.resets_at else None
