"""The real `claude` and `codex`, with made-up credentials, talking to a scripted model on loopback."""

import json
import os
import socket
import time
from importlib.util import find_spec
from pathlib import Path

from tests.support.anthropic_server import AnthropicServer
from tests.support.openai_server import OpenAIServer, made_up_chatgpt_auth


def _bundled(package, path):
    interfaces = [
        name for _, name in socket.if_nameindex() if name == "lo" or name.startswith(("eth", "en", "wl"))
    ]
    assert interfaces == ["lo"], (
        "The real CLIs run only in a loopback-only network namespace: use scripts/test"
    )
    return str(Path(find_spec(package).origin).parent / path)


class RealCli:
    """Becomes the world's only account. Its step builders let one test serve both providers."""

    def __init__(self, world, account=None):
        self.account = account or self.name
        self.home = world.user / f".{self.account}"
        self.home.mkdir()
        self.server = self.server_class()
        os.environ[f"SHIFTBOSS_{self.name.upper()}_BIN"] = _bundled(*self.binary)
        settings = {"provider": self.name, "home": str(self.home), "env": self.prepare()}
        # So that no run waits for a reading, or for another's start.
        settings |= {"pacing": False, "overage": True, "start_spacing": 0}
        world.configure(accounts={"scripted": None, self.account: settings})
        self.log_in()

    def script(self, *steps):
        self.server.steps += steps

    def sent(self):
        """Everything that the model was sent, as text."""
        return json.dumps(self.model_requests(), ensure_ascii=False)

    def model_requests(self):
        return [
            r["body"] for r in self.server.requests if r["method"] == "POST" and self.model_path in r["path"]
        ]

    def log_out(self):
        (self.home / self.credential_file).unlink()


class RealClaude(RealCli):
    name = "claude"
    binary = ("claude_agent_sdk", "_bundled/claude")
    server_class = AnthropicServer
    model_path = "/v1/messages"
    credential_file = ".credentials.json"

    def prepare(self):
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "0"}
        return {"ANTHROPIC_BASE_URL": self.server.url, **quiet}

    def log_in(self, token="made-up-claude-token"):
        login = {
            "accessToken": token,
            "expiresAt": int(time.time() + 86400) * 1000,
            "scopes": ["user:inference", "user:profile"],
            "subscriptionType": "max",
        }
        (self.home / self.credential_file).write_text(json.dumps({"claudeAiOauth": login}))

    def shell(self, command):
        return {"tool": "Bash", "input": {"command": command}}

    def mcp(self, tool, **arguments):
        return {"tool": f"mcp__shiftboss__{tool}", "input": arguments}

    def say(self, text):
        return {"text": text}

    def result(self, summary="Did it", status="done", report=""):
        return {"tool": "StructuredOutput", "input": {"status": status, "summary": summary, "report": report}}

    def error(self, status):
        return {"status": status}

    def plan_limit(self, resets_at):
        values = {
            "status": "rejected",
            "reset": int(resets_at),
            "representative-claim": "five_hour",
            "5h-utilization": "1.0",
            "5h-reset": int(resets_at),
            "5h-status": "rejected",
        }
        return {"status": 429, "headers": {f"anthropic-ratelimit-unified-{k}": v for k, v in values.items()}}


class RealCodex(RealCli):
    name = "codex"
    binary = ("codex_cli_bin", "bin/codex")
    server_class = OpenAIServer
    model_path = "/responses"
    credential_file = "auth.json"

    def prepare(self):
        (self.home / "config.toml").write_text(f"""
model_provider = "standin"
chatgpt_base_url = "{self.server.url}/backend-api"

[model_providers.standin]
name = "standin"
base_url = "{self.server.url}/v1"
requires_openai_auth = true
request_max_retries = 0
stream_max_retries = 0
""")
        return {}

    def log_in(self):
        (self.home / self.credential_file).write_text(json.dumps(made_up_chatgpt_auth()))

    def shell(self, command):
        return {"shell": command, "args": {"yield_time_ms": 30_000}, "wait": True}

    def mcp(self, tool, **arguments):
        return {"mcp": ["shiftboss", tool, arguments]}

    def say(self, text):
        return {"say": text}

    def result(self, summary="Did it", status="done", report=""):
        return {"say": json.dumps({"status": status, "summary": summary, "report": report})}

    def error(self, status):
        return {"status": status, "error": {"message": "scripted error"}}

    def plan_limit(self, resets_at):
        self.server.usage["rate_limit"]["primary_window"] |= {"used_percent": 100, "reset_at": int(resets_at)}
        return {
            "status": 429,
            "error": {"type": "usage_limit_reached", "plan_type": "pro", "resets_at": int(resets_at)},
        }
