"""The process of a ping that is not headless: `pinger.py terminal|sdk JOB`, with the prompt on stdin.

It ends with one line in its provider's own stream format, so the runner reads it like any other run.
"""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from typing import Any

Job = dict[str, Any]

_TERMINAL_TIMEOUT = 75
_QUIET = 1.5
_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|.)|\s", re.DOTALL)
# A full-screen program waits for a terminal's answers to these: where the cursor is, and what it can do.
_QUERIES = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?1;2c"}
_DOWN, _ENTER = b"\x1b[B", b"\r"


class PingFailed(Exception):
    pass


def through_terminal(job: Job, prompt: str) -> None:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 160, 0, 0))
    cli = subprocess.Popen(
        [job["binary"], *job["options"], "--", prompt],
        cwd=job["directory"],
        env=os.environ | {"TERM": "xterm-256color"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    try:
        _await_answer(ours, job["answer"].encode())
    finally:
        cli.terminate()
        os.close(ours)
        with suppress(subprocess.TimeoutExpired):
            cli.wait(5)


def _await_answer(terminal: int, answer: bytes) -> None:
    shown, trusted, deadline = b"", False, time.monotonic() + _TERMINAL_TIMEOUT
    while time.monotonic() < deadline:
        if select.select([terminal], [], [], _QUIET)[0]:
            if not (chunk := _read(terminal)):
                raise PingFailed("The CLI left its terminal without an answer.")
            shown = shown[-200_000:] + chunk
            for query, reply in _QUERIES.items():
                os.write(terminal, reply * chunk.count(query))
            if answer in _text(shown):
                return
        elif not trusted and b"trustthisfolder" in (text := _text(shown)):
            # The folder is our own, and empty. No other question is ever answered.
            trusted = True
            if "❯no".encode() in re.sub(rb"\d\.", b"", text):
                os.write(terminal, _DOWN)
                time.sleep(0.3)
            os.write(terminal, _ENTER)
    raise PingFailed("No answer appeared. Start the CLI once with `shiftboss run`, and answer what it asks.")


def _read(terminal: int) -> bytes:
    try:
        return os.read(terminal, 65_536)
    except OSError:
        return b""


def _text(shown: bytes) -> bytes:
    """Without spaces, since a full-screen program may move the cursor in their place."""
    return _ESCAPES.sub(b"", shown).lower()


def through_claude_sdk(job: Job, prompt: str) -> None:
    import asyncio

    from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

    async def turn() -> list[Any]:
        options = ClaudeAgentOptions(
            cli_path=job["binary"],
            cwd=job["directory"],
            model=job["model"],
            tools=[],
            max_turns=1,
            extra_args=dict.fromkeys(("restricted", "strict-mcp-config", "no-session-persistence")),
        )
        return [message async for message in query(prompt=prompt, options=options)]

    if not any(
        isinstance(message, ResultMessage) and not message.is_error for message in asyncio.run(turn())
    ):
        raise PingFailed("The turn did not complete.")


def through_codex_sdk(job: Job, prompt: str) -> None:
    from openai_codex import Codex, CodexConfig

    config = CodexConfig(
        codex_bin=job["binary"], config_overrides=tuple(job["options"][1::2]), cwd=job["directory"]
    )
    with Codex(config) as codex:
        if codex.thread_start(ephemeral=True).run(prompt).error:
            raise PingFailed("The turn did not complete.")


def main(method: str, job: Job) -> None:
    is_claude = job["provider"] == "claude"
    sdk = through_claude_sdk if is_claude else through_codex_sdk
    try:
        (through_terminal if method == "terminal" else sdk)(job, sys.stdin.read())
    except ImportError:
        sys.exit('ping_method = "sdk" needs the extra `sdk`: install shiftboss[sdk]')
    except PingFailed as failure:
        sys.exit(str(failure))
    print(json.dumps({"type": "result", "is_error": False} if is_claude else {"type": "turn.completed"}))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
