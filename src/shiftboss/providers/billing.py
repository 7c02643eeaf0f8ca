"""Who pays for an account, and the daily limits that follow from it."""

from shiftboss.config.account import Account
from shiftboss.config.fleet import UNMETERED
from shiftboss.model.runs import Billing
from shiftboss.providers.usage import METERS

# Work that pacing holds on the subscriptions flows to a key, all night if nothing stops it.
_DEFAULT_DOLLARS = 20
_DEFAULT_TOKENS = 3_000_000


def billing_of(account: Account) -> Billing:
    """Who the operator expects to pay."""
    keyed = {*account.pass_env, *account.env} & set(METERS[account.provider].key_variables)
    return account.billing or ("api" if keyed else "subscription")


def rails_of(account: Account) -> dict[str, float]:
    """One that pays per token has a rail unless the operator lifts it."""
    if billing_of(account) != "api" or account.model_fields_set & {"daily_dollars", "daily_tokens"}:
        return account.rails
    unmetered = account.provider in UNMETERED
    return account.rails | ({"tokens": _DEFAULT_TOKENS} if unmetered else {"dollars": _DEFAULT_DOLLARS})
