"""Run a routine's `when` or a sensor's command, confined, and hand back what it printed."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, newest_base, project_named, repository_of
from shiftboss.fleet.routines.records import digest
from shiftboss.fleet.workspaces import empty_workspace, project_workspace
from shiftboss.git.checkout import create_checkout
from shiftboss.model.errors import Refusal
from shiftboss.model.files import locked, read_tail, remove_tree, write_atomically
from shiftboss.model.specs import Workspace
from shiftboss.model.text import clip, plain
from shiftboss.model.values import new_uid

TIME_LIMIT = 60
MAX_OUTPUT_BYTES = 15_000

# Status 1 without a complaint is how `test` and `grep` say no. The first line is our verdict.
_WRAPPER = f"""
{{ /bin/sh -c "$SHIFTBOSS_COMMAND" 2>"$TMPDIR/errors"; echo $? >"$TMPDIR/status"; }} |
  head -c {MAX_OUTPUT_BYTES + 1} >"$TMPDIR/output"
read -r status <"$TMPDIR/status"
if [ "$(wc -c <"$TMPDIR/output")" -gt {MAX_OUTPUT_BYTES} ]; then echo cut
elif [ "$status" = 0 ]; then echo whole
elif [ "$status" = 1 ] && [ ! -s "$TMPDIR/errors" ]; then exit 0
else tail -c 1000 "$TMPDIR/errors"; exit "$status"
fi
cat "$TMPDIR/output"
"""


class Printed(NamedTuple):
    text: str
    cut: bool


def probe(
    fleet: Fleet,
    owner: str,
    command: str,
    *,
    project: str | None,
    network: bool,
    env: dict[str, str],
    readable: Sequence[str] = (),
) -> Printed:
    """In a checkout of the project's default branch, which the owner keeps until that branch moves."""
    uid = _uid(fleet, owner)
    with locked(_stamp(fleet, uid).with_suffix(".lock")):
        workspace = _workspace(fleet, uid, project)
        workspace.access.readable = [*workspace.access.readable, *readable]
        folder = fleet.home.job(uid) / new_uid()
        variables = env | {"SHIFTBOSS_COMMAND": command}
        result = fleet.jobs.run(
            folder, workspace, _WRAPPER, timeout=TIME_LIMIT, network=network, env=variables
        )
        remove_tree(fleet.home.job(uid))
    if not result.passed:
        raise Refusal(clip(" ".join(plain(result.log).split()), 500))
    verdict, _, text = result.log.partition("\n")
    return Printed(text, verdict == "cut")


def forget_probes(fleet: Fleet, *owners: str) -> None:
    for uid in (_uid(fleet, owner) for owner in owners):
        remove_tree(fleet.home.checkout(uid))
        _stamp(fleet, uid).unlink(missing_ok=True)


def _uid(fleet: Fleet, owner: str) -> str:
    # Two homes share one folder of temporary directories.
    return f"probe-{digest(f'{fleet.home.root} {owner}')[:12]}"


def _stamp(fleet: Fleet, uid: str) -> Path:
    return fleet.home.root / "probes" / uid


def _workspace(fleet: Fleet, uid: str, name: str | None) -> Workspace:
    directory, workspace = fleet.home.checkout(uid), empty_workspace(fleet, uid)
    if name:
        project = project_named(fleet, name)
        repository = repository_of(fleet, project)
        settings = repository.settings()
        base = newest_base(fleet, repository, settings, project.branch)
        workspace = project_workspace(fleet, project, uid, base.commit, "probe", settings)
    source = workspace.source
    if read_tail(_stamp(fleet, uid), 200) != (commit := source.commit if source else ""):
        remove_tree(directory)
        write_atomically(_stamp(fleet, uid), commit)
    if source:
        create_checkout(directory, mirror_of(fleet, source.project), source)
    directory.mkdir(parents=True, exist_ok=True)
    return workspace
