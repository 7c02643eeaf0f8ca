"""Ask `codex app-server` one question. It uses no model, and Codex alone handles the token."""

import json
import os
import signal
import subprocess
import threading
from contextlib import suppress
from typing import Any

from shiftboss import __version__
from shiftboss.model.errors import Unavailable

_TIMEOUT = 30


def request(argv: list[str], env: dict[str, str], method: str) -> dict[str, Any]:
    hello = {"clientInfo": {"name": "shiftboss", "version": __version__}}
    messages = [
        {"id": 0, "method": "initialize", "params": hello},
        {"method": "initialized"},
        {"id": 1, "method": method},
    ]
    pipes: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
    }
    with subprocess.Popen(argv, env=env, cwd="/", bufsize=0, start_new_session=True, **pipes) as server:
        assert server.stdin and server.stdout
        deadline = threading.Timer(_TIMEOUT, os.killpg, (server.pid, signal.SIGKILL))
        deadline.start()
        try:
            with suppress(BrokenPipeError, ValueError):
                server.stdin.write("".join(f"{json.dumps(message)}\n" for message in messages).encode())
                # Notifications come in between.
                for answer in map(json.loads, server.stdout):
                    if answer.get("id") == 1 and "result" in answer:
                        return dict(answer["result"])
                    if answer.get("id") == 1:
                        raise Unavailable(f"Codex refused {method}: {answer.get('error', {}).get('message')}")
            raise Unavailable(f"Codex did not answer {method}")
        finally:
            server.stdin.close()
            server.wait()
            deadline.cancel()
