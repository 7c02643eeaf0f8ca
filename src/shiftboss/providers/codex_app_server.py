"""Ask `codex app-server` one question. It uses no model, and Codex alone handles the token."""

from typing import Any

from shiftboss import __version__
from shiftboss.model.errors import Unavailable
from shiftboss.providers.json_lines import exchange


def request(
    argv: list[str], env: dict[str, str], method: str, params: dict[str, Any] | None = None
) -> dict[str, Any]:
    hello = {"clientInfo": {"name": "shiftboss", "version": __version__}}
    messages: list[dict[str, Any]] = [
        {"id": 0, "method": "initialize", "params": hello},
        {"method": "initialized"},
        {"id": 1, "method": method, **({"params": params} if params else {})},
    ]
    with exchange(argv, env, messages) as lines:
        # Notifications come in between.
        answer = next((line for line in lines if line.get("id") == 1), None)
    if answer is None:
        raise Unavailable(f"Codex did not answer {method}")
    if "result" not in answer:
        # Only the code: the message may quote the server, and the server a credential.
        raise Unavailable(f"Codex could not serve {method} (error {answer.get('error', {}).get('code')})")
    return dict(answer["result"])
