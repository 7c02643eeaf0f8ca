"""Simulate a week of a full queue beside an operator, with and without pacing.

The rules, the gauge and the learning are the product's own. The plan, the runs and the operator are models:
each week draws its reset time, the size of its week in windows, and the size of its runs afresh.
"""

import random
import statistics
from dataclasses import dataclass, field
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from shiftboss.accounts.appetite import PastRun, Sample, learn
from shiftboss.accounts.gauges import Gauge
from shiftboss.accounts.pacing import Facts, must_stop, pace, spent
from shiftboss.config.hours import working_spans
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.runs import Window
from shiftboss.model.usage import FIVE_HOURS, WEEK

MONDAY = datetime(2027, 1, 4, tzinfo=UTC).timestamp()
RESERVE, MAX_RUNS = 40, 2
# The rules were tuned on the seeds below 100. Whoever tunes them on these must move on to others.
FIRST_SEED = 1_000
# Percent of a five-hour window an hour. The first stays within the reserve, and the second does not.
STEADY, HEAVY = (2, 8), (4, 16)


@dataclass
class Plan:
    week_ends: float
    week_per_window: float
    week: float = 0
    window: float = 0
    window_ends: float | None = None

    def roll(self, now):
        if self.window_ends and now >= self.window_ends:
            self.window, self.window_ends = 0, None

    def draw(self, now, percent):
        if self.window >= 100 or self.week >= 100:
            return False
        self.window_ends = self.window_ends or now - now % (10 * MINUTE) + FIVE_HOURS
        self.window += percent
        self.week += percent * self.week_per_window
        return True

    def reading(self):
        return [
            Window(kind="five_hour", used_percent=int(self.window), resets_at=self.window_ends),
            Window(kind="weekly", used_percent=int(self.week), resets_at=self.week_ends),
        ]


@dataclass
class Run:
    id: int
    start: float
    end: float
    per_minute: float


@dataclass
class Result:
    week_used: float = 0
    spare_used: float = 0
    mornings_kept: list[bool] = field(default_factory=list)
    limits_in_working_hours: int = 0
    limits_outside: int = 0


class Week:
    def __init__(self, seed, paced, appetite):
        self.random, self.paced, self.appetite = random.Random(seed), paced, appetite
        self.start = MONDAY + self.random.randrange(168) * HOUR
        self.plan = Plan(self.start + WEEK, self.random.uniform(0.08, 0.18))
        self.run_size = self.random.uniform(4, 20)
        self.working = working_spans("mon-fri 9-18", ZoneInfo("UTC"), self.start, self.start + 3 * WEEK)
        self.hourly = [self.random.uniform(*appetite) for _ in range(168)]
        self.gauge, self.samples, self.past, self.live = Gauge(), [], [], []
        self.result, self.fleet_use, self.demand, self.refusing, self.held_until = Result(), 0, 0, False, 0

    def simulate(self):
        for now in range(int(self.start), int(self.start + WEEK), MINUTE):
            self.plan.roll(now)
            if any(first == now for first, _ in self.working):
                room = min(100 - self.plan.window, (100 - self.plan.week) / self.plan.week_per_window)
                self.result.mornings_kept.append(room >= RESERVE)
            at_work = any(first <= now < last for first, last in self.working)
            refused = [
                at_work and not self.operator_works(now),
                *(not self.advance(r, now) for r in [*self.live]),
            ]
            if any(refused) and not self.refusing:
                self.result.limits_in_working_hours += at_work
                self.result.limits_outside += not at_work
            self.refusing = any(refused)
            self.admit(now)
        self.result.week_used = min(self.plan.week, 100)
        self.result.spare_used = 100 * self.fleet_use / (100 - self.demand)
        return self.result

    def operator_works(self, now):
        percent = self.hourly[int((now - self.start) // HOUR)] / 60
        self.demand += percent * self.plan.week_per_window
        return self.plan.draw(now, percent)

    def advance(self, run, now):
        served = self.plan.draw(now, run.per_minute)
        self.fleet_use += served * run.per_minute * self.plan.week_per_window
        self.read(now, run.id)
        if not served or now >= run.end or (self.paced and must_stop(self.facts(), now)):
            self.live.remove(run)
            self.held_until = 0
            self.past += [PastRun(run.id, run.start, now)] if now >= run.end else []
            self.gauge.appetite = learn(self.gauge.appetite, self.samples[-400:], self.past[-16:])
        return served

    def admit(self, now):
        if len(self.live) >= MAX_RUNS or now < self.held_until or self.is_held(now):
            return
        if not self.gauge.read_within(10 * MINUTE, now):
            self.read(now, None)
            if self.is_held(now):
                return
        minutes = self.random.randint(8, 45)
        size = self.run_size * self.random.lognormvariate(0, 0.5)
        self.live.append(Run(now, now, now + minutes * MINUTE, size / minutes))

    def is_held(self, now):
        facts = self.facts()
        hold = spent("a", facts.levels, now) or pace(facts, now)
        self.held_until = (hold.until or now + HOUR) if hold else 0
        return hold is not None

    def read(self, now, run_id):
        windows = self.plan.reading()
        self.gauge.take(windows, now, complete=True)
        self.samples.append(Sample(now, run_id, {window.kind: window for window in windows}))

    def facts(self):
        levels, reserve = list(self.gauge.levels.values()), RESERVE if self.paced else None
        return Facts("a", levels, self.gauge.appetite, len(self.live), reserve, self.working)


def measure(weeks=100):
    print("| Operator | Pacing | Week used | Spare used, mean (least) | Mornings with the reserve |", end="")
    print(" Limits in working hours | Limits outside |\n|---|---|---|---|---|---|---|")
    for name, appetite in (("steady", STEADY), ("heavy", HEAVY)):
        for paced in (True, False):
            results = [
                Week(seed, paced, appetite).simulate() for seed in range(FIRST_SEED, FIRST_SEED + weeks)
            ]
            spare, mornings = (
                [r.spare_used for r in results],
                [kept for r in results for kept in r.mornings_kept],
            )
            print(
                f"| {name} | {'on' if paced else 'off'} | {statistics.mean(r.week_used for r in results):.0f}%"
                f" | {statistics.mean(spare):.0f}% ({min(spare):.0f}%) | {sum(mornings)} of {len(mornings)}"
                f" | {sum(r.limits_in_working_hours for r in results)} | {sum(r.limits_outside for r in results)} |"
            )
