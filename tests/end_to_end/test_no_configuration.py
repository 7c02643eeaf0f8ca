"""A machine with both CLIs, one login and no fleet.toml."""

from tests.support.real_clis import RealClaude, RealCodex
from tests.support.repos import git


def test_the_default_login_that_works_serves_and_no_run_is_spent_on_the_other(world):
    RealClaude(world).log_out()
    codex = RealCodex(world)
    world.home.config.unlink()
    with codex.server:
        codex.script(codex.shell("echo 'Licence: MIT' >> README.md"), codex.result())
        world.cli("do", "--wait", "Add a licence line to the README")
    assert "+Licence: MIT" in world.cli("review", input="a\n").stdout
    assert [(run["account"], run["status"]) for run in world.json("runs")["runs"]] == [("codex", "succeeded")]
    assert [signal for signal in world.json("status")["signals"] if signal["group"] == "needs_you"] == []
    assert git(world.repo, "show", "shiftboss/add-a-licence-line-to-the-readme:README.md").endswith("MIT")
