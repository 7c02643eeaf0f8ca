"""Assess each checked commit: its destination, its risk, its secrets, and how it sits on a base that moved."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from shiftboss.config.project import Project
from shiftboss.delivery.assessment import Assessment, BaseState, FoundSecret, Risk, settings_digest
from shiftboss.delivery.authority import present
from shiftboss.delivery.changes import changed_files, paths_in_history, secrets_in_history
from shiftboss.delivery.checks import check_commit
from shiftboss.delivery.destination import Route, addressed, route_of, target_of
from shiftboss.delivery.merging import catch_up_note, is_ancestor, trial_merge
from shiftboss.delivery.proposals import GRANT, UNDECIDED, proposals_of, record, unmerged_parent
from shiftboss.delivery.risk import LEVELS, raised, risk_of
from shiftboss.delivery.second_opinion import ask_for_opinion
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.environments.scratch import scratch_check
from shiftboss.fleet.projects import mirror_of, project_named
from shiftboss.fleet.threads import live_run, remember, send_back
from shiftboss.git.mirror import Mirror
from shiftboss.git.repository import Base
from shiftboss.github.references import closed_by
from shiftboss.model.clock import MINUTE
from shiftboss.model.files import fingerprint
from shiftboss.model.secrets import find_secrets
from shiftboss.model.text import count
from shiftboss.store.database import Row
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import threads

MAX_CONFLICT_ROUNDS = 3
_LOOK_AT_BASE_EVERY = 5 * MINUTE
_LOG_KEPT = 6_000
_SKIPS_CI = re.compile(
    r"\[(skip[ -](ci|actions)|(ci|actions)[ -]skip|no ci)\]|skip-checks: ?true", re.IGNORECASE
)


@dataclass
class _Bases:
    # By project: what its repository and settings looked like, and when to look again regardless.
    seen: dict[str, tuple[object, float]] = field(default_factory=dict)


def assess_proposals(fleet: Fleet) -> float | None:
    waiting = sa.select(*proposals.c["id", "project", "state", "class_name", "thread_id"])
    with fleet.store.read() as tx:
        rows = tx.all(waiting.where(proposals.c.state.in_(("assessing", "open"))))
        # A request for a grant is put to the operator once the run that made it has ended.
        ready = [
            row.id
            for row in rows
            if row.state == "assessing" and not (row.class_name == GRANT and live_run(tx, row.thread_id))
        ]
        lapsed = [
            row.id
            for row in rows
            if row.class_name == GRANT and tx.get(threads, row.thread_id).state in ("done", "closed")
        ]
    if lapsed:
        with fleet.store.write() as tx:
            undecided = proposals.update().where(proposals.c.id.in_(lapsed), proposals.c.state.in_(UNDECIDED))
            tx.change(undecided.values(state="superseded"))
    for proposal_id in ready:
        fleet.tasks.spawn(f"assessing g{proposal_id}", _assess_new, fleet, proposal_id)
    with_gates = {
        r.project for r in rows if r.state == "open" and r.class_name in ("implement", "pr_maintain")
    }
    projects = [project for name, project in fleet.config.projects.items() if name in with_gates]
    return min((_look_when_due(fleet, project, tx.now) for project in projects), default=None)


def base_may_have_moved(fleet: Fleet, project: str) -> None:
    fleet.memory(_Bases).seen.pop(project, None)


def risen_risk(fleet: Fleet, merge: Row) -> list[str]:
    """Why today's settings rate the merge of a pull request of ours higher than its push was rated."""
    if not {"base", "approvedCommit"} <= merge.payload.keys():
        return []
    project, mirror = project_named(fleet, merge.project), mirror_of(fleet, merge.project)
    now = _risk(mirror, project, merge.payload["base"], merge.payload["approvedCommit"], [])
    before = Assessment.of(merge).risk or Risk()
    return now.reasons if LEVELS.index(now.level) > LEVELS.index(before.level) else []


def _look_when_due(fleet: Fleet, project: Project, now: float) -> float:
    seen, key = fleet.memory(_Bases).seen, f"comparing the gates of {project.name} with their base"
    # Git updates a ref by renaming a file, which shows in its folder.
    watched = ("refs/heads", "refs/remotes/origin", "config")
    stamp = (project, [fingerprint(Path(project.path, ".git", name)) for name in watched])
    before, due = seen.get(project.name, (None, 0))
    if (before != stamp or due <= now) and key not in fleet.tasks.running():
        seen[project.name] = stamp, (due := now + _LOOK_AT_BASE_EVERY)
        fleet.tasks.spawn(key, _assess_open, fleet, project)
    return due


