"""Add, change and remove the accounts of fleet.toml."""

from pathlib import Path
from typing import Any

from shiftboss.accounts.homes import heal, is_managed, managed_home, usual_home
from shiftboss.config.account import Account
from shiftboss.config.file import section
from shiftboss.config.fleet import Config
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput, Unavailable, UnknownTarget
from shiftboss.model.files import remove_tree
from shiftboss.providers import PROVIDERS
from shiftboss.store.tables.accounts import gauges
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.work import runs


def account_named(config: Config, name: str) -> Account:
    if account := config.accounts.get(name):
        return account
    raise UnknownTarget(f"There is no account {name[:80]!r}. There are: {', '.join(config.accounts)}.")


def add(fleet: Fleet, name: str, provider: str, home: str | None, settings: dict[str, Any]) -> Account:
    """Without a `home`, it gets a new one of its own."""
    declared = [account for account in fleet.config.accounts.values() if not account.implied]
    # A Mac's file system would give Work and work one home.
    if twin := next((account for account in declared if account.name.lower() == name.lower()), None):
        raise InvalidInput(f"There is already an account {twin.name}.")
    folder = Path(home) if home else managed_home(fleet.home, name)
    for other in declared:
        if not other.machine and PROVIDERS[other.provider].home(other.login) == folder:
            raise InvalidInput(f"{folder} is already the home of {other.name}.")
    # Naming the default home would make Claude Code look for its login elsewhere.
    is_default = folder == usual_home(fleet.home, provider) == (Path.home() / f".{provider}").resolve()
    if home and not is_default:
        _adopt(fleet, folder)
    with fleet.config_file.edit() as document:
        listed = {each for agent in fleet.config.agents.values() for each in agent.accounts}
        _declare_defaults(fleet.config, document, listed - {name})
        table = section(document, "accounts", name)
        table.update({"provider": provider} | ({} if is_default else {"home": str(folder)}) | settings)
    account = fleet.config.accounts[name]
    heal(fleet.home, account)
    with fleet.store.write() as tx:
        tx.record("account.added", f"Added the account {name} ({provider})", account=name)
    return account


def change(fleet: Fleet, account: Account, settings: dict[str, Any]) -> None:
    with fleet.config_file.edit() as document:
        installed = {a.name for a in fleet.config.accounts.values() if PROVIDERS[a.provider].find_binary()}
        listed = {each for agent in fleet.config.agents.values() for each in agent.accounts}
        _declare_defaults(fleet.config, document, {account.name, *installed, *listed})
        section(document, "accounts", account.name).update(settings)
    with fleet.store.write() as tx:
        tx.record("account.changed", f"{account.name}: {describe_settings(settings)}", account=account.name)


def describe_settings(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {str(value).lower()}" for key, value in settings.items())


def remove(fleet: Fleet, account: Account, *, purge: bool) -> None:
    name = account.name
    if account.implied:
        raise InvalidInput(f"{name} is the CLI's default login. It serves only while no account is declared.")
    if users := [agent.name for agent in fleet.config.agents.values() if name in agent.accounts]:
        raise InvalidInput(f"Take {name} out of `accounts` of {', '.join(users)} first.")
    if purge and not is_managed(fleet.home, account):
        raise InvalidInput(f"Shiftboss did not make the home of {name}, and will not delete it.")
    # One transaction, so that no run is admitted between the look and the removal.
    with fleet.store.write() as tx:
        if run := tx.find(runs, account=name, status="running"):
            raise Unavailable(f"r{run.id} is using {name}. Let it finish, or: shiftboss stop r{run.id}")
        with fleet.config_file.edit() as document:
            del document["accounts"][name]
        tx.change(gauges.delete().where(gauges.c.account == name))
        tx.change(obstacles.delete().where(obstacles.c.subject == f"account:{name}"))
        tx.record("account.removed", f"Removed the account {name}", account=name)
    if purge and account.home:
        remove_tree(Path(account.home))


def _adopt(fleet: Fleet, folder: Path) -> None:
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder. Leave out --home to get a new one.")
    if Path.home().resolve().is_relative_to(folder) or fleet.home.root.is_relative_to(folder):
        raise InvalidInput(f"{folder} is not a CLI's home. That is a folder such as ~/.claude-work.")
    folder.chmod(0o700)


def _declare_defaults(config: Config, document: Any, names: set[str]) -> None:
    """The first declared account ends the default logins' service, so write down those that are to go on."""
    for account in config.accounts.values():
        if account.implied and account.name in names:
            section(document, "accounts", account.name)["provider"] = account.provider
