import sys
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

from shiftboss.accounts.cloud_rules import CloudState
from shiftboss.cli.commands import uninstall, wake
from shiftboss.daemon.address import running_daemon
from shiftboss.host.wake_service import WakeService
from shiftboss.store.tables.accounts import cloud_routines
from tests.host.test_service import put_on_path
from tests.sandbox.canaries import write
from tests.support.repos import git


def test_uninstall_previews_and_then_removes_the_caches_but_keeps_undelivered_work(world):
    world.configure(accounts={"cloudy": {"provider": "claude", "cloud_routine": True}})
    world.project(setup='mkdir -p "$XDG_CACHE_HOME"; touch "$XDG_CACHE_HOME/package"')
    world.do()
    world.settle()
    work = world.gates()[0]["commit"]

    preview = world.cli("uninstall").stdout
    assert all(text in preview for text in ("cloud routine of cloudy", work[:10], "Nothing was changed"))
    assert world.home.cache("site").exists()

    assert world.json("uninstall", "--yes")["done"]
    assert not world.home.cache("site").exists()
    assert world.call("fleet.belongings")["cloudAccounts"] == []
    assert git(world.repo, "rev-parse", world.call("gates.approve", gate="g1")["branch"]) == work


@pytest.mark.skipif(sys.platform != "linux", reason="systemd")
def test_uninstall_removes_the_service_and_the_helper_and_names_a_routine_that_stays_armed(
    world, root, monkeypatch
):
    fake = Path(__file__).parents[1] / "support/fake_systemctl.py"
    put_on_path(root, "systemctl", f"exec '{sys.executable}' -S '{fake}' \"$@\"")
    put_on_path(root, "loginctl", "echo yes")
    put_on_path(root, "sudo", f"echo \"$*\" >> '{root}/as-root'")
    under_root = partial(WakeService, root=root / "system")
    for module in (uninstall, wake):
        monkeypatch.setattr(module, "WakeService", under_root)
    monkeypatch.setattr(uninstall, "_CLOUD_PATIENCE", 0.1)
    helper = under_root(world.home)
    write(helper.unit, "")
    world.configure(accounts={"cloudy": {"provider": "claude", "cloud_routine": True}})
    with world.fleet.store.write() as tx:
        armed = CloudState(trigger_id="a", armed_for=2.0**32)
        tx.insert(cloud_routines, account="cloudy", state=armed.model_dump())
    unit = Path(world.json("service", "install")["file"])

    done = CliRunner().invoke(uninstall.command, ["--yes"], catch_exceptions=False)

    assert "cloud routine of cloudy is still armed" in done.output
    assert (root / "as-root").read_text().splitlines() == [
        f"systemctl disable --now {helper.name}",
        f"rm -f {helper.unit} {helper.helper}",
    ]
    assert not unit.exists() and not running_daemon(world.home)
