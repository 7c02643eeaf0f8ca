"""Sensors over a project's repository on GitHub. While nothing changes there, their polls cost nothing."""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import Any

from pydantic import Field

from shiftboss.config.fields import Duration, Table
from shiftboss.config.scheduling import Sensor
from shiftboss.delivery.forge.access import repo_of
from shiftboss.delivery.forge.pulls import OPEN_PULLS
from shiftboss.delivery.forge.reading import headline
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import project_named
from shiftboss.fleet.routines.sensors.protocol import Reading
from shiftboss.github.ci import failure_report, overall, read_checks
from shiftboss.github.client import Json
from shiftboss.github.errors import NotNow
from shiftboss.github.repo import Repo, author_of, labels_of
from shiftboss.model.clock import DAY, from_iso
from shiftboss.model.errors import InvalidInput
from shiftboss.model.signals import Signal
from shiftboss.model.text import clip, count, first_line, plain
from shiftboss.store.database import Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.routines import sensors

PULLS_WATCHED = 30
_LOG = 3_000
_NEWCOMERS = ("FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR", "NONE")


class _OnGitHub:
    reports_first = True
    Options: type[Table] = Table

    def poll(self, fleet: Fleet, sensor: Sensor, options: Any, memo: dict[str, Any]) -> Reading:
        if not sensor.project:
            raise InvalidInput(f"sensors.{sensor.name}.project: is required")
        try:
            return self.read(
                fleet, sensor.project, repo_of(fleet, project_named(fleet, sensor.project)), options, memo
            )
        except NotNow:
            # That has one signal, however many sensors there are.
            return Reading(None, memo)

    def read(self, fleet: Fleet, project: str, repo: Repo, options: Any, memo: Json) -> Reading:
        raise NotImplementedError


class RedDefaultBranch(_OnGitHub):
    """Once for each check that starts to fail, however many commits it goes on failing for."""

    name = "red-default-branch"

    def read(self, fleet: Fleet, project: str, repo: Repo, options: Any, memo: Json) -> Reading:
        branch = repo.about()["default_branch"]
        commit = repo.tip(branch)
        checks = read_checks(repo, commit, fleet.clock())
        if overall(checks) != "green" and not any(check.state == "red" for check in checks):
            return Reading(None, memo)
        # A check that is running again has not recovered yet.
        failing = {c.name: memo[c.name] for c in checks if c.name in memo and c.state != "green"}
        for check in (check for check in checks if check.state == "red" and check.name not in failing):
            report = failure_report(repo, [check], _LOG)
            failing[check.name] = f"CI fails on {branch} of {repo.name} at {commit[:10]}.\n{report}"
        return Reading(failing, failing)


class FailingPulls(_OnGitHub):
    """Other people's. Ours are repaired by their own threads, and a disowned one is nobody's."""

    name = "failing-pulls"

    def read(self, fleet: Fleet, project: str, repo: Repo, options: Any, memo: Json) -> Reading:
        with fleet.store.read() as tx:
            watched = {pull.number for pull in tx.all(OPEN_PULLS.filter_by(repository=repo.name))}
        recent = repo.pulls(sort="updated", direction="desc")
        others = (pull for pull in recent if pull["number"] not in watched and not pull.get("draft"))
        items = {}
        for pull in islice(others, PULLS_WATCHED):
            checks = read_checks(repo, pull["head"]["sha"], fleet.clock())
            if red := [check.name for check in checks if check.state == "red"]:
                items[f"{pull['number']}@{pull['head']['sha']}"] = (
                    f"{headline(pull)}\nFailing: {plain(', '.join(red))}"
                )
        return Reading(items)


class _Labelled(Table):
    label: str | None = None


class NewIssues(_OnGitHub):
    name = "new-issues"
    Options = _Labelled

    def read(self, fleet: Fleet, project: str, repo: Repo, options: Any, memo: Json) -> Reading:
        new, memo = _opened_since(repo, memo)
        filed = proposals.select().where(
            proposals.c.state.in_(("approved", "performed")),
            proposals.c.project == project,
            proposals.c.class_name == "file_issue",
        )
        with fleet.store.read() as tx:
            # An agent's own writes never wake it.
            ours = {
                entry["title"]
                for batch in (tx.all(filed) if new else ())
                for entry in batch.payload["issues"]
            }
        issues = (
            i for i in new if "pull_request" not in i and i["state"] == "open" and i["title"] not in ours
        )
        return Reading(_items(i for i in issues if options.label in (None, *labels_of(i))), memo)


class NewContributors(_OnGitHub):
    name = "new-contributors"

    def read(self, fleet: Fleet, project: str, repo: Repo, options: Any, memo: Json) -> Reading:
        (new, newest), met = _opened_since(repo, memo), memo.get("met", [])
        firsts = {
            author_of(item): item
            for item in new
            if item.get("author_association") in _NEWCOMERS
            and author_of(item) not in met
            and not author_of(item).endswith("[bot]")
        }
        return Reading(_items(firsts.values()), newest | {"met": [*met, *firsts][-2_000:]})


class _Ripeness(Table):
    min_commits: int = Field(1, ge=1)
    min_age: Duration = 7 * DAY


class ReleaseDue(_OnGitHub):
    """Once for each release, when it is old enough and enough has been merged since."""

    name = "release-due"
    Options = _Ripeness

    def read(self, fleet: Fleet, project: str, repo: Repo, options: Any, memo: Json) -> Reading:
        release = repo.latest_release()
        if not release or fleet.clock() - from_iso(release["published_at"]) < options.min_age:
            return Reading({})
        tag, since = release["tag_name"], repo.compare(release["tag_name"], repo.about()["default_branch"])
        subjects = [f"- {plain(first_line(each['commit']['message']))}" for each in since["commits"]]
        text = "\n".join(
            [f"{repo.name} has {count(since['ahead_by'], 'commit')} since {plain(tag)}.", *subjects]
        )
        return Reading({tag: text} if since["ahead_by"] >= options.min_commits else {})


KINDS = (RedDefaultBranch(), FailingPulls(), NewIssues(), NewContributors(), ReleaseDue())


def red_main_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for sensor in (each for each in fleet.config.sensors.values() if each.kind == RedDefaultBranch.name):
        if (state := tx.find(sensors, name=sensor.name)) and state.memo:
            yield Signal(
                kind="red_main",
                group="needs_you",
                subject=sensor.project or sensor.name,
                headline=f"The default branch of {sensor.project} is failing: {first_line(', '.join(state.memo))}",
                project=sensor.project,
                since=state.changed_at,
            )


def _opened_since(repo: Repo, memo: Json) -> tuple[list[Json], Json]:
    """Issues and pull requests, newest first. The first reading only notes where things stand."""
    listed = repo.issues_and_pulls("all")
    if memo.get("repository") != repo.name:
        return [], {"repository": repo.name, "newest": next((item["number"] for item in listed), 0)}
    new = list(takewhile(lambda item: item["number"] > memo["newest"], listed))
    return new, {
        "repository": repo.name,
        "newest": max((item["number"] for item in new), default=memo["newest"]),
    }


def _items(found: Iterable[Json]) -> dict[str, str]:
    return {str(i["number"]): f"{headline(i)}\n{plain(clip(i['body'] or '', 1_000))}".strip() for i in found}
