"""The accounts, their logins and their settings."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal

from pydantic import Field

from shiftboss.accounts import roster
from shiftboss.accounts.billing import mismatch
from shiftboss.accounts.capacity import missing_clis
from shiftboss.accounts.gauges import Gauge, all_gauges
from shiftboss.accounts.homes import heal, is_managed, usual_home
from shiftboss.accounts.identities import twins, verify
from shiftboss.accounts.login_advice import credential_variables, has_own_login, login_fix
from shiftboss.accounts.logins import parked_accounts
from shiftboss.accounts.probing import FRESH_FOR_WORK, probe_all
from shiftboss.accounts.recommendation import recommended
from shiftboss.actions.registry import OPERATOR, Caller, Nothing, action
from shiftboss.config.account import Account
from shiftboss.config.fields import AbsolutePath, Name, Variable
from shiftboss.config.quota import PingMethod, Reserve
from shiftboss.config.rails import DAILY_RAILS, Count, Dollars
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput, Refusal, Unavailable
from shiftboss.model.runs import Billing
from shiftboss.model.specs import Login
from shiftboss.model.text import count
from shiftboss.model.values import Value
from shiftboss.providers import PROVIDERS
from shiftboss.providers.billing import billing_of, rails_of
from shiftboss.providers.usage import METERS

ProviderName = Literal["claude", "codex"]


class Named(Value):
    account: str


class NewAccount(Value):
    account: Name
    provider: ProviderName
    # An existing home, to adopt in place.
    home: AbsolutePath | None = None
    # Use the CLI's default login.
    default: bool = False
    # Pay per token, with the key in the provider's usual variable.
    api_key: bool = False
    pass_env: list[Variable] = []


class Settings(Named):
    billing: Billing | None = None
    pacing: bool | None = None
    overage: bool | None = None
    reserve: Reserve | None = None
    max_runs: int | None = Field(None, ge=1)
    daily_dollars: Dollars = None
    daily_tokens: Count = None
    pings: bool | None = None
    ping_method: PingMethod | None = None
    cloud_routine: bool | None = None


class Removal(Named):
    # Also delete its home, and the login in it.
    purge: bool = False


class Use(Value):
    # Without one, the recommended account.
    account: str | None = None
    provider: ProviderName | None = None
    purpose: Literal["run", "login"] = "run"
    # Only their number is recorded.
    arguments: int = Field(0, ge=0)


class AccountView(Value):
    id: str
    provider: str
    home: str
    machine: str | None
    # The CLI's default login, serving because fleet.toml declares no account.
    implied: bool
    billing: Billing
    # As of the last `accounts.verify` or run. Null if that is not known.
    logged_in: bool | None
    email: str | None
    plan: str | None
    max_runs: int
    pacing: bool
    overage: bool
    pings: bool
    cloud_routine: bool
    # Its daily limits, by what they count.
    rails: dict[str, float]
    login_fix: str
    warnings: list[str]


class Accounts(Value):
    accounts: list[AccountView]


class Handover(Value):
    account: str
    login: Login


@action("accounts.list", callers=[OPERATOR], writes=False)
def list_accounts(fleet: Fleet, caller: Caller, params: Nothing) -> Accounts:
    """Every account, as last seen. It starts no CLI."""
    return Accounts(accounts=list(_views(fleet)))


@action("accounts.add", callers=[OPERATOR], writes=True)
def add(fleet: Fleet, caller: Caller, params: NewAccount) -> AccountView:
    """Declare an account, with a new private home or an existing one. Logging in is a step of its own."""
    if params.default and params.home:
        raise InvalidInput("Give a home, or ask for the default login, but not both.")
    home = str(usual_home(fleet.home, params.provider)) if params.default else params.home
    keys = params.pass_env or list(METERS[params.provider].key_variables[:1] if params.api_key else ())
    settings = ({"pass_env": keys} if keys else {}) | ({"billing": "api"} if params.api_key else {})
    missing = missing_clis(fleet)
    served = [a for a in fleet.config.accounts.values() if a.implied and a.name not in missing]
    account = roster.add(fleet, params.account, params.provider, home, settings)
    with suppress(Refusal):
        verify(fleet, account)
    view, kept = (
        _view(fleet, account.name),
        {a.provider for a in fleet.config.accounts.values() if not a.home},
    )
    view.warnings += [
        f"The fleet no longer uses your default {old.provider} login. To keep it: "
        f"shiftboss account add {old.provider}-default --provider {old.provider} --default"
        for old in served
        if old.provider not in kept
    ]
    return view


@action("accounts.verify", callers=[OPERATOR], writes=True)
def verify_login(fleet: Fleet, caller: Caller, params: Named) -> AccountView:
    """Ask the account's CLI who is logged in and who pays, and compare that with the other accounts."""
    account = roster.account_named(fleet.config, params.account)
    if verify(fleet, account).email:
        with fleet.store.read() as tx:
            unknown = [name for name, gauge in all_gauges(fleet.config, tx).items() if not gauge.identity]
        others = [
            a for a in fleet.config.accounts.values() if a.name in unknown and a.provider == account.provider
        ]
        with ThreadPoolExecutor(4) as pool, suppress(Refusal):
            list(pool.map(lambda other: verify(fleet, other), others))
    return _view(fleet, account.name)


