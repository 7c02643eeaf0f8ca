"""A scripted model on loopback, with which a real CLI can be tried without an account or any quota."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from shiftboss.model.files import write_atomically
from shiftboss.model.specs import Login

Json = dict[str, Any]

_MADE_UP_KEY = "made-up-key-for-a-rehearsal"
_DIRECT = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}


class Rehearsal(ThreadingHTTPServer):
    """It has the CLI run one command, and read one file with its own tool if it has one."""

    def __init__(self, provider: str, command: str, file: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.provider, self.url = provider, f"http://127.0.0.1:{self.server_port}"
        # The last request, which holds the whole conversation.
        self.heard = ""
        self.calls: list[tuple[str, Json]] = (
            [("Bash", {"command": command}), ("Read", {"file_path": str(file)})]
            if provider == "claude"
            else [("exec_command", {"cmd": command, "yield_time_ms": 30_000})]
        )

    @contextmanager
    def serving(self, home: Path, pass_secret: dict[str, str]) -> Iterator[Login]:
        """Yields a login in an empty home, which can only ever talk to this server."""
        home.mkdir(parents=True, exist_ok=True)
        env = _DIRECT | pass_secret
        if self.provider == "claude":
            env |= {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": _MADE_UP_KEY}
            env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "0"}
        else:
            service = f'name = "rehearsal"\nbase_url = "{self.url}/v1"\nrequest_max_retries = 0\n'
            choice = 'model_provider = "rehearsal"\ncli_auth_credentials_store = "file"\n'
            write_atomically(home / "config.toml", f"{choice}[model_providers.rehearsal]\n{service}")
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield Login(provider=self.provider, home=str(home), env=env)
        finally:
            self.shutdown()
            self.server_close()

    def next_turn(self) -> list[Json]:
        call, name = self.calls.pop(0) if self.calls else None, f"call_{len(self.calls)}"
        return _claude_turn(call, name) if self.provider == "claude" else _codex_turn(call, name)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A CLI that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: Rehearsal

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.partition("?")[0].endswith(("/messages", "/responses")):
            self.send_error(404)
            return
        self.server.heard = request.decode(errors="replace")
        events = self.server.next_turn()
        body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _claude_turn(call: tuple[str, Json] | None, name: str) -> list[Json]:
    usage = {"input_tokens": 0, "output_tokens": 0}
    message = {"id": f"msg_{name}_{bool(call)}", "role": "assistant", "model": "rehearsal", "content": []}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    return [
        {"type": "message_start", "message": message | {"type": "message", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def _codex_turn(call: tuple[str, Json] | None, name: str) -> list[Json]:
    item: Json = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "Done."}],
    }
    if call:
        item = {"type": "function_call", "call_id": name, "name": call[0], "arguments": json.dumps(call[1])}
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name}},
    ]
