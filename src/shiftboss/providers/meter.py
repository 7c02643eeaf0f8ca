"""What accounts need from a provider: its usage, who is logged in, and what a home may share."""

from abc import ABC, abstractmethod
from pathlib import Path

from shiftboss.model.errors import Unavailable
from shiftboss.model.runs import Billing
from shiftboss.model.specs import Login
from shiftboss.model.usage import Identity, Reading


class Meter(ABC):
    # A CLI that is handed one of these pays per token. The first is the usual one.
    key_variables: tuple[str, ...] = ()
    # Keys among those that only count if the CLI's own settings name them.
    ignored_variables: tuple[str, ...] = ()
    # These replace the home's login with another subscription's.
    token_variables: tuple[str, ...] = ()
    # Entries of the usual home that every account sees. An allow-list, so a new secret is never among them.
    shared_entries: tuple[str, ...] = ()
    private_entries: tuple[str, ...] = ()
    # A run's own events carry its usage and its billing source.
    reports_in_runs = False
    # With no window open, it may report none at all. Otherwise that means a plan without such windows.
    omits_idle_window = False
    # With no window open, it reports one that starts at this very moment.
    idle_reset_slides = False
    # It has a real login and a real plan, which need protecting even before there is a reading.
    real = True

    @abstractmethod
    def read_usage(self, login: Login) -> Reading:
        """Starts no turn, and so opens no window."""

    @abstractmethod
    def identify(self, login: Login) -> Identity: ...

    def billing_source(self, login: Login) -> Billing | None:
        if (identity := self.identify(login)).logged_in is None:
            raise Unavailable("The CLI did not say who is logged in")
        return identity.billing

    def share_settings(self, home: Path, usual: Path) -> None:
        """For the operator's own use of the CLI: bring along the settings that no link can share."""
        return
