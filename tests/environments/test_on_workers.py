"""What checks and gates need where the run is on another machine."""

import shutil
from pathlib import Path

from shiftboss.cli.client import call
from shiftboss.fleet.workspaces import check_spec
from shiftboss.runner.checks import run_check
from tests.cluster.conftest import hire  # noqa: F401
from tests.environments.helpers import shell
from tests.sandbox.canaries import write
from tests.support.repos import git
from tests.support.world import eventually


def test_a_run_on_a_worker_checks_its_files_and_goes_on_from_an_edit(world, hire):  # noqa: F811
    world.project(check='echo "on ${HOME##*/}"; ! grep -s BUG notes.txt')
    (far,) = hire("far")
    far.script(
        shell("echo BUG > notes.txt", {"tool": "run_check"}, "echo fine > notes.txt"),
        shell("echo more >> notes.txt"),
    )

    def gate(name):
        return eventually(lambda: [gate for gate in call("gates.list")["gates"] if gate["id"] == name])[0]

    call("work.do", text="Add a note", cwd=str(world.repo))
    gate("g1")
    checked = [e["text"] for e in call("runs.logs", run="r1")["events"] if e["kind"] == "tool_result"][1]
    assert all(text in checked for text in ("failed", "on far", "BUG"))

    Path(call("gates.try", gate="g1")["path"], "notes.txt").write_text("by hand\n")
    call("gates.edit", gate="g1")
    assert gate("g2")["check"]["status"] == "passed"
    call("gates.revise", gate="g2", text="More")
    assert git(world.home.mirror("site"), "show", f"{gate('g3')['commit']}:notes.txt") == "by hand\nmore"


def test_hooks_run_on_a_machine_that_lacks_their_folder(world):
    write(world.repo / ".husky/_/pre-commit", '#!/bin/sh\n. "${0%/*}/h"\n', 0o755)
    write(world.repo / ".husky/_/h", 'sh -e "${0%/*}/../pre-commit"\n')
    write(world.repo / ".husky/pre-commit", "echo Déjà vu; false\n")
    git(world.repo, "config", "core.hooksPath", ".husky/_")
    world.project()
    head = git(world.repo, "rev-parse", "HEAD")
    spec = check_spec(world.fleet, world.fleet.config.projects["site"], "far", head, head)
    shutil.rmtree(world.repo / ".husky")

    result = run_check(world.fleet.jobs, spec.model_validate_json(spec.model_dump_json()))
    assert not result.passed and "Déjà vu" in result.log
