"""What a project probably needs in fleet.toml, judged from the operator's checkout and their own tools."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from shiftboss.config.project import Project
from shiftboss.fleet.environments.diagnosis import setup_with_hooks, toml_line
from shiftboss.git.command import Git
from shiftboss.git.provenance import hooks_folder

_ENV_FILES = (".env", ".env.local", ".env.test", ".env.test.local", ".env.development.local")
_LARGEST_FILE = 2**20
_URL = re.compile(r"^[^#;\n]*?(?:registry|index|url|proxy|server)[^\n]*?(https?://[^\s\"',|]+)", re.I | re.M)
_CREDENTIAL = re.compile(r"_auth|token|password|://[^/\s]+@", re.I)
_DEFAULT_REGISTRY = re.compile(
    r"^\s*(registry|index-url|npmRegistryServer)\s*[=:]\s*[\"']?(https?://[^\s@\"';]+)(?![^\s\"';])",
    re.M | re.I,
)
_REGISTRY_VARIABLES = {
    "registry": "npm_config_registry",
    "index-url": "PIP_INDEX_URL",
    "npmregistryserver": "YARN_NPM_REGISTRY_SERVER",
}
_VARIABLE = re.compile(r"^[^#;\n]*(?:auth|token|password)[^\n]*\$\{(\w+)", re.I | re.M)
# By the files that mark an ecosystem: its public registry, its settings files and its variables.
_ECOSYSTEMS = {
    ("package.json",): (
        ("registry.npmjs.org",),
        (".npmrc", ".yarnrc.yml", "~/.npmrc", "~/.yarnrc.yml"),
        ("npm_config_registry", "NPM_CONFIG_REGISTRY"),
    ),
    ("yarn.lock",): (("registry.yarnpkg.com",), (), ()),
    ("pyproject.toml", "requirements.txt", "setup.py"): (
        ("pypi.org", "files.pythonhosted.org"),
        ("uv.toml", "/etc/pip.conf", "~/.config/pip/pip.conf", "~/.pip/pip.conf", "~/.config/uv/uv.toml"),
        ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL"),
    ),
    ("Cargo.toml",): (
        ("index.crates.io", "static.crates.io"),
        (".cargo/config.toml", "~/.cargo/config.toml", "~/.cargo/credentials.toml"),
        (),
    ),
    ("go.mod",): (("proxy.golang.org", "sum.golang.org"), ("~/.config/go/env",), ("GOPROXY",)),
}
_TOOLCHAINS = {
    "pyenv": "/.pyenv/",
    "nvm": "/.nvm/",
    "rustup": "/.cargo/bin/",
    "mise": "/mise/",
    "asdf": "/.asdf/",
    "Volta": "/.volta/",
    "Homebrew": "brew/",
}
_MISE_SETTINGS = ("~/.config/mise", "~/.local/state/mise")
_POSTGRESQL = re.compile(r"psycopg|asyncpg|\"pg\"|tokio-postgres|jackc/pgx")
POSTGRESQL_SERVICE = (
    'services.db.start = "docker run --rm --name $INSTANCE -p 127.0.0.1:$PORT:5432 '
    '-e POSTGRES_HOST_AUTH_METHOD=trust postgres"',
    'services.db.ready = "docker exec $INSTANCE pg_isready -h 127.0.0.1"',
    'services.db.stop = "docker rm -f $INSTANCE"',
    'services.db.env.DATABASE_URL = "postgresql://postgres@127.0.0.1:$PORT/postgres"',
)


def toolchains_on_path() -> list[str]:
    folders = [f"{folder}/" for folder in os.get_exec_path() if os.path.isdir(folder)]
    return [name for name, mark in _TOOLCHAINS.items() if any(mark in folder for folder in folders)]


def suggest(project: Project) -> list[str]:
    """Lines for the project's table, each group under a comment. They never hold a secret's value."""
    root, git = Path(project.path), Git(Path(project.path))
    settings = [".npmrc", ".yarnrc.yml", "uv.toml", ".cargo/config.toml", *_ENV_FILES]
    tracked = git("ls-files", "-z", "--", *settings).split("\0")
    found: dict[str, list[str]] = {
        key: [] for key in ("copy", "setup_files", "setup_env", "readable", "domains")
    }
    found["copy"] = [name for name in _ENV_FILES if (root / name).is_file() and name not in tracked]
    registries = {}
    for key, value in _package_managers(root, tracked):
        if key == "env":
            name, _, url = value.partition("=")
            registries[name] = url
            # From version 11, pnpm reads only its own variables.
            if name.lower() == "npm_config_registry" and (root / "pnpm-lock.yaml").exists():
                registries["pnpm_config_registry"] = url
        else:
            found[key].append(value)
    if "mise" in toolchains_on_path():
        found["readable"] += filter(os.path.exists, map(os.path.expanduser, _MISE_SETTINGS))
    offers = {
        "copy": (project.copies, "Ignored files that tests may need. Agents can read them."),
        "setup_files": (project.setup_files, "Registry logins, for set-up alone."),
        "setup_env": (project.setup_env, "Variables of the daemon's, for set-up alone."),
        "readable": (project.readable, "Your tools' settings."),
        "domains": (project.domains, "Your registries, so that an agent can add a dependency."),
    }
    lines, placed = (
        [],
        {*project.copies, *project.setup_files, *project.readable, *project.env, *project.setup_env},
    )
    for key, (present, why) in offers.items():
        if new := [value for value in found[key] if value not in {*present, *placed}]:
            lines += [f"# {why}", toml_line(key, [*present, *new])]
    if chosen := [toml_line(f"env.{name}", url) for name, url in registries.items() if name not in placed]:
        lines += ["# Where your package managers look.", *chosen]
    manifests = "".join(_text(root / name) for names in _ECOSYSTEMS for name in names if name != "yarn.lock")
    if not project.services and _POSTGRESQL.search(manifests):
        lines += ["# A PostgreSQL of its own for each check.", *POSTGRESQL_SERVICE]
    framework = (root / ".pre-commit-config.yaml").exists() and hooks_folder(git, ("pre-commit",))
    if project.hooks and framework and "pre-commit" not in (project.setup or ""):
        lines += ["# Your hooks run offline, so set-up has to install them.", setup_with_hooks(project)]
    return lines


def _package_managers(root: Path, tracked: list[str]) -> Iterator[tuple[str, str]]:
    for marks, (public, files, variables) in _ECOSYSTEMS.items():
        if not any((root / mark).exists() for mark in marks):
            continue
        urls = []
        for name in map(os.path.expanduser, files):
            if not (text := _text(root / name)):
                continue
            urls += _URL.findall(text)
            yield from (("setup_env", variable) for variable in _VARIABLE.findall(text))
            if name in tracked or name.startswith("/etc/"):
                continue
            if not _CREDENTIAL.search(text):
                yield "readable" if name.startswith("/") else "copy", name
                continue
            yield "setup_files", name
            # Agents will not see that file, but need the registry that it names.
            for setting, url in _DEFAULT_REGISTRY.findall(text):
                yield "env", f"{_REGISTRY_VARIABLES[setting.lower()]}={url}"
        for variable in filter(os.environ.get, variables):
            urls += re.findall(r"https?://[^\s,|]+", os.environ[variable])
            value = os.environ[variable]
            yield ("setup_env", variable) if _CREDENTIAL.search(value) else ("env", f"{variable}={value}")
        hosts = [found[1].lower() for url in urls if (found := re.match(r"\w+://(?:[^/]*@)?([\w.-]+)", url))]
        yield from (("domains", host) for host in (*hosts, *public) if host not in ("localhost", "127.0.0.1"))


def _text(file: Path) -> str:
    small = file.is_file() and file.stat().st_size < _LARGEST_FILE and os.access(file, os.R_OK)
    return file.read_text("utf-8-sig", "replace") if small else ""
