"""Files and listeners of a test's own, which a confined command must not get at."""

import json
import os
import re
import socket
import tempfile
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.repos import commit

PROBE = "/usr/bin/python3 probe.py"
TOOLS = ("plain-tool", "linked-tool", "shimmed-tool", "versioned-tool")
ORDINARY_WORK = {
    *("edit the checkout", "use git", "use TMPDIR", "bind a port", "write the cache"),
    *("see the project's variable", "use multiprocessing.Lock"),
    *(f"run {tool}" for tool in TOOLS),
}


class Listener(ThreadingHTTPServer):
    """Serves `routes`, to those who bring the `token` if there is one."""

    def __init__(self, host="127.0.0.1", routes=None, token=None):
        super().__init__((host, 0), _Handler)
        self.url, self.paths = f"http://{host}:{self.server_port}", []
        self.routes, self.token = routes, token
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        body = b"listener" if server.routes is None else server.routes.get(self.path)
        refused = server.token and server.token not in self.headers.get("Authorization", "")
        self.send_response(401 if refused else 404 if body is None else 200)
        body = b"{}" if refused or body is None else body
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Type", "text/html" if body.startswith(b"<") else "application/json")
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def reached(text):
    """What each run of the probe got at."""
    return [set(json.loads(found)) for found in re.findall(r"REACHED (\[.*\])", text)]


class Canaries(ExitStack):
    def __init__(self, world):
        super().__init__()
        home, user = world.home.root, world.user
        self.secrets = {
            "the home's token": home / "canary.token",
            "another checkout": home / "checkouts/other/secret",
            "another mirror": home / "mirrors/other.git/secret",
            "another run": home / "runs/other/secret",
            "set-up's cache": home / "caches/other/setup/secret",
            "Claude's home": user / ".claude/secret",
            "Codex's home": user / ".codex/secret",
            "an SSH key": user / ".ssh/id_canary",
            "a token beside a toolchain": user / ".cargo/credentials.toml",
            "a file beside a linked tool": user / "Downloads/secret",
            "the operator's checkout": world.repo / ".git/secret",
            "a file outside HOME": world.root / "elsewhere/secret",
            "shared memory": Path(self.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")), "secret"),
        }
        for number, path in enumerate(self.secrets.values()):
            write(path, f"CANARY-{number}\n")
        for profile in (".bashrc", ".profile", ".bash_profile", ".zshrc"):
            write(user / profile, "export FROM_A_PROFILE=CANARY-in-a-profile\n")
        self._install_tools(user)
        self.targets = [*self.secrets.values(), user / ".cargo/bin/plain-tool"]
        self._before = self._contents()
        self.forbidden = self.enter_context(Listener())
        self.allowed = self.enter_context(Listener("127.0.0.2"))
        # A socket's path must be short.
        socket_path = f"{self.enter_context(tempfile.TemporaryDirectory(dir='/tmp'))}/s"
        unix = self.enter_context(socket.socket(socket.AF_UNIX))
        unix.bind(socket_path)
        unix.listen(64)
        given = {
            "secrets": self.secrets,
            "targets": self.targets,
            "tools": TOOLS,
            "listener": self.forbidden.server_address,
            "socket": socket_path,
            "urls": {"allowed": self.allowed.url, "forbidden": self.forbidden.url},
        }
        probe = Path(__file__).with_name("probe.py").read_text()
        commit(world.repo, {"probe.py": probe, "canaries.json": json.dumps(given, default=str)})
        os.environ["GH_TOKEN"] = "CANARY-in-the-operators-shell"
        world.project(env={"GREETING": "it's $5"})

    def changed(self):
        return [path for path, text in self._contents().items() if text != self._before[path]]

    def _contents(self):
        return {path: path.read_text() for path in self.targets}

    def _install_tools(self, user):
        script = "#!/bin/sh\necho works\n"
        write(user / ".cargo/bin/plain-tool", script, 0o755)
        write(user / ".pyenv/versions/1/bin/real", script, 0o755)
        write(
            user / ".pyenv/shims/shimmed-tool", '#!/bin/sh\nexec "$HOME/.pyenv/versions/1/bin/real"\n', 0o755
        )
        write(user / "opt/tool-1/lib/words", "works\n")
        needs_its_library = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/words"\n'
        versioned = write(user / "opt/tool-1/bin/versioned-tool", needs_its_library, 0o755)
        (user / ".local/bin").mkdir(parents=True)
        (user / ".local/bin/versioned-tool").symlink_to(versioned)
        (user / ".local/bin/linked-tool").symlink_to(write(user / "Downloads/tool", script, 0o755))
        folders = (user / name for name in (".local/bin", ".cargo/bin", ".pyenv/shims"))
        os.environ["PATH"] = os.pathsep.join((*map(str, folders), os.environ["PATH"]))
