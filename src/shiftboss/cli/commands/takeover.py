import signal
import time

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say, session
from shiftboss.model.errors import InvalidInput


@cli_command()
@click.argument("thread")
@click.option("--hand-back", is_flag=True, help="Only hand it back, after a takeover that was cut short.")
@click.option("--note", help="What the agent is to do once it has the thread back.")
def command(thread: str, hand_back: bool, note: str | None) -> Data:
    """Pause a thread and go on with its session yourself, in the official CLI. Quit that to hand it back."""
    if not hand_back:
        if session.json:
            raise InvalidInput("A takeover is interactive, so it has no --json.")
        ensure_daemon()
        while not (taken := call("threads.take_over", thread=thread))["ready"]:
            time.sleep(0.1)
    try:
        if not hand_back:
            _attend(taken)
    finally:
        data = call("threads.hand_back", thread=thread, text=note)
        if data["resumed"]:
            say("Handed back. The agent goes on from here.")
        elif data["changed"]:
            say(
                f"Its work ended meanwhile, without your changes. Get them with: shiftboss checkout restore {thread}"
            )
        else:
            say("Handed back. It stands as it did.")
    return data


def _attend(taken: Data) -> None:
    import subprocess

    from shiftboss.model.specs import Login
    from shiftboss.providers.interactive import interactive

    argv, env = interactive(Login.model_validate(taken["login"]), taken["session"], taken["path"])
    say(
        f"Opening its session in {taken['path']}\nIt runs with your own permissions, outside our sandbox.",
        fg="yellow",
    )
    # Ctrl-C is for the CLI. A handler, because SIG_IGN would be inherited.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        subprocess.run(argv, cwd=taken["path"], env=env)
    finally:
        signal.signal(signal.SIGINT, before)
