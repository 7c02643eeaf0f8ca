"""Wait for a gate's runnable checkout."""

from shiftboss.cli.client import call
from shiftboss.cli.output import Data


def tryout(gate: str) -> Data:
    while not (made := call("gates.try", gate=gate))["path"]:
        continue
    return made
