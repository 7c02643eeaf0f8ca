"""What to tell the operator about an account that has no working login."""

import os
import shlex
from pathlib import Path

from shiftboss.config.account import Account
from shiftboss.providers import PROVIDERS
from shiftboss.providers.billing import billing_of
from shiftboss.providers.usage import METERS


def login_fix(account: Account) -> str:
    provider = PROVIDERS[account.provider]
    if credential_variables(account):
        return key_fix(account)
    if has_own_login(account):
        return f"Log in with: shiftboss account login {account.name}"
    # This machine's variable says nothing of a worker's.
    inherited = account.env if account.machine else provider.environment(account.login)
    home = account.home or inherited.get(provider.home_variable)
    prefix = f"{provider.home_variable}={shlex.quote(home)} " if home else ""
    where = f" on {account.machine}" if account.machine else ""
    return f"Log in{where} with: {prefix}{provider.name} {provider.login_arguments}{_exported(account)}"


def credential_variables(account: Account) -> list[str]:
    """Those of `pass_env` that take the place of a login. A key for another service may have any name."""
    meter = METERS[account.provider]
    known = [name for name in account.pass_env if name in (*meter.key_variables, *meter.token_variables)]
    return known or (list(account.pass_env) if billing_of(account) == "api" else [])


def key_fix(account: Account) -> str:
    meter, restart = METERS[account.provider], "then run: shiftboss down && shiftboss up"
    passed = credential_variables(account)
    if set(passed) - set(meter.ignored_variables) or not meter.key_variables:
        return f"Export a valid {' and '.join(passed) or 'key'}, {restart}"
    instead = f" in place of {' and '.join(passed)}" if passed else ""
    usual = meter.key_variables[0]
    return f"Export {usual}, name it in pass_env of [accounts.{account.name}]{instead}, {restart}"


def _exported(account: Account) -> str:
    """The operator's own CLI may work without a login, on a variable that we hand on only when told to."""
    meter = METERS[account.provider]
    found = [name for name in (*meter.key_variables[:1], *meter.token_variables) if name in os.environ]
    if not account.implied or not found:
        return ""
    add = f"shiftboss account add main --provider {account.provider} --default --pass-env {found[0]}"
    return f", or use your {found[0]} with: {add}"


def has_own_login(account: Account) -> bool:
    """In a home of its own on this machine. The CLI's default login is not ours to change."""
    default = (Path.home() / f".{account.provider}").resolve()
    return not account.machine and account.home not in (None, str(default))
