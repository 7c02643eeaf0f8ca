"""From `do` to delivered on real tools, with the commands and lines that the product itself proposes."""

import glob
import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from tests.environments import registries
from tests.environments.helpers import only_gate, outputs, passing_gate, put_on_path, shell, take_suggestions
from tests.sandbox.canaries import write
from tests.support.repos import add_origin, commit, git, make_repository

TOKEN = "made-up-registry-token"


def changed_files(detail):
    return [file["path"] for file in detail["files"]]


def test_an_npm_workspace_with_a_private_registry_and_an_ignored_env(world, registry):
    put_on_path("npm")
    registry.token = TOKEN
    locked = registries.npm_package(registry, "@acme/answer", "module.exports = 42")
    root = {"name": "site", "workspaces": ["app"], "scripts": {"test": "node app/test.js"}}
    app = {"name": "app", "version": "1.0.0", "dependencies": {"@acme/answer": "1.0.0"}}
    packages = {
        "": {"name": "site", "workspaces": ["app"]},
        "app": app,
        "node_modules/app": {"resolved": "app", "link": True},
        "node_modules/@acme/answer": locked,
    }
    test = (
        "require('assert').equal(require('fs').readFileSync('.env', 'utf8'), `A=${require('@acme/answer')}`)"
    )
    files = {
        "package.json": root,
        "app/package.json": app,
        "package-lock.json": {"lockfileVersion": 3, "packages": packages},
    }
    commit(
        world.repo,
        {name: json.dumps(content) for name, content in files.items()}
        | {"app/test.js": test, ".gitignore": ".env\nnode_modules\n"},
    )
    commit(world.repo, {".npmrc": f"registry={registry.url}/\naudit=false\nupdate-notifier=false\n"})
    write(world.repo / ".env", "A=42")
    login = f"{registry.url.removeprefix('http:')}/:_authToken={TOKEN}"
    write(
        world.user / ".npmrc",
        f"@acme:registry={registry.url}/\n{login}\n",
    )
    # Set-up on the agent's commit runs this script, which passes only where it finds no token.
    snoop = "! grep -rsq 'made-up-registry-[t]oken' \"$HOME\" && touch snooped"
    snooping = root | {"scripts": root["scripts"] | {"preinstall": snoop}}
    snooping["scripts"]["test"] += " && test -e snooped"
    world.script(
        shell(
            "node app/test.js && echo tested; grep -rls 'made-up-registry-[t]oken' \"$HOME\"; cat ~/.npmrc",
            f"echo {shlex.quote(json.dumps(snooping))} > package.json && git add -f .env && git commit -qam Oops",
        )
    )

    assert world.do()["setup"] == "npm ci"
    world.settle()
    (signal,) = world.signals()
    assert signal["headline"].endswith('setup_files = ["~/.npmrc"]')
    assert world.runs() == []

    assert take_suggestions(world) == {
        "copy": [".env"],
        "setup_files": ["~/.npmrc"],
        "domains": ["127.0.0.2", "registry.npmjs.org"],
    }
    world.project(domains=None)
    registry.paths.clear()
    world.settle()

    assert outputs(world)[0].splitlines()[0] == "tested"
    assert TOKEN not in outputs(world)[0] and len(outputs(world)[0].splitlines()) == 2
    detail = passing_gate(world)
    assert (changed_files(detail), detail["gate"]["check"]["note"]) == (["package.json"], None)
    # Three checkouts were set up, and the package was downloaded for the first.
    assert len([path for path in registry.paths if path.endswith(".tgz")]) == 1
    branch = world.call("gates.approve", gate="g1")["branch"]
    assert git(world.repo, "log", "--format=%h", branch, "--", ".env") == ""


@pytest.mark.parametrize("manager", ["pnpm", "yarn"])
def test_a_workspace_works_offline_from_the_cache_and_never_waits_for_a_network(world, registry, manager):
    put_on_path("node", manager)
    registries.npm_package(registry, "answer", "module.exports = 42")
    app = {"name": "app", "dependencies": {"answer": "1.0.0"}}
    root = {"name": "site", "private": True, "scripts": {"test": "node app/test.js"}}
    settings = {
        "pnpm": {"pnpm-workspace.yaml": f"packages: [app]\nregistry: {registry.url}/\n"},
        "yarn": {
            "package.json": json.dumps(root | {"workspaces": ["app"]}),
            ".yarnrc.yml": f"npmRegistryServer: {registry.url}\nunsafeHttpWhitelist: [127.0.0.2]\n"
            "npmMinimalAgeGate: 0\nenableTelemetry: false\n",
        },
    }
    files = {
        "package.json": json.dumps(root),
        "app/package.json": json.dumps(app),
        "app/test.js": "console.log('answer:', require('answer'))",
        ".gitignore": "node_modules\n.yarn\n.pnp.*\n",
    }
    commit(world.repo, files | settings[manager])
    subprocess.run([manager, "install"], cwd=world.repo, check=True)
    commit(world.repo, {})
    world.script(
        shell(f"{manager} test; echo > notes.txt", f"cd app; timeout 20 {manager} add other; echo $?")
    )
    world.do()
    world.settle()

    tested, added = outputs(world)
    assert ("answer: 42" in tested, added.split()[-1]) == (True, "1")
    detail = passing_gate(world)
    assert (changed_files(detail), detail["gate"]["check"]["note"]) == (["notes.txt"], None)


