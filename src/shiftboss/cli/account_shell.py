"""The operator's own use of an official CLI as one of the accounts."""

import os
from pathlib import Path

from shiftboss.model.home import Home
from shiftboss.model.specs import Login
from shiftboss.providers import PROVIDERS
from shiftboss.providers.usage import METERS


def environment_as(login: Login) -> dict[str, str]:
    """The operator's environment, without whatever in it would sign in or bill as someone else."""
    provider, meter = PROVIDERS[login.provider], METERS[login.provider]
    # The operator's project may need a key that the CLI ignores.
    foreign = {*meter.key_variables, *meter.token_variables} - set(meter.ignored_variables)
    # Inside another account's session, the variable names that account's home and not the operator's usual one.
    if Path(os.environ.get(provider.home_variable, "/")).is_relative_to(Home.locate().root):
        foreign.add(provider.home_variable)
    kept = {
        name: value for name, value in os.environ.items() if name not in foreign or name in login.pass_env
    }
    return kept | login.env | ({provider.home_variable: login.home} if login.home else {})
