"""An agent that follows a script instead of a model, for the demo, benchmarks and tests.

It is confined like a check, and speaks Claude Code's stream format.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

from shiftboss.model.files import write_atomically
from shiftboss.model.runs import Event, Tally
from shiftboss.model.specs import Login, RunSpec
from shiftboss.providers import claude_stream
from shiftboss.providers.base import Launch, LoginStatus, Provider
from shiftboss.sandbox.confine import confine
from shiftboss.sandbox.policy import Policy

_AGENT = Path(__file__).resolve().with_name("scripted_agent.py")


class Scripted(Provider):
    name = "scripted"
    title = "The scripted agent"
    home_variable = "SHIFTBOSS_SCRIPTED_HOME"
    credential_file = "login"
    login_arguments = "login"
    result_line = MappingProxyType({"type": "result"})

    def launch(self, spec: RunSpec, policy: Policy, folder: Path) -> Launch:
        home = self.home(spec.login)
        given = spec.model_dump(
            include={"session", "instructions", "tools", "model", "effort"}, by_alias=False
        )
        write_atomically(policy.temp / "run.json", json.dumps(given))
        policy = replace(
            policy,
            readable=(*policy.readable, Path(sys.base_prefix).resolve(), _AGENT),
            writable=(*policy.writable, home),
            # The script is the operator's own, and calls our MCP server from inside the sandbox.
            open_network=spec.tools is not None,
        )
        argv = [self.binary(), "-I", "-S", str(_AGENT), str(home), str(policy.temp / "run.json")]
        return Launch(confine(policy, argv), policy.env)

    def read(self, line: dict[str, Any], tally: Tally) -> list[Event]:
        return claude_stream.read(line, tally)

    def login_status(self, login: Login) -> LoginStatus:
        return LoginStatus(True, "scripted: no model and no account")

    def find_binary(self) -> str:
        return str(Path(sys.executable).resolve())