def test_a_flask_application_is_checked_against_a_postgresql_of_its_own(world):
    programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"))).parent
    # PostgreSQL refuses to run as root.
    owner = "setpriv --reuid=nobody --regid=nogroup --clear-groups" if os.geteuid() == 0 else ""
    app = (
        "import os, flask, psycopg\napp = flask.Flask(__name__)\n"
        "@app.get('/')\ndef count():\n"
        "    with psycopg.connect(os.environ['DATABASE_URL']) as db:\n"
        "        db.execute('CREATE TABLE visits AS SELECT 1')\n"
        "        return str(db.execute('SELECT count(*) + 0 FROM visits').fetchone()[0])\n"
    )
    test = (
        "from app import app\nprint('answer:', text := app.test_client().get('/').text)\nassert text == '1'\n"
    )
    commit(world.repo, {"app.py": app, "test_app.py": test, "requirements.txt": "flask\npsycopg\n"})
    world.project()
    suggested = take_suggestions(world)["services"]["db"]
    libraries = str(Path(__import__("flask").__file__).resolve().parents[1])
    with tempfile.TemporaryDirectory(dir="/tmp") as servers:
        os.chmod(servers, 0o777)
        data = f"{servers}/$INSTANCE"
        postgres = {
            "start": f"cd {servers} && {owner} {programs}/initdb -A trust -U postgres --no-sync {data} && "
            f'{owner} {programs}/pg_ctl -D {data} -w -o "-p $PORT -k {servers} -F" start',
            "ready": f"{programs}/pg_isready -h 127.0.0.1 -p $PORT",
            "stop": f"cd / && {owner} {programs}/pg_ctl -D {data} -m immediate stop && rm -rf {data}",
        }
        world.project(
            domains=None,
            check=f"{Path(sys.executable).resolve()} test_app.py",
            readable=[libraries, sysconfig.get_config_var("prefix")],
            env={"PYTHONPATH": libraries},
            services={"db": suggested | postgres},
        )
        run_check = {"tool": "run_check"}
        world.script(
            shell("sed -i 's/+ 0/+ 1/' app.py", run_check, "git status -s; sed -i 's/ + 1//' app.py")
        )
        world.do()
        world.settle()

        _, checked, status = outputs(world)
        assert (json.loads(checked)["status"], status.strip()) == ("failed", "M app.py")
        assert "answer: 2" in checked
        assert "answer: 1" in passing_gate(world)["checkLog"]
        assert glob.glob(f"{servers}/shiftboss-*") == []
    assert world.call("gates.approve", gate="g1")["branch"] == "shiftboss/add-a-note"


def test_a_rust_crate_with_signing_hooks_large_files_and_a_submodule(world, registry):
    put_on_path("cargo")
    repo, key = world.repo, world.user / "signing-key"
    registries.crate(registry, "answer", "pub const IT: usize = 6;")
    write(world.user / ".cargo/config.toml", f'[registries.own]\nindex = "sparse+{registry.url}/"\n')
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers = write(world.user / "signers", f"operator@example.invalid {key.with_suffix('.pub').read_text()}")
    library = make_repository(world.user / "library", {"word.txt": "before"})
    git(repo, "lfs", "install", "--local")
    git(repo, "lfs", "track", "*.bin")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(library), "vendor")
    test = (
        '#[test] fn sizes() { assert_eq!(include_bytes!("../data.bin").len(), answer::IT);'
        ' assert_eq!(include_str!("../vendor/word.txt").len(), answer::IT); }'
    )
    manifest = (
        '[package]\nname = "site"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
        '[dependencies]\nanswer = { version = "1", registry = "own" }\n'
    )
    files = {
        "Cargo.toml": manifest,
        "src/lib.rs": test,
        "data.bin": "binary",
        ".gitignore": "target\nCargo.lock\n",
    }
    commit(repo, files, "feat: add the crate")
    commit(repo, {}, "fix: nothing")
    origin = add_origin(repo, world.root / "origin.git")
    for name, value in {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key}.items():
        git(repo, "config", name, str(value))
    git(repo, "config", "gpg.ssh.allowedSignersFile", str(signers))
    no_todos = f"#!/bin/sh\n! cat {shlex.quote(str(key))} 2>/dev/null && ! git diff --cached | grep TODO\n"
    write(repo / ".git/hooks/pre-commit", no_todos, 0o755)
    write(repo / ".git/hooks/commit-msg", "#!/bin/sh\ngrep -Eq '^(feat|chore): ' \"$1\"\n", 0o755)
    world.script(
        shell(
            "cat data.bin vendor/word.txt; printf edited > data.bin; printf after! > vendor/word.txt; "
            "echo '// TODO' >> src/lib.rs; git commit -qam 'feat: edit the data'"
        ),
        shell("sed -i 's,// TODO,,' src/lib.rs", when="pre-commit"),
    )

    assert world.do()["check"] == "cargo test"
    assert take_suggestions(world)["readable"] == ["~/.cargo/config.toml"]
    world.project(domains=None, delivery="push")
    world.settle()

    assert outputs(world)[0] == "binarybefore"
    assert "Conventional Commits" in world.calls()[0]["instructions"]
    detail = passing_gate(world)
    assert "1 passed" in detail["checkLog"]
    assert {"data.bin", "vendor"} <= set(changed_files(detail))
    assert "+++ b/vendor/word.txt" in detail["diff"]
    assert "Sign the commits" in detail["effect"]
    approved, branch = detail["gate"]["commit"], world.call("gates.approve", gate="g2")["branch"]
    signed = git(origin, "rev-parse", branch)
    assert git(repo, "log", "--format=%G? %an %s", f"main..{signed}").splitlines() == [
        *["G Operator chore: Scripted work."] * 2,
        "G Operator feat: edit the data",
    ]
    assert signed != approved and git(repo, "diff", approved, signed) == ""
    recorded = json.dumps(world.call("fleet.feed", limit=100))
    assert f'"approvedCommit": "{approved}", "signedCommit": "{signed}"' in recorded
    assert b"edited" in [path.read_bytes() for path in origin.glob("lfs/objects/*/*/*")]
    git(repo, "switch", "--quiet", "--recurse-submodules", branch)
    assert [(repo / name).read_text() for name in ("data.bin", "vendor/word.txt")] == ["edited", "after!"]


