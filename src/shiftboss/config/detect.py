"""Propose a set-up and a check command from a repository's files."""

import json
import re
import tomllib
from collections.abc import Callable, Collection
from typing import NamedTuple

_FOR_TESTS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(r"((dev|tests?)[-_])?requirements([-_](dev|tests?))?\.txt")


class Commands(NamedTuple):
    setup: str | None = None
    check: str | None = None


class Files(NamedTuple):
    """The top-level names of a commit, and a way to read any of its files. A missing one is empty."""

    names: Collection[str]
    read: Callable[[str], str]


def propose_commands(files: Files) -> Commands:
    found = [commands for detect in (_node, _python, _rust, _go) if (commands := detect(files))]
    setup = " && ".join(commands.setup for commands in found if commands.setup)
    check = " && ".join(commands.check for commands in found if commands.check)
    return Commands(setup or None, check or _make_target(files))


def _node(files: Files) -> Commands | None:
    if "package.json" not in files.names:
        return None
    try:
        package = json.loads(files.read("package.json"))
        test = package.get("scripts", {}).get("test", "")
    except (ValueError, AttributeError, RecursionError):
        return None
    managers = {
        "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
        "yarn.lock": (
            "yarn",
            f"yarn install --{'immutable' if '.yarnrc.yml' in files.names else 'frozen-lockfile'}",
        ),
        "bun.lock": ("bun run", "bun install --frozen-lockfile"),
        "package-lock.json": ("npm", "npm ci"),
    }
    unlocked = ("npm", "npm install --no-package-lock")
    tool, setup = next((pair for lock, pair in managers.items() if lock in files.names), unlocked)
    has_tests = isinstance(test, str) and test and "no test specified" not in test
    return Commands(setup, f"{tool} test" if has_tests else None)


def _python(files: Files) -> Commands | None:
    requirements = _requirements(files)
    if not {"pyproject.toml", "setup.py"} & set(files.names) and not requirements:
        return None
    text = files.read("pyproject.toml") if "pyproject.toml" in files.names else ""
    try:
        pyproject = tomllib.loads(text)
        extras = pyproject.get("project", {}).get("optional-dependencies", {}).keys()
        groups = pyproject.get("dependency-groups", {}).keys()
    except (ValueError, AttributeError, RecursionError):
        return None
    names_pytest = "pytest" in text + "".join(map(files.read, requirements))
    tests = "manage.py test" if "manage.py" in files.names and not names_pytest else "-m pytest"
    has_tests = names_pytest or bool({"tests", "test", "manage.py", "pytest.ini"} & set(files.names))
    extra, group = (next((name for name in _FOR_TESTS if name in some), None) for some in (extras, groups))
    if "uv.lock" in files.names:
        setup, python = "uv sync --frozen" + (f" --extra {extra}" if extra else ""), "uv run --no-sync python"
        if group not in (None, "dev"):
            setup += f" --group {group}"
        if has_tests and not names_pytest and "pytest" in tests:
            setup += " && uv pip install pytest"
    elif "poetry.lock" in files.names or ("[tool.poetry" in text and "project" not in pyproject):
        setup, python = "poetry install", "poetry run python"
    else:
        wanted = [f"-r {name}" for name in requirements]
        if "project" in pyproject or "build-system" in pyproject or "setup.py" in files.names:
            wanted.append(f"-e '.[{extra}]'" if extra else "-e .")
        if group:
            wanted.append(f"--group {group}")
        if has_tests and "pytest" in tests:
            wanted.append("pytest")
        if not wanted:
            return None
        # The pip that comes with Python may be too old to know groups.
        venv = "python3 -m venv --upgrade-deps .venv" if group else "python3 -m venv .venv"
        setup, python = f"{venv} && .venv/bin/pip install {' '.join(wanted)}", ".venv/bin/python"
    return Commands(setup, f"{python} {tests}" if has_tests else None)


def _requirements(files: Files) -> list[str]:
    """Those at the top, and from each customary folder the first that it has of each kind."""
    kinds = (
        [f"requirements/{name}.txt" for name in ("base", "common", "main")],
        [f"requirements/{name}.txt" for name in (*_FOR_TESTS, "local")],
        ["tests/requirements.txt", "test/requirements.txt"],
    )
    inner = (
        next((n for n in kind if n.partition("/")[0] in files.names and files.read(n)), None)
        for kind in kinds
    )
    return [*filter(_REQUIREMENTS.fullmatch, sorted(files.names)), *filter(None, inner)]


def _rust(files: Files) -> Commands | None:
    return Commands("cargo fetch", "cargo test") if "Cargo.toml" in files.names else None


def _go(files: Files) -> Commands | None:
    return Commands("go mod download", "go test ./...") if "go.mod" in files.names else None


def _make_target(files: Files) -> str | None:
    makefile = next((name for name in ("GNUmakefile", "Makefile", "makefile") if name in files.names), None)
    targets = re.findall(r"^(test|check)\s*:(?!=)", files.read(makefile), re.M) if makefile else []
    return f"make {max(targets)}" if targets else None