def _assess_new(fleet: Fleet, proposal_id: int) -> None:
    with fleet.store.read() as tx:
        proposal = tx.find(proposals, id=proposal_id, state="assessing")
    if not proposal:
        return
    if "commit" not in proposal.payload:
        present(fleet, proposal.id)
        return
    project = project_named(fleet, proposal.project)
    route = route_of(fleet, project)
    target = target_of(fleet, project, proposal.payload.get("onto"), route.level)
    if columns := _assess(fleet, project, proposal, route, target):
        present(fleet, proposal.id, **columns)


def _assess_open(fleet: Fleet, project: Project) -> None:
    with fleet.store.read() as tx:
        gates = tx.all(
            proposals.select().where(proposals.c.state == "open", proposals.c.project == project.name)
        )
    route, targets = route_of(fleet, project), dict[str | None, Base]()
    for gate in (gate for gate in gates if "commit" in gate.payload and gate.assessment):
        if (onto := gate.payload.get("onto")) not in targets:
            targets[onto] = target_of(fleet, project, onto, route.level)
        if Assessment.of(gate).tip == targets[onto].commit and _same_settings(gate, project, route):
            continue
        if columns := _assess(fleet, project, gate, route, targets[onto]):
            with fleet.store.write() as tx:
                still_open = proposals.update().where(proposals.c.id == gate.id, proposals.c.state == "open")
                if tx.change(still_open.values(columns)):
                    record(tx, tx.get(proposals, gate.id), "gate.assessed", "Assessed again")


def _assess(
    fleet: Fleet, project: Project, proposal: Row, route: Route, target: Base
) -> dict[str, Any] | None:
    """The columns to store, or None if a conflict has sent it back or it has a new check to pass."""
    if project.check not in (None, "", proposal.check_command):
        with fleet.store.write() as tx:
            tx.change(
                proposals.update().filter_by(id=proposal.id, state=proposal.state).values(state="checking")
            )
        return None
    mirror, commit, base = (
        mirror_of(fleet, project.name),
        proposal.payload["commit"],
        proposal.payload["base"],
    )
    # The operator may be reading it, so an open gate's destination changes only with their own settings.
    settled = proposal.state == "open" and _same_settings(proposal, project, route)
    payload = dict(proposal.payload) if settled else addressed(fleet, project, proposal, route, target)
    fork_point = mirror.git.attempt("merge-base", target.commit, commit) or base
    if fork_point != commit and not (
        is_ancestor(mirror, fork_point, base) and is_ancestor(mirror, base, commit)
    ):
        # The agent has merged the target or moved onto it, and its commits are not the agent's work.
        payload["base"] = base = fork_point
    with fleet.store.read() as tx:
        thread = tx.get(threads, proposal.thread_id)
        stands_on = thread.data.get("on")
        parent = unmerged_parent(tx, proposal.thread_id)
        rejected = proposals_of(tx, proposal.thread_id, "rejected")
    pushes = payload["delivery"] != "branch"
    # What a push carries besides is judged too, unless it has had a gate of its own for a push.
    kept_here = parent and (parent.payload.get("delivery") == "branch" or "applied" in (parent.result or {}))
    published = fork_point if pushes and (base != stands_on or kept_here) else base
    secrets = secrets_in_history(mirror, published, commit)
    description = f"{payload.get('title', '')}\n{payload.get('body', '')}"
    secrets += [FoundSecret(kind=kind, path=None, line=line) for kind, line in find_secrets(description)]
    assessment = Assessment(
        risk=_risk(mirror, project, published, commit, secrets),
        secrets=secrets,
        notes=route.notes
        + ([f"It stands on g{parent.id}, and is merged only after that."] if parent else []),
        tip=target.commit,
        settings=settings_digest(project),
        route=str(route),
    )
    if published != base and (
        carried := int(mirror.git("rev-list", "--count", base, f"^{target.commit}", "--"))
    ):
        below = f"Builds on {count(carried, 'commit')} that {target.name} lacks, which a push publishes too"
        assessment.risk = raised(assessment.risk or Risk(), "elevated", below)
    said = mirror.git("log", "--format=%B", commit, f"^{published}", "--")
    alarms = [*_orders_to_github(said, description, thread.data.get("issue"))] if pushes else []
    alarms += [
        f"Includes the commit that you rejected at g{old.id}"
        for old in rejected
        if "commit" in old.payload and is_ancestor(mirror, old.payload["commit"], commit)
    ]
    for alarm in alarms:
        assessment.risk = raised(assessment.risk or Risk(), "high", alarm)
    # A branch that was started elsewhere on purpose need not fit the default branch.
    meant_for_target = base == fork_point or "repository" in payload
    if fork_point not in (target.commit, commit) and meant_for_target and not (parent and base == stands_on):
        assessment.base_moved = moved = _on_moved_base(fleet, project, proposal, target)
        if not moved:
            assessment.notes.append(f"{target.name} has moved, and git could not try a merge with it.")
        elif moved.conflicts and _return_conflict(fleet, proposal, target, moved.conflicts):
            return None
    if project.second_opinion and not settled:
        with fleet.store.write() as tx:
            ask_for_opinion(fleet, tx, proposal, base)
    return {"payload": payload, "assessment": assessment.model_dump()}


