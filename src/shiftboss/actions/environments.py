"""Whether a project's environment works, what it lacks, whether it confines, and what it costs on disk."""

from shiftboss.actions.registry import OPERATOR, Caller, Nothing, action
from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.environments.disk import disk_use, make_room
from shiftboss.fleet.environments.suggestions import suggest, toolchains_on_path
from shiftboss.fleet.environments.upgrades import accept_builds, drill_everything
from shiftboss.fleet.environments.verify import fingerprint, verify_and_hold
from shiftboss.fleet.environments.waiting import result_of
from shiftboss.fleet.projects import locate
from shiftboss.model.errors import UnknownTarget
from shiftboss.model.findings import Finding
from shiftboss.model.values import Value

_LOG_LINES = 40
_CONCLUSIONS = {
    "broken": "The environment is broken, so the project is held.",
    "failed": "Set-up works, but the check already fails on the base, {commit}.",
    "passed": "Set-up and the check pass on {commit}.",
    "none": "Set-up works on {commit}. There is no check.",
}


class WhichProject(Value):
    project: str | None = None
    cwd: str | None = None


class Verification(Value):
    # False while it is under way: ask again.
    done: bool
    ok: bool = False
    status: str | None = None
    hints: list[str] = []
    lines: list[str] = []


class Suggestions(Value):
    # What to add to the project's table in fleet.toml.
    toml: list[str]
    lines: list[str]


class Drill(Value):
    healthy: bool
    findings: list[Finding]


class Accepted(Value):
    accepted: list[str]


class DiskUse(Value):
    home: str
    # In bytes.
    parts: dict[str, int]
    total: int
    limit: int


@action("projects.verify", callers=[OPERATOR], writes=True)
def verify(fleet: Fleet, caller: Caller, params: WhichProject) -> Verification:
    """Run set-up and the check, confined, on the untouched base. It uses no model."""
    project = _project(fleet, params)
    # With the settings, so that one that was abandoned before an edit does not answer for the new ones.
    phrase = f"verifying {project.name} ({fingerprint(project)[:6]}) for you"
    if not (verdict := result_of(fleet, phrase, lambda: verify_and_hold(fleet, project, again=True))):
        return Verification(done=False)
    ok = verdict.status in ("passed", "none")
    log = [] if ok else verdict.log.strip().splitlines()[-_LOG_LINES:]
    lines = [*log, _CONCLUSIONS[verdict.status].format(commit=verdict.commit[:10])]
    lines += [hint for hint in verdict.hints if hint not in log]
    return Verification(done=True, ok=ok, status=verdict.status, hints=list(verdict.hints), lines=lines)


@action("projects.suggest", callers=[OPERATOR], writes=False)
def suggestions(fleet: Fleet, caller: Caller, params: WhichProject) -> Suggestions:
    """Lines of fleet.toml that this project probably needs: ignored files, registries, a test database."""
    project = _project(fleet, params)
    toml, tools = suggest(project), toolchains_on_path()
    lines = [f"Runs can use your {', '.join(tools)}."] if tools else []
    if toml:
        lines += [f"You may want these under [projects.{project.name}] in {fleet.home.config}:"]
    return Suggestions(toml=toml, lines=[*lines, *(f"  {line}" for line in toml)])


@action("fleet.drill", callers=[OPERATOR], writes=True)
def drill(fleet: Fleet, caller: Caller, params: Nothing) -> Drill:
    """Run a check and each installed CLI against canaries, with a scripted model. It spends no quota."""
    findings = drill_everything(fleet)
    return Drill(healthy=all(finding.status != "failed" for finding in findings), findings=findings)


@action("fleet.accept_upgrade", callers=[OPERATOR], writes=True)
def accept_upgrade(fleet: Fleet, caller: Caller, params: Nothing) -> Accepted:
    """Let unattended work go on with the installed CLIs, although they have not passed their drill."""
    return Accepted(accepted=accept_builds(fleet))


@action("disk.show", callers=[OPERATOR], writes=False)
def show_disk(fleet: Fleet, caller: Caller, params: Nothing) -> DiskUse:
    """What the home takes on disk."""
    parts = disk_use(fleet.home.root)
    return DiskUse(
        home=str(fleet.home.root), parts=parts, total=sum(parts.values()), limit=fleet.config.max_disk
    )


@action("disk.free", callers=[OPERATOR], writes=True)
def free_disk(fleet: Fleet, caller: Caller, params: Nothing) -> DiskUse:
    """Evict all that can be made again: parked threads' checkouts, and idle projects' caches."""
    make_room(fleet, 0)
    return show_disk(fleet, caller, params)


def _project(fleet: Fleet, params: WhichProject) -> Project:
    project, repository = locate(fleet, params.project, params.cwd)
    if not project:
        raise UnknownTarget(f"{repository.path} is not a project yet. Run: shiftboss project add")
    return project
