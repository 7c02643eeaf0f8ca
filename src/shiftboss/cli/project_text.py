"""What is said when a repository becomes a project."""

from contextlib import suppress

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, say
from shiftboss.model.errors import Refusal
from shiftboss.model.home import Home


def say_registered(name: str, settings: Data) -> None:
    say(f"Added the project {name}. Its settings are in {Home.locate().config}")
    for key in ("setup", "check"):
        if settings[key]:
            say(f"  {key} = {settings[key]}")
    say_advice("projects.suggest", project=name)


def say_advice(action: str, **params: object) -> Data:
    """The work is stored by now, so advice that cannot be had must not fail the command."""
    advice: Data = {}
    with suppress(Refusal):
        advice = call(action, **params)
    for line in advice.get("lines", ()):
        say(line)
    return advice