def _same_settings(gate: Row, project: Project, route: Route) -> bool:
    earlier = Assessment.of(gate)
    return (earlier.settings, earlier.route) == (settings_digest(project), str(route))


def _risk(mirror: Mirror, project: Project, published: str, commit: str, secrets: list[FoundSecret]) -> Risk:
    files = changed_files(mirror, published, commit)
    paths = {path for file in files for path in (file.path, file.renamed_from) if path}
    risk = risk_of(paths | paths_in_history(mirror, published, commit), project)
    if secrets:
        risk = raised(risk, "high", f"Holds what looks like a secret: {secrets[0]}")
    # Either can make a harmless path stand for any other.
    if links := [file.path for file in files if file.symlink is not None or file.submodule]:
        risk = raised(risk, "high", f"Changes a symbolic link or a submodule: {', '.join(links[:3])}")
    return risk


def _orders_to_github(messages: str, description: str, issue: str | None) -> Iterator[str]:
    """Words that GitHub acts on."""
    if _SKIPS_CI.search(messages):
        yield "A commit's message tells CI not to run"
    # Anyone can comment on an issue, and so ask its agent to name another.
    for own in closed_by(f"closes {issue}"):
        others = {
            each.number
            for each in closed_by(f"{messages}\n{description}")
            if each.number != own.number or not each.is_in(own.host or "", own.repository or "")
        }
        if others:
            yield f"Merging it also closes {', '.join(f'#{number}' for number in sorted(others)[:5])}"


def _on_moved_base(fleet: Fleet, project: Project, proposal: Row, target: Base) -> BaseState | None:
    merge = trial_merge(mirror_of(fleet, project.name), target.commit, proposal.payload["commit"])
    if not merge:
        return None
    state = BaseState(name=target.name, commit=target.commit, conflicts=merge.conflicts)
    if merge.commit:
        with scratch_check(fleet, fleet.machine_for(project.name)) as uid:
            result = check_commit(fleet, project, uid, merge.commit, target.commit)
        if result:
            state.check, state.check_log = "passed" if result.passed else "failed", result.log[-_LOG_KEPT:]
    return state


def _return_conflict(fleet: Fleet, proposal: Row, target: Base, conflicts: list[str]) -> bool:
    with fleet.store.write() as tx:
        thread = tx.get(threads, proposal.thread_id)
        rounds = thread.data.get("conflicts", [])
        if thread.state != "active" or target.commit in rounds or len(rounds) >= MAX_CONFLICT_ROUNDS:
            return False
        if tx.find(proposals, id=proposal.id, state=proposal.state):
            tx.update(proposals, proposal.id, state="superseded")
            record(tx, proposal, "proposal.conflict", f"Conflicts with {target.name}", conflicts=conflicts)
            remember(tx, thread.id, conflicts=[*rounds, target.commit])
            send_back(tx, thread.id, "conflict", "daemon", catch_up_note(target, conflicts))
        return True
