"""The policy, its gateway, and what happens when no sandbox can start."""

import os
import socketserver
import threading
from pathlib import Path

import pytest

from shiftboss.model.specs import Limits, Login, RunSpec, Workspace
from shiftboss.providers import PROVIDERS
from shiftboss.sandbox import seatbelt
from shiftboss.sandbox.confine import sandbox_fix
from shiftboss.sandbox.gateway import is_allowed
from shiftboss.sandbox.policy import policy_for
from shiftboss.sandbox.toolchains import inherited_variables, toolchain_paths
from tests.sandbox.canaries import write


def break_bubblewrap(world):
    broken = write(world.root / "bin/bwrap", "#!/bin/sh\necho 'no namespaces' >&2; exit 1\n", 0o755)
    os.environ["PATH"] = f"{broken.parent}:{os.environ['PATH']}"
    return broken


@pytest.mark.parametrize("settings", [{}, {"setup": "true", "check": "true"}])
def test_without_a_sandbox_nothing_runs_until_one_starts(world, settings):
    world.project(**settings)
    broken = break_bubblewrap(world)
    world.do("First")
    world.do("Second")
    world.settle()

    (signal,) = world.signals()
    assert (signal["kind"], world.calls()) == ("sandbox", [])
    assert "no namespaces" in signal["headline"]

    broken.unlink()
    world.advance(60)
    assert [signal["kind"] for signal in world.signals()] == ["approval", "approval"]


def test_the_fix_names_the_package_or_the_switch(world):
    break_bubblewrap(world)
    write(world.root / "sys/kernel/apparmor_restrict_unprivileged_userns", "1\n")
    assert "/etc/apparmor.d/bwrap" in sandbox_fix(world.root / "sys")

    os.environ["PATH"] = str(write(world.root / "bare/dnf", "", 0o755).parent)
    assert sandbox_fix() == "Install bubblewrap and socat: sudo dnf install bubblewrap socat"


def test_a_path_entry_never_shows_a_private_folder_or_finds_programs_in_a_checkout(world):
    user = world.user
    write(user / "conda-meta/x", "")
    (user / "bin").mkdir()
    (user / "bin/key").symlink_to(write(user / ".ssh/key", "secret", 0o600))
    os.environ["PATH"] = f".:node_modules/.bin:{user}:{user}/bin:/"

    assert toolchain_paths([user]) == [user / "bin"]
    assert inherited_variables()["PATH"] == f"{user}:{user}/bin:/"


def test_a_linked_folder_on_the_path_and_a_virtual_environments_python_work_in_a_check(world):
    prefix = write(world.user / "sdk/1.2/bin/tool", "#!/bin/sh\necho tool works\n", 0o755).parents[1]
    (world.user / "sdk/current").symlink_to(prefix)
    script = write(
        world.user / "npm/lib/node_modules/cli/cli.sh", "#!/bin/sh\ncat ~/npm/lib/node_modules/dep/x\n", 0o755
    )
    write(world.user / "npm/lib/node_modules/dep/x", "cli works\n")
    (prefix / "bin/cli").symlink_to(script)
    os.environ["PATH"] = f"{world.user}/sdk/current/bin:{os.environ['PATH']}"
    world.project(check="tool && cli")

    assert world.call("projects.verify", project="site")["status"] == "passed"


@pytest.mark.parametrize(
    ("host", "allowed"),
    [
        ("pypi.org", True),
        ("a.b.example.com", True),
        ("example.com", False),
        ("evilexample.com", False),
        ("pypi.org.evil.invalid", False),
        ("sub.pypi.org", False),
        ("evil.invalid\0.example.com", False),
        ("", False),
    ],
)
def test_a_domain_matches_exactly_or_by_its_wildcard(host, allowed):
    assert is_allowed(host, ["pypi.org", "*.example.com"]) == allowed


def test_an_allowed_domain_is_reached_through_the_machines_own_proxy_without_showing_its_password(world):
    heads = []

    class Parent(socketserver.StreamRequestHandler):
        def handle(self):
            for reply in (b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.0 200 OK\r\n\r\nfrom afar"):
                heads.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
                self.wfile.write(reply)

    with socketserver.TCPServer(("127.0.0.1", 0), Parent) as parent:
        threading.Thread(target=parent.serve_forever, args=(0.02,), daemon=True).start()
        os.environ["HTTPS_PROXY"] = f"http://me:made-up@127.0.0.1:{parent.server_address[1]}"
        check = "curl -sp http://packages.invalid/a | grep afar && ! grep -s 'made-u[p]' /proc/*/environ"
        world.project(check=check, domains="packages.invalid")
        verified = world.call("projects.verify", project="site")
        parent.shutdown()

    assert verified["status"] == "passed", verified["lines"]
    assert heads[0].startswith("CONNECT packages.invalid:80") and "Basic bWU6bWFkZS11cA==" in heads[0]


def test_the_macos_profile_denies_before_it_allows_and_quotes_its_paths(world):
    (directory := world.home.checkout('a"b')).mkdir(parents=True)
    policy = policy_for(world.home, Workspace(uid=directory.name), Path("/tmp/shiftboss-0/x"))

    profile = seatbelt.wrap(policy, ["true"])[2]
    assert profile.index(f'(deny file-read-data file-read-xattr (subpath "{world.user}")') < profile.index(
        'a\\"b'
    )
    assert "(remote ip)" not in profile and "(deny file-write*)" not in profile


def test_codex_from_npm_can_start_the_program_that_lies_beside_its_launcher(world):
    scope = world.user / "node_modules/@openai"
    os.environ["SHIFTBOSS_CODEX_BIN"] = str(write(scope / "codex/bin/codex.js", "", 0o755))
    for package in ("codex", "codex-linux-x64"):
        write(scope / package / "package.json", "{}")
    limits = Limits(silence=1, total=1)
    workspace = Workspace(uid="a")
    spec = RunSpec(
        uid="a", login=Login(provider="codex"), workspace=workspace, instructions="", prompt="", limits=limits
    )

    launch = PROVIDERS["codex"].launch(
        spec, policy_for(world.home, workspace, world.root / "t/a"), world.root / "run"
    )
    assert f'"{scope}/codex-linux-x64"="read"' in " ".join(launch.argv)
