"""The disk, upgrades of a CLI, and what a run loads."""

import json
import os
import shlex
from pathlib import Path

import pytest

from shiftboss.config.disk import Disk
from shiftboss.model.clock import HOUR
from shiftboss.providers.guidance import find_guidance
from tests.accounts.helpers import stand_in
from tests.environments.helpers import only_gate, outputs, shell
from tests.sandbox.canaries import write
from tests.support.repos import commit

MCP_SERVER = """#!/usr/bin/python3
import json, os, sys
for request in map(json.loads, sys.stdin):
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "own", "version": "1"}},
        "tools/list": {"tools": [{"name": "where", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"{os.environ['KEY']} in {os.getcwd()}."}]},
    }
    if "id" in request:
        known = results.get(request["method"])
        answer = {"result": known} if known else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


@pytest.mark.parametrize(
    ("text", "size"), [("20 GiB", 20 * 2**30), ("500MB", 5 * 10**8), ("1.5g", 3 * 2**29)]
)
def test_sizes_are_read_as_people_write_them(text, size):
    assert Disk(max_disk=text).max_disk == size


def test_over_the_cap_parked_build_output_goes_first_and_the_work_goes_on(world):
    commit(world.repo, {".gitignore": "build\ninstalled\n"})
    world.project(setup='touch installed; mkdir -p "$XDG_CACHE_HOME"; touch "$XDG_CACHE_HOME/package"')
    world.configure(max_disk="20 MiB")
    world.script(
        shell("echo one > a.txt; head -c 30000000 /dev/urandom > build"), shell("ls; echo two >> a.txt")
    )
    world.do()
    world.settle()
    assert world.call("disk.show")["parts"]["checkouts"] > 30_000_000

    world.advance(HOUR)
    assert world.call("disk.show")["total"] < 20 * 2**20
    assert list(world.home.root.glob("caches/site/*/xdg/package"))
    world.call("gates.revise", gate="g1", text="More")
    world.settle()
    assert sorted(outputs(world, "r2")[0].split()) == ["README.md", "a.txt", "installed"]
    assert "+one\n+two" in only_gate(world)["diff"]

    world.configure(max_disk="1 KiB")
    world.settle()
    world.do("Held")
    world.settle()
    assert "disk" in [hold["kind"] for hold in world.holds()]
    assert not world.home.cache("site").exists()
    world.configure(max_disk="1 GiB")
    world.settle()
    assert len(world.runs()) == 3


def test_doctor_confinement_drills_both_clis_without_their_accounts(world, claude, codex):
    lines = world.cli("doctor", "--confinement").stdout.splitlines()

    for name in ("checks", "claude", "codex"):
        assert {f"ok    {name}: can commit", f"ok    {name}: cannot read your home folder"} <= set(lines)
    assert all(line.startswith("ok") for line in lines)
    assert claude.server.requests == codex.server.requests == []
    assert [*world.user.glob(".shiftboss-*"), *world.home.root.glob("drills/*")] == []


def test_an_upgraded_cli_is_drilled_and_one_that_does_not_confine_holds_unattended_work(world, claude):
    real, installed = shlex.quote(os.environ["SHIFTBOSS_CLAUDE_BIN"]), world.user / "bin/claude"
    os.environ["SHIFTBOSS_CLAUDE_BIN"] = str(installed)
    installed.parent.mkdir()
    installed.symlink_to(shlex.split(real)[0])
    world.settle()
    # A stand-in for a release that no longer knows our sandbox settings.
    installed.unlink()
    forgetful = 'for each; do case $each in */settings.json) echo {} > "$each";; esac; done'
    write(installed, f'#!/bin/sh\n{forgetful}\nexec {real} "$@"\n', 0o755)
    claude.script(claude.shell("echo x > a.txt"), claude.result())
    world.do()
    world.settle()

    (signal,) = world.signals()
    assert all(
        text in signal["detail"] for text in ("can read your home folder", "can write the fleet's token")
    )
    assert ([hold["kind"] for hold in world.holds()], world.runs()) == (["cli_upgrade"], [])

    installed.unlink()
    installed.symlink_to(shlex.split(real)[0])
    world.advance(61)
    assert [signal["kind"] for signal in world.signals()] == ["approval"]


def install_stand_in(world, *, is_error):
    result = json.dumps({"type": "result", "is_error": is_error, "result": "?"})
    binary = stand_in(world.root / "bin", "claude", f"print({result!r})")
    os.utime(binary, ns=(0, binary.stat().st_mtime_ns + 1))
    os.environ["SHIFTBOSS_CLAUDE_BIN"] = str(binary)
    world.configure(accounts={"scripted": None, "work": {"provider": "claude", "pacing": False}})
    world.settle()


def test_a_changed_wrapper_that_no_drill_can_judge_holds_nothing(world):
    install_stand_in(world, is_error=False)
    install_stand_in(world, is_error=False)
    world.do()
    world.settle()

    assert world.runs()[0]["status"] == "succeeded"
    assert "has changed, and cannot be drilled" in world.cli("feed").stdout


def test_a_failed_drill_is_soon_repeated_and_the_operator_can_overrule_it(world):
    install_stand_in(world, is_error=False)
    install_stand_in(world, is_error=True)
    world.do()
    world.settle()
    assert [hold["kind"] for hold in world.holds()] == ["cli_upgrade"]
    assert "--accept-upgrade" in world.signals()[0]["detail"]

    (world.root / "bin/claude.py").write_text("print('Changed its mind')")
    world.advance(3 * 60)
    assert "no result" in world.signals()[0]["detail"]

    assert world.call("fleet.accept_upgrade") == {"accepted": ["Claude Code"]}
    world.settle()
    assert world.runs() and not any("upgrade" in signal["kind"] for signal in world.signals())


def test_codex_behind_a_shell_script_can_start_commands(world, codex):
    real = shlex.quote(os.environ["SHIFTBOSS_CODEX_BIN"])
    write(world.user / "inner/codex", f'#!/bin/sh\n# It\'s mine\nexec {real} "$@"\n', 0o755)
    shim = write(world.user / "bin/codex", '#!/usr/bin/env bash\nexec "$HOME/inner/codex" "$@"\n', 0o755)
    os.environ["SHIFTBOSS_CODEX_BIN"] = str(shim)
    codex.script(codex.shell("echo through > a.txt"), codex.result())
    world.do()
    world.settle()

    assert "+through" in only_gate(world)["diff"]


def test_imports_are_followed_but_never_out_of_a_checkout(root):
    checkout = root / "checkout"
    personal = write(root / "own/CLAUDE.md", "See @style.md, but not `cat @code.md` or @gone.md.")
    for name in ("style", "code", "private"):
        write(root / f"own/{name}.md", f"About {name}. @CLAUDE.md")
    write(checkout / "AGENTS.md", "@docs/rules.md @../own/private.md @link.md")
    write(checkout / "docs/rules.md", "About rules.")
    (checkout / "link.md").symlink_to(root / "own/private.md")

    text = find_guidance(checkout, [personal], native=[], skill_folders=[]).text()
    assert [name for name in ("style", "code", "private", "rules") if f"About {name}" in text] == [
        "style",
        "rules",
    ]


def test_their_instructions_skills_and_chosen_servers_reach_a_run(world, real):
    personal = {"claude": "CLAUDE.md", "codex": "AGENTS.md"}[real.name]
    write(real.home / personal, "Personal: prefer tabs.")
    skill = write(
        real.home / "skills/brew/SKILL.md", "---\nname: brew\ndescription: >\n  Makes tea\n---\nSteep it."
    )
    theirs = "---\nname: ship\ndescription: Cuts a release\n---\n"
    commit(
        world.repo,
        {
            "CLAUDE.md": "Repo: mind the gap.",
            "AGENTS.md": "Repo: mind the step.",
            ".claude/skills/ship/SKILL.md": theirs,
        },
    )
    server = str(write(world.user / "server.py", MCP_SERVER, 0o755))
    definitions = {name: {"command": server, "env": {"KEY": f"{name}'s key"}} for name in ("own", "unchosen")}
    if real.name == "claude":
        write(world.user / ".claude.json", json.dumps({"mcpServers": definitions}))
        where = {"tool": "mcp__own__where"}
    else:
        with (real.home / "config.toml").open("a") as config:
            for name, given in definitions.items():
                config.write(
                    f'[mcp_servers.{name}]\ncommand = "{server}"\nenv.KEY = "{given["env"]["KEY"]}"\n'
                )
        where = {"mcp": ["own", "where", {}]}
    world.project(mcp_servers="own")
    real.script(
        real.shell(f"cat '{skill}'; cat '{real.home}/{real.credential_file}'; env"), where, real.result()
    )
    world.do()
    world.settle()

    first = json.dumps(real.model_requests()[0])
    assert [first.count(text) for text in ("prefer tabs", "mind the gap", "mind the step")] == [1, 1, 1]
    assert "Makes tea" in first and "Cuts a release" in first and "unchosen" not in real.sent()
    shown, answered = outputs(world)[:2]
    assert "Steep it." in shown and "made-up" not in shown and "own's key" not in shown
    assert f"own's key in {world.user}." in answered
    findings = {finding["name"]: finding["detail"] for finding in world.call("fleet.doctor")["findings"]}
    loads = findings[f"site on {real.name}"]
    assert all(
        name in loads for name in (str(Path(real.home, personal)), "AGENTS.md", "2 skills (ship, brew)")
    )
    assert findings["site MCP server own"].startswith("UNCONFINED")


def test_a_checkout_with_unsaved_changes_is_not_evicted(world):
    world.do()
    world.settle()
    (checkout,) = world.home.root.glob("checkouts/*/")
    (checkout / "by-hand.txt").write_text("mine")

    world.call("disk.free")
    assert (checkout / "by-hand.txt").exists()
