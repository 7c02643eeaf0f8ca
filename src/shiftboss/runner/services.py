"""Test services: the operator's own commands, run outside the sandbox for the length of one check."""

import json
import os
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from string import Template
from typing import NamedTuple

from shiftboss.model.errors import Refusal
from shiftboss.model.files import is_locked, locked, read_tail, remove_tree, write_atomically
from shiftboss.model.home import Home
from shiftboss.model.specs import Limits, Service
from shiftboss.runner.process import Process

# `start` may stay in the foreground or return. Either way its supervisor stays, to end what it started.
_KEEP = '/bin/sh -c "$0" 2>&1 && while sleep 3600; do :; done'
_READY = 'until /bin/sh -c "$0" >/dev/null 2>&1; do sleep 0.1; done'
_LOOK_EVERY = 0.05


class ServiceFailed(Refusal):
    pass


class Reach(NamedTuple):
    ports: tuple[int, ...]
    env: dict[str, str]


@contextmanager
def serving(home: Home, services: Sequence[Service], folder: Path, lifetime: float) -> Iterator[Reach]:
    """Entered again with the same folder, it adopts the instances that are there."""
    with ExitStack() as turns:
        # In one order for everyone, so that two checks never wait for each other.
        for fixed in sorted({service.port for service in services if service.port}):
            turns.enter_context(_turn_on(home, fixed, folder))
        turns.callback(stop_services, folder)
        ports: list[int] = []
        env: dict[str, str] = {}
        for service in services:
            ports.append(port := _start(service, folder / service.name, lifetime))
            env |= {name: Template(value).safe_substitute(PORT=port) for name, value in service.env.items()}
        yield Reach(tuple(ports), env)


def stop_services(folder: Path) -> None:
    for record in sorted(folder.glob("*/instance.json"), reverse=True):
        instance, server = json.loads(record.read_text()), Process(record.parent / "start")
        if server.begun:
            if stop := instance["stop"]:
                _command(record.parent, "stop", ["-c", stop], instance["port"], instance["timeout"]).wait()
            server.stop()
            server.wait()
    remove_tree(folder)


@contextmanager
def _turn_on(home: Home, port: int, folder: Path) -> Iterator[None]:
    lock = home.root / "locks" / f"port-{port}"
    last = lock.with_suffix(".user")
    while True:
        with locked(lock):
            # A dead daemon's check may still be using it. That one goes first, once it is adopted.
            other = read_tail(last, 4096)
            if other in ("", str(folder)) or not any(map(is_locked, Path(other).glob("*/start/lock"))):
                write_atomically(last, str(folder))
                yield
                return
        time.sleep(1)


def _start(service: Service, folder: Path, lifetime: float) -> int:
    record = folder / "instance.json"
    if Process(folder / "start").begun and not is_locked(folder / "start" / "lock"):
        # It did not survive a reboot.
        remove_tree(folder)
    if not record.exists():
        instance = {"port": service.port or _free_port(), "stop": service.stop, "timeout": service.timeout}
        write_atomically(record, json.dumps(instance))
    port: int = json.loads(record.read_text())["port"]
    if not service.start:
        if not _accepts(port):
            raise ServiceFailed(f"Nothing listens on port {port} for the service {service.name}. Start it.")
        return port
    # Or the check would be let at whatever server of the operator's that is.
    if not Process(folder / "start").begun and _accepts(port):
        raise ServiceFailed(f"Port {port} of the service {service.name} is taken. Stop what listens there.")
    server = _command(folder, "start", ["-c", _KEEP, service.start], port, lifetime + service.timeout)
    deadline = time.monotonic() + service.timeout
    while not (up := _accepts(port)) and is_locked(server.folder / "lock") and time.monotonic() < deadline:
        time.sleep(_LOOK_EVERY)
    if up and service.ready:
        up = _command(folder, "ready", ["-c", _READY, service.ready], port, service.timeout).wait().code == 0
    if not up:
        log = read_tail(server.output, 4_000)
        raise ServiceFailed(f"The service {service.name} did not become ready on port {port}.\n{log}")
    return port


def _command(folder: Path, step: str, arguments: list[str], port: int, timeout: float) -> Process:
    """In a directory of its own: nothing that an agent can edit has any say in what runs."""
    process, directory = Process(folder / step), folder / "data"
    if not process.begun:
        directory.mkdir(exist_ok=True)
        env = os.environ | {"PORT": str(port), "INSTANCE": f"shiftboss-{folder.name.lower()}-{port}"}
        process.start(["/bin/sh", *arguments], env, directory, Limits(silence=timeout, total=timeout))
    return process


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
        return port


def _accepts(port: int) -> bool:
    try:
        socket.create_connection(("localhost", port), timeout=1).close()
    except OSError:
        return False
    return True
