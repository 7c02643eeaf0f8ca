import json

from shiftboss.providers import PROVIDERS


def finding(world, name):
    return next(finding for finding in world.call("fleet.doctor")["findings"] if finding["name"] == name)


def test_doctor_asks_the_real_cli_about_its_login(world, real):
    assert finding(world, f"account {real.name}")["status"] == "ok"
    real.log_out()
    failure = finding(world, f"account {real.name}")
    assert failure["status"] == "failed"
    assert "login" in failure["fix"]


def test_with_no_cli_installed_doctor_fails_and_queued_work_says_what_to_install(world):
    world.configure(accounts=None)
    assert "Install Claude Code" in world.cli("doctor", expect=4).stdout
    world.do()
    world.settle()
    assert [signal["kind"] for signal in world.signals()] == ["no_cli"]
    assert world.runs() == []


def test_managed_settings_that_would_deny_our_tools_are_found(tmp_path):
    settings = {
        "allowManagedPermissionRulesOnly": True,
        "permissions": {"disableBypassPermissionsMode": "disable", "allow": ["Bash"]},
    }
    (tmp_path / "managed-settings.json").write_text(json.dumps(settings))
    (rules, fix), (bypass, no_fix) = PROVIDERS["claude"].problems(tmp_path)
    assert ("allowManagedPermissionRulesOnly" in rules, "add mcp__shiftboss to" in fix) == (True, True)
    assert ("disableBypassPermissionsMode" in bypass, no_fix) == (True, "")
