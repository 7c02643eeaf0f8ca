import os
import shutil
from pathlib import Path
from threading import Thread

import psutil

import shiftboss
from shiftboss.cli.client import call
from shiftboss.daemon import upgrade
from tests.support.world import BLOCK, edit, eventually


def install_copy(root):
    package = root / "site-packages/shiftboss"
    shutil.copytree(Path(shiftboss.__file__).parent, package)
    os.environ["PYTHONPATH"] = str(package.parent)
    return package


def test_after_an_upgrade_the_daemon_becomes_the_new_version_and_keeps_its_runs(world, root):
    package = install_copy(root)
    world.script({"steps": [BLOCK, *edit()["steps"]]})
    before = world.json("up", "--port", "0")["daemon"]
    call("work.do", text="Outlive the upgrade", cwd=str(world.repo), now=True)
    eventually(world.blocked)

    (package / "__init__.py").write_text('__version__ = "99.0.0"\n')
    eventually(lambda: "99.0.0 is listening" in world.home.daemon_log.read_text())
    world.release()
    eventually(lambda: call("gates.list")["gates"])

    assert call("fleet.status")["daemon"] == before | {"version": "99.0.0"}
    assert [run["status"] for run in call("runs.list")["runs"]] == ["succeeded"]
    eventually(lambda: not psutil.Process(before["pid"]).children())


def test_a_configuration_that_was_broken_before_does_not_hold_an_upgrade_up(world):
    watch = upgrade.UpgradeWatch(world.fleet)
    world.fleet.home.last_good_config.write_text(world.home.config.read_text())
    world.home.config.write_text("a_key_that_the_new_version_dropped = 1")
    assert "unknown key" in watch._trial()

    world.fleet.refresh_config()
    assert watch._trial() is None


def test_a_version_that_is_too_old_for_the_database_is_not_started(world, root):
    max((install_copy(root) / "store/migrations/versions").glob("*.py")).unlink()
    assert "cannot read the database" in upgrade.UpgradeWatch(world.fleet)._trial()


def test_a_broken_upgrade_leaves_the_old_version_running_and_says_so(world, root, monkeypatch):
    package = install_copy(root)
    (package / "__init__.py").write_text("import a_missing_dependency\n")
    monkeypatch.setattr(upgrade, "_LANDMARK", package / "__init__.py")
    monkeypatch.setattr(upgrade, "_LOOK_EVERY", 0.01)
    watch = upgrade.UpgradeWatch(world.fleet)
    Thread(target=watch.run, daemon=True).start()

    (signal,) = eventually(world.signals)
    assert signal["kind"] == "upgrade"
    assert "a_missing_dependency" in signal["detail"]
    assert not watch.ready
    assert not world.fleet.stopping.is_set()
