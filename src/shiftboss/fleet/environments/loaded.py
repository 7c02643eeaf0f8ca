"""What a run is told about its project's habits, and `doctor`'s list of all that it loads."""

from collections.abc import Iterator
from pathlib import Path

from shiftboss.config.account import Account
from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.environments.suggestions import toolchains_on_path
from shiftboss.model.errors import Refusal
from shiftboss.model.findings import Finding
from shiftboss.model.specs import RunSpec
from shiftboss.model.text import count
from shiftboss.providers import PROVIDERS
from shiftboss.store.database import Row


def mention_convention(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    if spec.workspace.source and spec.workspace.source.message_prefix and not spec.read_only:
        spec.instructions += "\n\nThis repository's commit messages follow Conventional Commits."


def examine_what_runs_load(fleet: Fleet) -> Iterator[Finding]:
    if tools := toolchains_on_path():
        yield Finding.of("toolchains", ", ".join(tools))
    accounts = [a for a in fleet.config.accounts.values() if not a.machine and a.provider != "scripted"]
    accounts = [account for account in accounts if PROVIDERS[account.provider].find_binary()]
    for project in fleet.config.projects.values():
        # Accounts that load the same things share a line.
        loaders: dict[str, list[str]] = {}
        for account in accounts:
            loaders.setdefault(_texts(account, project), []).append(account.name)
        for texts, names in loaders.items():
            yield Finding.of(f"{project.name} on {', '.join(names)}", f"loads {texts}")
        for server in project.mcp_servers:
            yield _server(fleet, project, server, accounts)


def _texts(account: Account, project: Project) -> str:
    found = PROVIDERS[account.provider].guidance(account.login, Path(project.path))
    files = [str(file).replace(f"{project.path}/", "") for file in (*found.native, *found.files)]
    skills = f"{count(len(found.skills), 'skill')} ({', '.join(s.parent.name for s in found.skills)})"
    return ", ".join([*files, *([skills] if found.skills else [])]) or "no instructions and no skills"


def _server(fleet: Fleet, project: Project, server: str, accounts: list[Account]) -> Finding:
    name = f"{project.name} MCP server {server}"
    try:
        having = [a.name for a in accounts if server in PROVIDERS[a.provider].mcp_definitions(a.login)]
    except Refusal as refusal:
        return Finding.of(name, str(refusal), "Correct that file")
    if not having:
        fix = f"Add it with `claude mcp add --scope user` or `codex mcp add`, or remove it from {fleet.home.config}"
        return Finding.of(name, "no account defines it", fix)
    return Finding(
        name=name, status="note", detail=f"UNCONFINED: it acts with your rights, on {', '.join(having)}"
    )
