"""`open`, `browsers` and `demo`."""

import os
import signal
import subprocess
import sys
import time
from urllib.request import HTTPCookieProcessor, build_opener

import psutil

from tests.support.world import eventually


def test_open_hands_a_link_to_the_browser_which_can_be_listed_and_signed_out(world):
    browser = world.root / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > "$HOME/opened"\n')
    browser.chmod(0o755)
    os.environ["BROWSER"] = str(browser)
    printed = world.cli("open", "inbox").stdout
    link = eventually(
        lambda: (world.user / "opened").exists() and (world.user / "opened").read_text().strip()
    )
    assert link in printed and world.home.operator_token.read_text() not in link
    assert build_opener(HTTPCookieProcessor()).open(link).url.endswith("/inbox")
    assert "loopback" in world.cli("browsers").stdout
    assert "public_url" in world.cli("open", "--phone", expect=4).stderr
    world.configure(public_url="https://laptop.example.ts.net")
    assert "█" in world.cli("open", "--phone").stdout
    assert world.json("browsers", "revoke", "--all") == {"revoked": 1}


def test_without_a_terminal_the_demo_shows_the_path_and_ends(world):
    printed = world.cli("demo").stdout
    for shown in (
        "scripted",
        "Queued t1",
        "broke the greeting",
        '+echo "Hello, ${1:-world}!"',
        "shiftboss/make-greet",
    ):
        assert shown in printed
    assert "/enter" not in printed and not world.home.database.exists()


def test_the_demos_fleet_is_lively_and_leaves_nothing_behind(world):
    os.environ["TMPDIR"] = str(temporary := world.root / "tmp")
    temporary.mkdir()
    command = [sys.executable, "-P", "-m", "shiftboss", "demo", "--dashboard"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = next(line.strip() for line in demo.stdout if "/enter?" in line)
            assert any("Ctrl-C" in line for line in demo.stdout)
            browser = build_opener(HTTPCookieProcessor())
            home = browser.open(link).url
            lively = ("Scripted", "steward asks", "Review: Retry failed webhooks", "git grep", "34%")
            for shown in lively:
                eventually(lambda shown=shown: time.sleep(1) or shown in browser.open(home).read().decode())
        finally:
            demo.send_signal(signal.SIGTERM)
        assert demo.wait(120) == 0
    assert not list(temporary.iterdir())
    eventually(
        lambda: not [p for p in psutil.process_iter(["cmdline"]) if str(temporary) in str(p.info["cmdline"])]
    )
