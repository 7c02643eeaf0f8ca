"""The commands and the lines of fleet.toml that a repository's files suggest."""

import pytest

from shiftboss.config.detect import Files, propose_commands
from shiftboss.config.file import parse
from shiftboss.model.errors import InvalidInput
from tests.environments.helpers import take_suggestions
from tests.sandbox.canaries import write
from tests.support.repos import commit

NODE = '{"scripts": {"test": "jest"}}'
GROUPS = '[dependency-groups]\ntests = ["pytest"]'


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"package.json": NODE, "pnpm-lock.yaml": ""}, ("pnpm install --frozen-lockfile", "pnpm test")),
        (
            {"package.json": '{"scripts": {"test": "echo no test specified"}}', "package-lock.json": ""},
            ("npm ci", None),
        ),
        (
            {"package.json": NODE, "yarn.lock": "", ".yarnrc.yml": ""},
            ("yarn install --immutable", "yarn test"),
        ),
        ({"package.json": "[]", "Makefile": "test:\n"}, (None, "make test")),
        ({"package.json": '{"scripts": {"test": 1}}'}, ("npm install --no-package-lock", None)),
        ({"pyproject.toml": "project = 1", "uv.lock": ""}, (None, None)),
        (
            {"pyproject.toml": "# pytest", "uv.lock": ""},
            ("uv sync --frozen", "uv run --no-sync python -m pytest"),
        ),
        (
            {"setup.py": "", "tests": "", "test-requirements.txt": "", "requirements-docs.txt": ""},
            (
                "python3 -m venv .venv && .venv/bin/pip install -r test-requirements.txt -e . pytest",
                ".venv/bin/python -m pytest",
            ),
        ),
        (
            {"requirements": "", "tests": ""}
            | {f"requirements/{name}.txt": "x" for name in ("base", "dev", "docs", "tests")},
            (
                "python3 -m venv .venv && "
                ".venv/bin/pip install -r requirements/base.txt -r requirements/tests.txt pytest",
                ".venv/bin/python -m pytest",
            ),
        ),
        (
            {"pyproject.toml": GROUPS},
            (
                "python3 -m venv --upgrade-deps .venv && .venv/bin/pip install --group tests pytest",
                ".venv/bin/python -m pytest",
            ),
        ),
        (
            {"pyproject.toml": GROUPS, "uv.lock": ""},
            ("uv sync --frozen --group tests", "uv run --no-sync python -m pytest"),
        ),
        ({"pyproject.toml": "[tool.poetry]", "tests": ""}, ("poetry install", "poetry run python -m pytest")),
        ({"go.mod": "", "Cargo.toml": ""}, ("cargo fetch && go mod download", "cargo test && go test ./...")),
        ({"README.md": ""}, (None, None)),
    ],
)
def test_commands_follow_from_the_files(files, commands):
    assert propose_commands(Files(files, files.get)) == commands


def test_suggestions_name_logins_and_never_quote_them(world):
    commit(
        world.repo,
        {"package.json": NODE, ".npmrc": "//npm.corp.example/:_authToken=${NPM_TOKEN}\n", ".env.test": ""},
    )
    write(
        world.user / ".npmrc",
        "\ufeff; registry=https://old.example\r\nregistry = https://me:hunter2@NPM.corp.example/\r\n",
    )
    world.project()

    assert take_suggestions(world) == {
        "setup_files": ["~/.npmrc"],
        "setup_env": ["NPM_TOKEN"],
        "domains": ["npm.corp.example", "registry.npmjs.org"],
    }
    assert take_suggestions(world) == {}

    write(world.user / ".npmrc", "registry = 'https://npm.corp.example/' ; ours\r\n_authToken=hunter2\r\n")
    assert take_suggestions(world) == {"env": {"npm_config_registry": "https://npm.corp.example/"}}
    commit(world.repo, {"pnpm-lock.yaml": ""})
    assert take_suggestions(world) == {"env": {"pnpm_config_registry": "https://npm.corp.example/"}}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('copy = "../.ssh"', "inside the repository"),
        ('copy = [".git/config"]', "inside the repository"),
        ('copy = ".env*"', "without wildcards"),
        ('copy = ".npmrc"\nsetup_files = "./.npmrc"', "cannot be both"),
        ('domains = "https://pypi.org"', "not a domain"),
        ('services.db.stop = "true"', "give the `start` command"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(line, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        parse(f'[projects.a]\npath = "/a"\n{line}')
