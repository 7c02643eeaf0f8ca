"""Each provider's meter, and the probes through which they are read."""

import json

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import read_tail
from shiftboss.model.runs import Billing
from shiftboss.model.specs import Login
from shiftboss.model.usage import Identity, Reading
from shiftboss.providers import PROVIDERS
from shiftboss.providers.base import LoginStatus
from shiftboss.providers.claude_usage import ClaudeMeter
from shiftboss.providers.codex_usage import CodexMeter
from shiftboss.providers.meter import Meter
from shiftboss.providers.probes import probe


class ScriptedMeter(Meter):
    """Its usage is whatever `usage.json` in its home holds: a `Reading`."""

    reports_in_runs = True
    real = False

    def read_usage(self, login: Login) -> Reading:
        file = PROVIDERS["scripted"].home(login) / "usage.json"
        return Reading.model_validate(json.loads(read_tail(file, 100_000) or "{}"))

    def identify(self, login: Login) -> Identity:
        return Identity(logged_in=True)


METERS: dict[str, Meter] = {"claude": ClaudeMeter(), "codex": CodexMeter(), "scripted": ScriptedMeter()}


@probe
def read_usage(login: Login) -> Reading:
    try:
        return METERS[login.provider].read_usage(login)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Unavailable(f"{PROVIDERS[login.provider].title} gave its usage in an unknown form") from None


@probe
def login_status(login: Login) -> LoginStatus:
    return PROVIDERS[login.provider].login_status(login)


@probe
def identify(login: Login) -> Identity:
    return METERS[login.provider].identify(login)


@probe
def billing_source(login: Login) -> Billing | None:
    return METERS[login.provider].billing_source(login)
