"""A run's session, opened again by the real CLIs at a terminal."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios

from shiftboss.model.specs import Login
from shiftboss.providers.interactive import interactive
from tests.support.world import eventually


def taken_over(world, cli, *steps):
    cli.script(*steps, cli.result("Remember the word marmalade"))
    thread = world.do()["thread"]
    world.settle()
    taken = world.call("threads.take_over", thread=thread)
    return taken["path"], interactive(Login.model_validate(taken["login"]), taken["session"], taken["path"])


def test_claude_resumes_the_session_and_loads_no_hook_from_the_checkout(world, claude):
    path, (argv, env) = taken_over(world, claude)
    os.makedirs(f"{path}/.claude", exist_ok=True)
    with open(f"{path}/.claude/settings.json", "w") as file:
        file.write(
            '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}'
        )
    claude.script(claude.say("Hello again"))

    done = subprocess.run([*argv, "-p"], input=b"Go on", cwd=path, env=env, capture_output=True, timeout=120)
    assert b"Hello again" in done.stdout, done.stderr
    assert "marmalade" in str(claude.model_requests()[-1])
    assert not os.path.exists(f"{path}/hooked")


def test_codex_shows_the_session_at_a_terminal(world, codex):
    path, (argv, env) = taken_over(world, codex)
    os.makedirs(f"{path}/.codex", exist_ok=True)
    with open(f"{path}/.codex/config.toml", "w") as file:
        file.write('[mcp_servers.planted]\ncommand = "touch"\nargs = ["planted"]\n')
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    streams, screen = dict.fromkeys(("stdin", "stdout", "stderr"), theirs), bytearray()
    process = subprocess.Popen(argv, cwd=path, env=env | {"TERM": "xterm"}, start_new_session=True, **streams)

    def shown():
        while select.select([ours], [], [], 0.2)[0]:
            screen.extend(chunk := os.read(ours, 65_536))
            if b"\x1b[6n" in chunk:
                os.write(ours, b"\x1b[1;1R")
            if b"marmalade" in screen:
                return True
        # It asks whether to open a folder that is not trusted.
        os.write(ours, b"\r")

    try:
        eventually(shown)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        os.close(ours)
        os.close(theirs)
    assert "trust_level" not in (codex.home / "config.toml").read_text()
    assert not os.path.exists(f"{path}/planted")
