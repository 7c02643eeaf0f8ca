"""For `doctor`: what the daemon's own environment lacks. Under a service, it is not that of any shell."""

import os
from collections.abc import Iterator

from shiftboss.config.fleet import Config
from shiftboss.fleet.core import Fleet
from shiftboss.host.service import service_for
from shiftboss.model.findings import Finding


def examine_service(fleet: Fleet) -> Iterator[Finding]:
    service = service_for(fleet.home)
    if not service.file.exists():
        detail = "not installed, so nothing restarts the daemon after a crash or a reboot"
        yield Finding(name="service", status="note", detail=detail, fix="shiftboss service install")
    elif service.pid() != os.getpid():
        detail = "installed but not running, so these checks did not see its environment"
        yield Finding(name="service", status="note", detail=detail, fix="shiftboss service install")
    elif missing := sorted(secret_variables(fleet.config) - {*os.environ}):
        fix = "Hand them over with systemctl --user import-environment or launchctl setenv, and restart it"
        yield Finding.of("service", f"its environment lacks {', '.join(missing)}", fix)
    else:
        yield Finding.of("service", " ".join(("running.", *service.advice())).rstrip("."))


def secret_variables(config: Config) -> set[str]:
    """The names that fleet.toml expects in the daemon's environment."""
    for_accounts = {name for account in config.accounts.values() for name in account.pass_env}
    return for_accounts | {name for project in config.projects.values() for name in project.setup_env}
