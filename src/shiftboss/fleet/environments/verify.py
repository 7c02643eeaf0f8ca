"""Try a project's set-up and check on the untouched base, so that a broken environment costs no quota."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from shiftboss.config.environment import Environment
from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.environments.diagnosis import hints, likely_cause
from shiftboss.fleet.environments.scratch import scratch_check
from shiftboss.fleet.obstacles import FLEET, clear, obstruct
from shiftboss.fleet.projects import newest_base, repository_of
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.fleet.workspaces import check_spec
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.errors import Refusal
from shiftboss.model.files import locked
from shiftboss.model.signals import Hold
from shiftboss.model.text import first_line
from shiftboss.runner.checks import NO_SANDBOX, CheckResult, CheckSpec
from shiftboss.runner.machine import ThisMachine
from shiftboss.sandbox.policy import policy_for
from shiftboss.store.database import Tx
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.verifications import verifications
from shiftboss.store.tables.work import threads

_KEPT_PER_PROJECT = 20
_LOG_SHOWN = 4_000


class Verdict(NamedTuple):
    # broken (set-up or a service failed), failed, passed, or none (there is no check)
    status: str
    commit: str
    log: str = ""
    hints: tuple[str, ...] = ()


@dataclass
class _Unverified:
    of: dict[str, Project] | None = None
    # Fingerprints by project: those whose check has not been tried, and of these, whose set-up has not.
    unchecked: dict[str, str] = field(default_factory=dict)
    not_set_up: set[str] = field(default_factory=set)


def fingerprint(project: Project) -> str:
    settings = project.model_dump_json(
        include={*Environment.model_fields, "path", "branch"} - {"mcp_servers"}
    )
    return hashlib.sha256(settings.encode()).hexdigest()[:16]


def verify(fleet: Fleet, project: Project, commit: str | None = None, *, again: bool = False) -> Verdict:
    """On the newest base, unless a commit is named. What is known already is not tried a second time."""
    if not commit:
        repository = repository_of(fleet, project)
        commit = newest_base(fleet, repository, repository.settings(), project.branch, fresh=again).commit
    key = {"project": project.name, "fingerprint": fingerprint(project), "commit_id": commit}
    machine = fleet.machine_for(project.name)
    with locked(fleet.home.root / "locks" / f"verify-{project.name}-{key['fingerprint']}"):
        with fleet.store.read() as tx:
            known = tx.find(verifications, **key)
        if known and known.check_status != "checking" and not again:
            return Verdict(known.check_status, commit, known.check_log or "")
        with scratch_check(fleet, machine) as uid:
            spec = check_spec(fleet, project, uid, commit, commit)
            result = None
            # Set-up alone first, which releases the work. A worker keeps nothing between two requests.
            if isinstance(machine, ThisMachine) and spec.title:
                result = machine.check(spec.model_copy(update={"command": None, "hooks": None}))
                if result.passed:
                    _store(fleet, key, "checking")
            if not result or result.passed:
                result = machine.check(spec)
        if result.broken:
            return Verdict("broken", commit, result.log, _hints(fleet, project, spec, result))
        status = "none" if not spec.title else "passed" if result.passed else "failed"
        verdict = Verdict(status, commit, result.log, _hints(fleet, project, spec, result))
        _store(fleet, key, status, verdict)
        return verdict


def verify_and_hold(fleet: Fleet, project: Project, *, again: bool = False) -> Verdict:
    """A broken environment holds the project, and tells the operator once."""
    subject, kind = f"project:{project.name}", "setup"
    try:
        verdict = verify(fleet, project, again=again)
    except Refusal as refusal:
        verdict = Verdict("broken", "", str(refusal), (first_line(str(refusal), 300),))
        subject, kind = (FLEET, "sandbox") if refusal.category == NO_SANDBOX else (subject, "environment")
    fleet.refresh_config()
    if verdict.status != "broken" or fleet.config.projects.get(project.name) != project:
        return verdict
    with fleet.store.write() as tx:
        if kind == "sandbox":
            obstruct(tx, subject, kind, verdict.log, detail="No sandbox can start, so nothing runs.")
        else:
            cause = verdict.hints[0] if verdict.hints else likely_cause(verdict.log)
            headline = f"Repair the set-up of [projects.{project.name}] in fleet.toml: {cause}"
            retry = (10 * MINUTE, 6 * HOUR) if kind == "setup" else (MINUTE, HOUR)
            obstruct(tx, subject, kind, headline, detail=_detail(verdict), retry=retry)
    return verdict


def verify_projects_with_work(fleet: Fleet) -> float | None:
    unchecked = dict(_unverified(fleet).unchecked)
    if not unchecked or fleet.draining:
        return None
    with fleet.store.read() as tx:
        active = sa.select(threads.c.project).where(threads.c.state == "active").distinct()
        busy = [name for (name,) in tx.all(active) if name in unchecked]
        waits = obstacles.select().where(obstacles.c.kind.in_(("setup", "environment", "sandbox")))
        held = {
            row.subject: row.until
            for row in (tx.all(waits) if busy else ())
            if not row.until or row.until > tx.now
        }
    for name in busy:
        if (
            FLEET not in held
            and f"project:{name}" not in held
            and (project := fleet.config.projects.get(name))
        ):
            fleet.tasks.spawn(f"verifying {name} ({unchecked[name][:6]})", verify_and_hold, fleet, project)
    return min(filter(None, held.values()), default=None)


def unverified_rule(fleet: Fleet, tx: Tx) -> Judge:
    """Only set-up holds work. The check, which may take long, runs beside the first run."""
    waiting = _unverified(fleet, tx).not_set_up

    def judge(candidate: Candidate) -> Hold | None:
        if (name := candidate.wake.project) in waiting:
            return Hold(kind="verifying", reason=f"Trying the set-up of {name} before spending quota on it")
        return None

    return judge


def _unverified(fleet: Fleet, tx: Tx | None = None) -> _Unverified:
    """Worked out again only when the configuration, or what is verified, has changed."""
    memory, projects = fleet.memory(_Latest), fleet.config.projects
    if (state := memory.state).of is projects and not state.unchecked:
        return state
    if tx is None:
        with fleet.store.read() as tx:
            return _unverified(fleet, tx)
    if state.of is not projects:
        testable = (project for project in projects.values() if project.check or _needs_setting_up(project))
        state = _Unverified(projects, {project.name: fingerprint(project) for project in testable})
    stored = sa.select(*verifications.c["fingerprint", "check_status"]).where(
        verifications.c.project.in_(state.unchecked)
    )
    rows = tx.all(stored) if state.unchecked else ()
    set_up, checked = {row[0] for row in rows}, {row[0] for row in rows if row.check_status != "checking"}
    unchecked = {name: mark for name, mark in state.unchecked.items() if mark not in checked}
    held = {
        name for name, mark in unchecked.items() if mark not in set_up and _needs_setting_up(projects[name])
    }
    memory.state = _Unverified(projects, unchecked, held)
    return memory.state


@dataclass
class _Latest:
    state: _Unverified = field(default_factory=_Unverified)


def _needs_setting_up(project: Project) -> bool:
    return bool(project.setup or project.services or project.copies)


def _store(fleet: Fleet, key: dict[str, str], status: str, verdict: Verdict | None = None) -> None:
    name, subject = key["project"], f"project:{key['project']}"
    with fleet.store.write() as tx:
        tried_before = tx.find(verifications, **key, check_status="checking") and verdict
        tx.change(verifications.delete().filter_by(**key))
        row = tx.insert(
            verifications, check_status=status, check_log=verdict and verdict.log, at=tx.now, **key
        )
        newest = sa.select(verifications.c.id).filter_by(project=name).order_by(verifications.c.id.desc())
        stale = verifications.c.id.not_in(newest.limit(_KEPT_PER_PROJECT))
        tx.change(verifications.delete().where(verifications.c.project == name, stale))
        if not tried_before:
            clear(tx, subject, "setup", "environment")
        if status == "failed" and verdict:
            cause = f": {verdict.hints[0]}" if verdict.hints else ""
            headline = f"The check of {name} already fails on its base, {row.commit_id[:10]}{cause}"
            detail = f"{likely_cause(verdict.log)}\n{_detail(verdict)}"
            obstruct(
                tx, subject, "base_failing", headline, detail=detail, needs_operator=False, holds_work=False
            )
        elif status != "checking":
            clear(tx, subject, "base_failing")


def _hints(fleet: Fleet, project: Project, spec: CheckSpec, result: CheckResult) -> tuple[str, ...]:
    if result.passed:
        return ()
    policy = policy_for(fleet.home, spec.workspace, Path("/tmp/shiftboss/none"))
    found = hints(project, policy, result.log, had_network=result.broken or spec.network)
    return tuple(hint for hint in found if str(fleet.home.root) not in hint)


def _detail(verdict: Verdict) -> str:
    """The first hint is in the headline."""
    return "\n".join((*verdict.hints[1:], verdict.log[-_LOG_SHOWN:]))
