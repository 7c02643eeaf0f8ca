"""Check everything that a run depends on. Each failure comes with its fix."""

import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from shiftboss.accounts.login_advice import login_fix
from shiftboss.config.account import Account
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import repository_of
from shiftboss.git.command import Git
from shiftboss.model.errors import Refusal
from shiftboss.model.findings import Finding
from shiftboss.model.text import first_line
from shiftboss.providers import PROVIDERS
from shiftboss.sandbox.confine import sandbox_fix
from shiftboss.store.tables.conditions import obstacles

_OLDEST_GIT = (2, 38)
_LOW_DISK = 2**30


def examine(fleet: Fleet) -> list[Finding]:
    fix = sandbox_fix()
    sandbox = Finding.of("sandbox", "none can start" if fix else "starts", fix)
    findings = [_git(), sandbox, _home(fleet), *_configuration(fleet), *_accounts(fleet)]
    return findings + [finding for examiner in fleet.parts.examiners for finding in examiner(fleet)]


def _git() -> Finding:
    version = Git(Path("/")).attempt("--version") or "not found"
    recent = tuple(map(int, re.findall(r"\d+", version)[:2])) >= _OLDEST_GIT
    return Finding.of("git", version, None if recent else "Install git {}.{} or newer".format(*_OLDEST_GIT))


def _home(fleet: Fleet) -> Finding:
    root = fleet.home.root
    if not os.access(root, os.W_OK):
        return Finding.of("home", f"{root} is not writable", "Make it yours, or set SHIFTBOSS_HOME")
    free = shutil.disk_usage(root).free
    return Finding.of(
        "home", f"{root}, {free / 2**30:.1f} GiB free", "Free some disk space" if free < _LOW_DISK else None
    )


def _configuration(fleet: Fleet) -> Iterator[Finding]:
    error, file = fleet.config_file.error, fleet.home.config
    yield Finding.of("configuration", error or "valid", error and f"Correct {file}")
    for name, project in fleet.config.projects.items():
        try:
            repository_of(fleet, project)
        except Refusal as refusal:
            yield Finding.of(
                f"project {name}", str(refusal), f"Correct or remove [projects.{name}] in {file}"
            )
        else:
            yield Finding.of(
                f"project {name}", f"check: {project.check or 'none, so its diffs arrive untested'}"
            )


def _accounts(fleet: Fleet) -> Iterator[Finding]:
    accounts = [account for account in fleet.config.accounts.values() if not account.machine]
    with ThreadPoolExecutor() as pool:
        findings = list(pool.map(lambda account: _account(fleet, account), accounts))
    for account, finding in zip(accounts, findings, strict=True):
        # Of the default logins, one is enough.
        if finding.fix and account.implied and not all(other.fix for other in findings):
            finding.status = "note"
        yield finding
    for provider in (PROVIDERS[name] for name in sorted({account.provider for account in accounts})):
        for problem, fix in provider.problems():
            yield Finding(
                name=f"{provider.name} settings",
                status="failed" if fix else "note",
                detail=problem,
                fix=fix or None,
            )


def _account(fleet: Fleet, account: Account) -> Finding:
    name, provider = f"account {account.name}", PROVIDERS[account.provider]
    if not provider.find_binary():
        return Finding.of(name, f"{provider.title} is not installed", provider.install_fix())
    try:
        version = first_line(provider.ask(account.login, "--version").stdout)
        status = provider.login_status(account.login)
    except Refusal as refusal:
        return Finding.of(name, str(refusal), f"Run it by hand to see why, or reinstall {provider.title}")
    with fleet.store.read() as tx:
        parked = tx.find(obstacles, subject=f"account:{account.name}", kind="logged_out")
    if status.logged_in is False or (parked and parked.detail):
        return Finding.of(name, f"{version}, logged out", login_fix(account))
    return Finding.of(
        name, f"{version}, {f'logged in ({status.description})' if status.logged_in else 'login unknown'}"
    )
