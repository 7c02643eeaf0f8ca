"""A job's only ways out: a proxy for its project's domains, and the ports of its services.

    gateway.py outside PORTS DOMAINS SANDBOX... gateway.py inside PORTS PROXY COMMAND...

The inner half opens listening sockets on the sandbox's own loopback, hands them to the outer half, and
becomes the command. The outer half serves them until the sandbox ends. It is part of the job, so it
outlives a daemon as the job does. Standard library only.
"""

import json
import os
import socket
import sys

_CHANNEL = "SHIFTBOSS_GATEWAY"
_UPSTREAM = "UPSTREAM_"
_MAX_HEAD_BYTES = 64 * 1024
_MAX_CONNECTIONS = 256
_CONNECT_TIMEOUT = 30


def inside(ports: list[int], proxy: bool, argv: list[str]) -> None:
    import signal

    listeners = [socket.create_server(("127.0.0.1", port)) for port in (*ports, *([0] if proxy else []))]
    with socket.socket(fileno=int(os.environ.pop(_CHANNEL))) as channel:
        socket.send_fds(channel, [b"."], [listener.fileno() for listener in listeners])
    if proxy:
        url = f"http://127.0.0.1:{listeners[-1].getsockname()[1]}"
        for name, value in {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1"}.items():
            os.environ[name] = os.environ[name.upper()] = value
    # Python ignores it, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(argv[0], argv)


def outside(ports: list[int], domains: list[str], argv: list[str]) -> None:
    import subprocess
    import threading

    names = [name for name in os.environ if name.startswith(_UPSTREAM)]
    upstream = {name.removeprefix(_UPSTREAM).lower(): os.environ.pop(name) for name in names}
    ours, theirs = socket.socketpair()
    with theirs:
        env = os.environ | {_CHANNEL: str(theirs.fileno())}
        sandbox = subprocess.Popen(argv, env=env, pass_fds=[theirs.fileno()])
    room = threading.Semaphore(_MAX_CONNECTIONS)

    def serve(client: socket.socket, port: int | None) -> None:
        try:
            with client:
                server = _connect("localhost", port) if port else _open_proxied(client, domains, upstream)
                with server:
                    answers = threading.Thread(target=_pump, args=(server, client), daemon=True)
                    answers.start()
                    _pump(client, server)
                    answers.join()
        except (OSError, ValueError):
            return
        finally:
            room.release()

    def accept(listener: socket.socket, port: int | None) -> None:
        while room.acquire():
            threading.Thread(target=serve, args=(listener.accept()[0], port), daemon=True).start()

    for descriptor, port in zip(socket.recv_fds(ours, 1, len(ports) + 1)[1], [*ports, None], strict=False):
        threading.Thread(target=accept, args=(socket.socket(fileno=descriptor), port), daemon=True).start()
    code = sandbox.wait()
    os._exit(code if code >= 0 else 128 - code)


def is_allowed(host: str, domains: list[str]) -> bool:
    if not all(character.isascii() and (character.isalnum() or character in ".-_") for character in host):
        return False
    return any(host.endswith(domain[1:]) if domain.startswith("*.") else host == domain for domain in domains)


def _open_proxied(client: socket.socket, domains: list[str], upstream: dict[str, str]) -> socket.socket:
    from urllib.parse import urlsplit

    received = b""
    while b"\r\n\r\n" not in received:
        if not (more := client.recv(65536)) or len(received) > _MAX_HEAD_BYTES:
            raise ValueError("no request")
        received += more
    head, _, body = received.partition(b"\r\n\r\n")
    request, *headers = head.decode("latin-1").split("\r\n")
    method, target, version = request.split(" ")
    tunnel = method == "CONNECT"
    url = urlsplit(f"//{target}" if tunnel else target)
    host, port = (url.hostname or "").rstrip("."), url.port or (443 if tunnel else 80)
    if not is_allowed(host, domains):
        print(f"[blocked domain: {host[:253]!a}]", file=sys.stderr, flush=True)
        client.sendall(b"HTTP/1.1 403 Not in the project's domains\r\nContent-Length: 0\r\n\r\n")
        raise ValueError("refused")
    parent = _parent_proxy(host, upstream)
    try:
        server = _tunnel_through(parent, host, port) if parent else _connect(host, port)
    except OSError:
        client.sendall(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
        raise
    if tunnel:
        client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
    else:
        # One request a connection, since the next might be for another host.
        kept = [line for line in headers if not line.lower().startswith(("proxy-", "connection:"))]
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        lines = [f"{method} {path} {version}", *kept, "Connection: close", "", ""]
        server.sendall("\r\n".join(lines).encode("latin-1"))
    server.sendall(body)
    return server


def _parent_proxy(host: str, upstream: dict[str, str]) -> str | None:
    """The proxy that the machine itself has to use."""
    parent = upstream.get("https_proxy") or upstream.get("http_proxy")
    direct = [name.strip().lstrip("*.") for name in upstream.get("no_proxy", "-").split(",")]
    bypassed = upstream.get("no_proxy") == "*" or any(f".{host}".endswith(f".{name}") for name in direct)
    return None if bypassed else parent


def _tunnel_through(parent: str, host: str, port: int) -> socket.socket:
    import base64
    from http.client import HTTPConnection
    from urllib.parse import unquote, urlsplit

    url = urlsplit(parent if "//" in parent else f"//{parent}")
    login = base64.b64encode(unquote(f"{url.username}:{url.password}").encode()).decode()
    connection = HTTPConnection(url.hostname or "", url.port, timeout=_CONNECT_TIMEOUT)
    connection.set_tunnel(host, port, {"Proxy-Authorization": f"Basic {login}"} if url.username else {})
    connection.connect()
    tunnel: socket.socket = connection.sock
    tunnel.settimeout(None)
    return tunnel


def _connect(host: str, port: int) -> socket.socket:
    server = socket.create_connection((host, port), _CONNECT_TIMEOUT)
    server.settimeout(None)
    return server


def _pump(source: socket.socket, sink: socket.socket) -> None:
    from contextlib import suppress

    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    half, port_list, choice, *command = sys.argv[1:]
    if half == "inside":
        inside(json.loads(port_list), bool(choice), command)
    outside(json.loads(port_list), json.loads(choice), command)
