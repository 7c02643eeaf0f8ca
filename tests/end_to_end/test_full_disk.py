"""The home is on a small file system of the test's own, which fills up in the middle of a run."""

import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from shiftboss.model.clock import HOUR
from shiftboss.model.errors import Refusal
from shiftboss.model.home import Home
from tests.support.world import BLOCK, World, edit


@pytest.mark.skipif(sys.platform != "linux", reason="It needs a mount namespace")
def test_a_full_disk_loses_no_work_and_no_ticket(root):
    home = Home.locate()
    home.create()
    mount = 'mount -t tmpfs -o size=16m none "$0" && exec "$@"'
    inside = [sys.executable, "-m", "tests.end_to_end.test_full_disk", root]
    subprocess.run(
        ["unshare", "-rm", "sh", "-c", mount, home.root, *inside], cwd=Path(__file__).parents[2], check=True
    )


def fill_and_free(world):
    world.script({"steps": [*edit("before.txt")["steps"], BLOCK, *edit()["steps"]]}, edit(repeat=True))
    world.do("Begun before")
    world.settle(world.blocked)
    filler = world.home.root / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    world.release()
    for _ in range(5):
        world.advance(HOUR, faults_expected=True)
    with pytest.raises(Refusal, match=r"full|No space"):
        world.do("Asked for meanwhile")
    assert any("full" in signal["headline"] or "No space" in signal["headline"] for signal in world.signals())

    filler.unlink()
    for _ in range(3):
        world.advance(HOUR, faults_expected=True)
    gate = next(gate for gate in world.gates() if gate["title"] == "Begun before")
    assert "before.txt" in [file["path"] for file in world.call("gates.show", gate=gate["id"])["files"]]
    assert {signal["kind"] for signal in world.signals()} == {"approval"}


if __name__ == "__main__":
    with closing(World(Path(sys.argv[1]))) as world:
        fill_and_free(world)