@action("accounts.set", callers=[OPERATOR], writes=True)
def change(fleet: Fleet, caller: Caller, params: Settings) -> AccountView:
    """Change an account's settings in fleet.toml."""
    account = roster.account_named(fleet.config, params.account)
    given = params.model_dump(exclude={"account"}, exclude_unset=True, by_alias=False)
    lifted = {key: "off" for key in given if key in DAILY_RAILS}
    if not (settings := lifted | {key: value for key, value in given.items() if value is not None}):
        raise InvalidInput("Name a setting to change.")
    roster.change(fleet, account, settings)
    return _view(fleet, account.name)


@action("accounts.remove", callers=[OPERATOR], writes=True)
def remove(fleet: Fleet, caller: Caller, params: Removal) -> Accounts:
    """Take an account out of fleet.toml. Its home stays, unless it is purged."""
    roster.remove(fleet, roster.account_named(fleet.config, params.account), purge=params.purge)
    return list_accounts(fleet, caller, Nothing())


@action("accounts.hand_over", callers=[OPERATOR], writes=True)
def hand_over(fleet: Fleet, caller: Caller, params: Use) -> Handover:
    """Make an account's home ready for the operator's own use of its CLI, and say how to start it."""
    account = (
        roster.account_named(fleet.config, params.account)
        if params.account
        else _best(fleet, params.provider)
    )
    if account.machine:
        raise Unavailable(f"The login of {account.name} is on {account.machine}. Start its CLI there.")
    if params.purpose == "login" and (credential_variables(account) or not has_own_login(account)):
        raise InvalidInput(
            f"{account.name} has no login of its own for Shiftboss to change. {login_fix(account)}"
        )
    if is_managed(fleet.home, account):
        heal(fleet.home, account)
    with fleet.store.write() as tx:
        what = "to log in" if params.purpose == "login" else f"with {count(params.arguments, 'argument')}"
        tx.record(
            "account.used", f"You started {account.provider} as {account.name} {what}", account=account.name
        )
    return Handover(account=account.name, login=account.login)


def _best(fleet: Fleet, provider: str | None) -> Account:
    missing, out = missing_clis(fleet), _logged_out(fleet)
    usable = [
        account
        for account in fleet.config.accounts.values()
        if provider in (None, account.provider)
        and not account.machine
        and account.name not in {*missing, *out}
    ]
    if not usable:
        raise Unavailable("No such account is installed and logged in. See: shiftboss account list")
    probe_all(fleet, [account for account in usable if billing_of(account) == "subscription"], FRESH_FOR_WORK)
    with fleet.store.read() as tx:
        if best := recommended(usable, all_gauges(fleet.config, tx), tx.now):
            return best
    raise Unavailable("Every account has reached a limit. `shiftboss usage` shows when they reset.")


def _logged_out(fleet: Fleet) -> set[str]:
    with fleet.store.read() as tx:
        return parked_accounts(tx)


def _view(fleet: Fleet, name: str) -> AccountView:
    return next(view for view in _views(fleet) if view.id == name)


def _views(fleet: Fleet) -> Iterator[AccountView]:
    config, out = fleet.config, _logged_out(fleet)
    with fleet.store.read() as tx:
        gauges = all_gauges(config, tx)
    for name, account in config.accounts.items():
        gauge, provider = gauges[name], PROVIDERS[account.provider]
        yield AccountView(
            id=name,
            home=str(provider.home(account.login)),
            billing=billing_of(account),
            logged_in=False if name in out else _seen_logged_in(gauge),
            email=gauge.identity.email if gauge.identity else None,
            plan=gauge.plan,
            max_runs=account.max_runs or provider.default_max_runs,
            rails=rails_of(account),
            login_fix=login_fix(account),
            warnings=list(_warnings(fleet, account, gauges)),
            **{key: getattr(account, key) for key in _AS_CONFIGURED},
        )


_AS_CONFIGURED = ("provider", "machine", "implied", "pacing", "overage", "pings", "cloud_routine")


def _seen_logged_in(gauge: Gauge) -> bool | None:
    return True if gauge.read_at or (gauge.identity and gauge.identity.logged_in) else None


def _warnings(fleet: Fleet, account: Account, gauges: dict[str, Gauge]) -> Iterator[str]:
    if fix := missing_clis(fleet).get(account.name) or mismatch(account, gauges[account.name].billing):
        yield fix
    if same := twins(fleet.config, gauges, account):
        yield f"{account.name} is the same login as {' and '.join(same)}, so they share one quota. Keep one of them."
