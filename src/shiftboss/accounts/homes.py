"""An account's own home: private where the login is, and linked to the usual home for the rest."""

import filecmp
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from shiftboss.config.account import Account
from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import DAY
from shiftboss.model.findings import Finding
from shiftboss.model.home import Home
from shiftboss.providers import PROVIDERS
from shiftboss.providers.usage import METERS


@dataclass
class _Healed:
    at: dict[str, float] = field(default_factory=dict)


def managed_home(home: Home, name: str) -> Path:
    """It must never move: on macOS, Claude Code finds its login in the Keychain by this path."""
    return home.root / "accounts" / name


def is_managed(home: Home, account: Account) -> bool:
    return (
        bool(account.home)
        and not account.machine
        and Path(account.home or "").parent == home.root / "accounts"
    )


def usual_home(home: Home, provider: str) -> Path:
    """The CLI's default home. The variable does not count in a terminal that is one of our accounts."""
    chosen = os.environ.get(PROVIDERS[provider].home_variable)
    if chosen and not (path := Path(chosen).resolve()).is_relative_to(home.root):
        return path
    return (Path.home() / f".{provider}").resolve()


def heal(home: Home, account: Account) -> None:
    """Nothing with content of its own is removed, and the usual home is only looked at."""
    if not account.home or not is_managed(home, account):
        return
    own, usual, meter = Path(account.home), usual_home(home, account.provider), METERS[account.provider]
    for folder in (own.parent, own):
        folder.mkdir(mode=0o700, exist_ok=True)
        folder.chmod(0o700)
    for entry in (own / name for name in meter.private_entries):
        if entry.is_symlink():
            entry.unlink(missing_ok=True)
    for name in meter.shared_entries:
        # Another healer, or the CLI itself, may get there first.
        with suppress(OSError):
            _link(own / name, usual / name)


def _link(entry: Path, source: Path) -> None:
    if entry.is_symlink():
        if entry.exists():
            return
        entry.unlink()
    if not source.exists():
        return
    if entry.is_dir():
        # Fails, as it should, unless it is empty.
        entry.rmdir()
    elif entry.is_file() and source.is_file() and filecmp.cmp(entry, source, shallow=False):
        entry.unlink()
    entry.symlink_to(source)


def unshared(home: Home, account: Account) -> list[str]:
    """Entries that both homes have, each with its own content."""
    own, usual = Path(account.home or ""), usual_home(home, account.provider)
    names = METERS[account.provider].shared_entries if is_managed(home, account) else ()
    return [n for n in names if (own / n).exists() and not (own / n).is_symlink() and (usual / n).exists()]


def heal_homes(fleet: Fleet) -> None:
    healed, now = fleet.memory(_Healed).at, fleet.clock()
    for account in fleet.config.accounts.values():
        if abs(now - healed.get(account.name, 0)) > DAY:
            healed[account.name] = now
            if is_managed(fleet.home, account):
                fleet.tasks.spawn(f"healing the home of {account.name}", heal, fleet.home, account)


def examine_homes(fleet: Fleet) -> Iterator[Finding]:
    for account in fleet.config.accounts.values():
        if names := unshared(fleet.home, account):
            usual = usual_home(fleet.home, account.provider)
            detail = f"has its own {', '.join(names)}. To share them, move what you need to {usual} and delete them"
            yield Finding(name=f"home of {account.name}", status="note", detail=f"{account.home} {detail}")