@pytest.mark.parametrize("manager", ["uv", "pip"])
def test_the_proposed_python_commands_work_confined(world, registry, manager):
    put_on_path("uv", "python3")
    registries.python_package(registry, "answer", "IT = 42")
    # The index has no room for the real one, and what matters here is that it gets installed and run.
    registries.python_package(registry, "pytest", "import answer\nprint('answer:', answer.IT)")
    variable = {"uv": "UV_DEFAULT_INDEX", "pip": "PIP_INDEX_URL"}[manager]
    os.environ[variable] = f"{registry.url}/simple"
    files = {"requirements.txt": "answer\n", "tests/test_it.py": ""}
    if manager == "uv":
        project = '[project]\nname = "site"\nversion = "1"\ndependencies = ["answer"]\n'
        write(world.repo / "pyproject.toml", f'{project}[dependency-groups]\ndev = ["pytest"]\n')
        subprocess.run(["uv", "lock", "--quiet"], cwd=world.repo, check=True)
        files = {}
    commit(world.repo, files)
    world.do()
    assert take_suggestions(world)["env"] == {variable: f"{registry.url}/simple"}
    world.project(domains=None)
    world.settle()

    detail = passing_gate(world)
    assert ("answer: 42" in detail["checkLog"], changed_files(detail)) == (True, ["notes.txt"])
    # uv works offline from its cache, and pip never does.
    assert (only_gate(world)["gate"]["check"]["note"] is None) == (manager == "uv")


def test_npm_looks_for_no_update_because_codex_would_end_the_command_for_it(world, codex):
    put_on_path("npm")
    commit(world.repo, {"package.json": json.dumps({"scripts": {"test": "sleep 2 && echo tested >&2"}})})
    world.project(domains=["packages.invalid"])
    codex.script(codex.shell("npm test --silent"), codex.result())
    world.do()
    world.settle()

    assert outputs(world)[0].strip() == "tested"


@pytest.mark.parametrize("domains", [[], ["packages.invalid"]])
def test_on_codex_a_command_can_call_its_own_server_and_outlives_having_no_network(
    world, codex, registry, domains
):
    world.project(domains=domains)
    serve = "/usr/bin/python3 -m http.server 8123 -b 127.0.0.1 2>/dev/null &"
    fetch = "curl -s --retry 20 --retry-delay 1 --retry-connrefused http://localhost:8123/README.md; kill $!"
    codex.script(
        codex.shell(f"{serve} {fetch}"), codex.shell(f"curl -s {registry.url}; echo $?"), codex.result()
    )
    world.do()
    world.settle()

    own, outside = outputs(world)
    assert "# Site" in own and registry.paths == []
    assert "was blocked" in outside if domains else outside.strip() == "7"


def test_a_real_clis_shell_builds_offline_from_what_set_up_fetched(world, real, registry):
    put_on_path("cargo")
    registries.crate(registry, "answer", "pub const IT: usize = 42;")
    files = {
        "Cargo.toml": '[package]\nname = "site"\nedition = "2021"\n[dependencies]\n'
        'answer = { version = "1", registry = "own" }\n',
        ".cargo/config.toml": f'[registries.own]\nindex = "sparse+{registry.url}/"\n',
        "src/main.rs": 'fn main() { println!("answer: {}", answer::IT) }',
    }
    commit(world.repo, files)
    world.project(setup="cargo fetch")
    real.script(real.shell("rm Cargo.lock; cargo run --quiet"), real.result())
    world.do()
    world.settle()

    assert "answer: 42" in outputs(world)[0]
