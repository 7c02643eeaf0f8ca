"""What each advisor suggests. Pure functions of the configuration and the figures."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.model.text import count
from shiftboss.team.advisors.figures import Figures, Run, describe, share_fruitful

UNCHANGED_IN_A_ROW = 10
# Never `merge` or `roster`.
_SAFE_TO_SUGGEST = ("implement", "pr_maintain", "comment", "file_issue", "review", "ready_pr")
_DEARER, _CHEAPER = "opus", "sonnet"


class Advice(NamedTuple):
    advisor: str
    subject: str
    headline: str
    evidence: str
    settings: Mapping[str, Any] = {}
    workflow: str | None = None


def advise(config: Config, figures: Figures, open_tickets: Mapping[str, int]) -> Iterator[Advice]:
    for agent in config.agents.values():
        own = figures.runs.get(agent.name, [])
        yield from cadence(agent, [run for run in own if run.on_own_cron])
        yield from model(config, agent, figures)
        yield from budget(agent, own)
    yield from approvals(config, figures)
    for project, left in open_tickets.items():
        if left <= 2:
            evidence = f"After a week of work it has {count(left, 'open ticket')}, and nothing is queued."
            headline = f"Refill the backlog of {project} with backlog-sweep"
            yield Advice("backlog", f"project:{project}", headline, evidence, workflow="backlog-sweep")


def busy_projects(figures: Figures) -> list[str]:
    """Those whose running dry is worth a word."""
    worked = Counter(run.project for own in figures.runs.values() for run in own if run.kind == "ticket")
    return [project for project, times in worked.items() if project and times >= 5]


def cadence(agent: Agent, beats: list[Run]) -> Iterator[Advice]:
    if not agent.cron:
        return
    minute, hour, *days = agent.cron.split()
    daily, share = minute.isdigit() and hour.isdigit(), share_fruitful(beats)
    subject, key, evidence = f"agent:{agent.name}", f"agents.{agent.name}.cron", _last_week(beats)
    if not daily and len(beats) >= 20 and share < 0.1:
        once = " ".join((_first_number(minute, "0"), _first_number(hour, "9"), *days))
        yield Advice("cadence", subject, f"Run {agent.name} once a day", evidence, {key: once})
    elif daily and len(beats) >= 5 and share >= 0.6:
        twice = " ".join((minute, ",".join(map(str, sorted((int(hour), (int(hour) + 8) % 24)))), *days))
        yield Advice("cadence", subject, f"Run {agent.name} twice a day", evidence, {key: twice})


def model(config: Config, agent: Agent, figures: Figures) -> Iterator[Advice]:
    """Only against peers of the same role: without them there is nothing to compare."""
    if _DEARER not in (agent.model_on("claude") or ""):
        return
    dear = [run for run in figures.runs.get(agent.name, []) if _DEARER in run.model]
    peers = [other.name for other in config.agents.values() if other.role == agent.role]
    cheap = [run for name in peers for run in figures.runs.get(name, []) if _CHEAPER in run.model]
    if min(len(dear), len(cheap)) >= 10 and share_fruitful(dear) <= share_fruitful(cheap) > 0:
        evidence = f"On {_DEARER}: {describe(dear)}. Its role on {_CHEAPER}: {describe(cheap)}."
        key, value = ("model", _CHEAPER) if agent.model else ("models", agent.models | {"claude": _CHEAPER})
        settings = {f"agents.{agent.name}.{key}": value}
        yield Advice("model", f"agent:{agent.name}", f"Try {agent.name} on {_CHEAPER}", evidence, settings)


def budget(agent: Agent, own: list[Run]) -> Iterator[Advice]:
    for unit, limit in agent.rails.items():
        key, by_day = f"daily_{unit}", defaultdict[object, float](float)
        amounts = [(run.day, 1 if unit == "runs" else getattr(run, unit)) for run in own]
        for day, amount in amounts:
            by_day[day] += amount or 0
        peak, at_limit = max(by_day.values(), default=0), sum(used >= limit for used in by_day.values())
        all_known = all(amount is not None for _, amount in amounts)
        if at_limit >= 2 and share_fruitful(own) >= 0.5:
            verb, amount, finding = "Raise", limit * 1.5, f"It reached the rail on {at_limit} days."
        elif agent.wrote(key) and all_known and len(by_day) >= 3 and 0 < peak < 0.3 * limit:
            verb, amount, finding = "Lower", peak * 2, f"Its busiest day used {peak / limit:.0%} of the rail."
        else:
            continue
        wanted = math.ceil(amount * 100) / 100 if unit == "dollars" else math.ceil(amount)
        headline = f"{verb} {key} of {agent.name} from {limit:,.15g} to {wanted:,.15g}"
        evidence, settings = f"{finding} {_last_week(own)}", {f"agents.{agent.name}.{key}": wanted}
        yield Advice(f"budget.{unit}", f"agent:{agent.name}", headline, evidence, settings)


def approvals(config: Config, figures: Figures) -> Iterator[Advice]:
    streaks = Counter[tuple[str, str]]()
    for project, name, unchanged in figures.decisions:
        streaks[project, name] = streaks[project, name] + 1 if unchanged else 0
    for (project, name), streak in streaks.items():
        if streak < UNCHANGED_IN_A_ROW or name not in _SAFE_TO_SUGGEST or project not in config.projects:
            continue
        if name not in (allowed := config.projects[project].auto_approve):
            evidence = f"You approved the last {streak} unchanged. Risky changes would still come to you."
            settings = {f"projects.{project}.auto_approve": [*allowed, name]}
            headline = f"Approve {name} in advance on {project}"
            yield Advice(f"approvals.{name}", f"project:{project}", headline, evidence, settings)


def _last_week(own: list[Run]) -> str:
    return f"In the last week: {describe(own)}."


def _first_number(field: str, default: str) -> str:
    return "".join(itertools.takewhile(str.isdigit, field)) or default
