"""Claim a home and a port, and find the daemon that has. Light enough for every command to import."""

import json
import os
import socket
import time
from typing import NamedTuple

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import is_locked, read_tail, try_lock, write_atomically
from shiftboss.model.home import Home

HOST = "127.0.0.1"
DEFAULT_PORT = 4780


class Address(NamedTuple):
    pid: int
    port: int

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"


def running_daemon(home: Home) -> Address | None:
    """The lock is the proof: the file alone may name a port that is someone else's by now."""
    for _ in range(200):
        if not is_locked(home.daemon_lock):
            return None
        # The holder writes its pid into the lock once the address is its own.
        if (address := _stored_address(home)) and read_tail(home.daemon_lock, 20) == str(address.pid):
            return address
        time.sleep(0.01)
    raise Unavailable(f"Something holds {home.daemon_lock}, but no daemon has said where it listens.")


def claim(home: Home, port: int | None) -> socket.socket:
    """Become the home's one daemon for the life of this process. Connections queue until it serves them."""
    home.create()
    # Commands hold the lock for an instant when they look for a daemon.
    for _ in range(30):
        if (lock := try_lock(home.daemon_lock)) is not None:
            break
        time.sleep(0.01)
    else:
        other = running_daemon(home)
        raise Unavailable(
            f"A daemon is already running on {home.root}{f' (pid {other.pid})' if other else ''}."
        )
    os.ftruncate(lock, 0)
    # Live runs know the last daemon's port.
    last = _stored_address(home)
    listener = _listen([port] if port else [last.port if last else DEFAULT_PORT if port is None else 0, 0])
    address = Address(os.getpid(), listener.getsockname()[1])
    if not home.operator_token.exists():
        write_atomically(home.operator_token, os.urandom(32).hex(), durable=True)
    write_atomically(home.daemon_address, json.dumps(address._asdict()))
    os.write(lock, str(address.pid).encode())
    return listener


def operator_token(home: Home) -> str:
    return home.operator_token.read_text().strip()


def listen_on(host: str, port: int) -> socket.socket:
    listener = socket.create_server(
        (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=256
    )
    # Connections inherit it. Without it, a reply written in two pieces waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _listen(ports: list[int]) -> socket.socket:
    for port in ports:
        try:
            return listen_on(HOST, port)
        except OSError as error:
            reason = os.strerror(error.errno or 0)
    raise Unavailable(f"Port {ports[-1]} cannot be used: {reason}. Choose another with --port.")


def _stored_address(home: Home) -> Address | None:
    try:
        return Address(**json.loads(home.daemon_address.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
