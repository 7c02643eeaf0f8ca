"""Call an action: through the daemon if one is running, and in this process if not."""

import json
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from shiftboss.daemon.address import HOST, Address, operator_token, running_daemon
from shiftboss.model.envelope import check_answer, unwrap
from shiftboss.model.errors import HostUnavailable, Refusal, TimedOut, Unavailable
from shiftboss.model.files import is_locked, read_tail
from shiftboss.model.home import Home

if TYPE_CHECKING:
    from shiftboss.fleet.core import Fleet
    from shiftboss.host.service import Service

_ANSWER_TIMEOUT = 300
_START_TIMEOUT = 60


def call(action: str, /, **params: Any) -> dict[str, Any]:
    """Parameters that are None are left to their defaults."""
    params = {name: value for name, value in params.items() if value is not None}
    home = Home.locate()
    if address := running_daemon(home):
        return _request(home, address, action, params)
    from shiftboss.actions.registry import Caller, invoke

    return invoke(local_fleet(), Caller("operator", "cli"), action, params).model_dump(mode="json")


@cache
def local_fleet() -> "Fleet":
    """The same fleet that a daemon has, except that nothing dispatches."""
    from shiftboss.daemon.wiring import assemble

    return assemble(Home.locate())


def ensure_daemon(port: int | None = None) -> bool:
    """Return once a daemon is healthy, and say whether it had to be started."""
    home = Home.locate()
    if running_daemon(home):
        return False
    import subprocess

    from shiftboss.daemon.environment import chosen_binaries
    from shiftboss.host.service import daemon_command, service_for

    home.create()
    # An installed service gets to start it, so that it is restarted after a crash.
    if port is None and (service := service_for(home)).file.exists():
        # If it cannot, the daemon that we start either serves or tells us what is wrong.
        with suppress(Unavailable):
            start_service(service)
            return True
    with (home.root / "startup.log").open("wb") as log:
        daemon = subprocess.Popen(
            [*daemon_command(), "--json", *([] if port is None else [f"--port={port}"])],
            env=os.environ | chosen_binaries() | {"SHIFTBOSS_HOME": str(home.root)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    if not _await_daemon(home, lambda: daemon.poll() is not None, pause=0.005):
        raise _reason_for_failing(read_tail(home.root / "startup.log", 4_000))
    return True


def start_service(service: "Service") -> None:
    """Return once its daemon is healthy. One that ends at once is not left to be restarted for ever."""
    service.start()
    if not _await_daemon(service.home, lambda: service.pid() is None, pause=0.1):
        service.call_off_restart()
        raise Unavailable("The service's daemon ended as it started. `shiftboss up --foreground` shows why.")


def _await_daemon(home: Home, has_ended: Callable[[], bool], *, pause: float) -> bool:
    deadline = time.monotonic() + _START_TIMEOUT
    while time.monotonic() < deadline:
        ended = has_ended()
        # It may also be one that another command started at the same moment.
        if address := running_daemon(home):
            with suppress(HostUnavailable):
                _request(home, address, "fleet.status", {})
                return True
        elif ended:
            return False
        time.sleep(pause)
    raise TimedOut(
        f"The daemon was not healthy after {_START_TIMEOUT} s. `shiftboss up --foreground` shows why."
    )


def stop_daemon(action: str, timeout: float) -> bool:
    """Return once it has gone and will stay away, and say whether there was one."""
    from shiftboss.host.service import service_for

    home, deadline = Home.locate(), time.monotonic() + timeout
    if address := running_daemon(home):
        with suppress(HostUnavailable):
            _request(home, address, action, {})
        while is_locked(home.daemon_lock):
            if time.monotonic() > deadline:
                raise TimedOut(f"The daemon has not stopped after {timeout:.0f} s.")
            time.sleep(0.02)
    if (service := service_for(home)).file.exists():
        service.call_off_restart()
    return address is not None


def _reason_for_failing(log: str) -> Refusal:
    try:
        unwrap(json.loads(log.splitlines()[-1]))
    except Refusal as refusal:
        return refusal
    except (ValueError, IndexError):
        pass
    return HostUnavailable(f"The daemon did not start.\n{log}".strip())


def _request(home: Home, address: Address, action: str, params: dict[str, Any]) -> dict[str, Any]:
    if not home.operator_token.exists():
        raise Unavailable(f"{home.operator_token} is gone. Run: kill {address.pid} && shiftboss up")
    # HTTP/1.0 to our own server needs no parser, and http.client would add a third to a command's time.
    body = json.dumps(params).encode()
    head = f"POST /api/actions/{action} HTTP/1.0\r\nHost: {HOST}\r\nContent-Length: {len(body)}\r\n"
    try:
        with socket.socket() as connection:
            connection.settimeout(_ANSWER_TIMEOUT)
            connection.connect((HOST, address.port))
            connection.sendall(f"{head}Authorization: Bearer {operator_token(home)}\r\n\r\n".encode() + body)
            document = json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])
    except TimeoutError:
        raise TimedOut(f"The daemon did not answer within {_ANSWER_TIMEOUT} s.") from None
    except (OSError, ValueError):
        raise HostUnavailable(
            f"The daemon (pid {address.pid}) stopped answering. See {home.daemon_log}, and run: shiftboss up",
            category="hostTransportFailure",
        ) from None
    check_answer(document, action)
    return unwrap(document)
