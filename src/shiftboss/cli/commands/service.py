import os

import click

from shiftboss.cli.client import start_service, stop_daemon
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.daemon.address import running_daemon
from shiftboss.daemon.environment import proxies_with_passwords, service_environment
from shiftboss.host.service import Service, service_for
from shiftboss.model.home import Home


@click.group("service")
def command() -> None:
    """Keep the daemon running: from login, and after a crash."""


@cli_command(command)
def install() -> Data:
    """Register a systemd user unit or a LaunchAgent with this shell's PATH, and start it. Live runs go on."""
    home = Home.locate()
    service, missing = service_for(home), _variables_left_out(home)
    service.check_manager()
    text = service.render(service_environment(home))
    changed = text != service.stored() or not service.is_registered()
    if changed or not _is_supervised(service):
        home.create()
        service.write(text)
        stop_daemon("daemon.stop", timeout=30)
        if changed:
            service.register()
        start_service(service)
    say(f"Installed {service.file}." if changed else "The service is up to date.")
    if missing:
        say(
            f"Secrets are not written to the service, so it lacks {', '.join(missing)}. Hand them to its manager "
            "(systemctl --user import-environment, or launchctl setenv), then: shiftboss down && shiftboss up",
            fg="yellow",
        )
    return _report(service) | {"changed": changed, "missingVariables": missing}


@cli_command(command)
def uninstall() -> Data:
    """Remove the service, and stop its daemon. Live runs go on, and the next daemon adopts them."""
    service = service_for(Home.locate())
    if installed := service.file.exists():
        service.unregister()
    say(f"Removed {service.file}." if installed else "No service is installed.")
    return {"removed": installed}


@cli_command(command)
def status() -> Data:
    """Whether the service is installed, running and up to date."""
    return _report(service_for(Home.locate()))


def _is_supervised(service: Service) -> bool:
    daemon = running_daemon(service.home)
    return daemon is not None and daemon.pid == service.pid()


def _report(service: Service) -> Data:
    stored = service.stored()
    if stored is None:
        say("No service is installed. Install one with: shiftboss service install")
        return {"installed": False, "running": False}
    running, registered = _is_supervised(service), service.is_registered()
    current = stored == service.render(service_environment(service.home))
    say(f"The service {service.name} is {'running' if running else 'not running'}.")
    advice = service.advice()
    if not (current and registered):
        advice.append(
            "It differs from what this shell would install. To update it: shiftboss service install"
        )
    elif not running:
        advice.append("To start it: shiftboss service install")
    for line in advice:
        say(line, fg="yellow")
    facts = {"running": running, "registered": registered, "current": current, "advice": advice}
    return {"installed": True, "file": str(service.file), **facts}


def _variables_left_out(home: Home) -> list[str]:
    """This also refuses a broken fleet.toml, on which the service would fail again and again."""
    from shiftboss.config.file import ConfigFile
    from shiftboss.github.token import token_variables
    from shiftboss.insight.service_check import secret_variables

    config = ConfigFile(home).current
    tokens = filter(os.environ.get, token_variables(config.github.host))
    return sorted({*secret_variables(config), *tokens, *proxies_with_passwords()})
