import socket

from tests.environments.helpers import passing_gate
from tests.sandbox.canaries import Listener, write
from tests.support.world import eventually

SERVE = "echo $INSTANCE > index.html && exec /usr/bin/python3 -m http.server $PORT --bind 127.0.0.1"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_checks_take_turns_on_a_fixed_port_and_reach_no_other(world):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = write(world.root / "log", "")
    service = {"start": f"echo up >> '{log}'; {SERVE}", "stop": f"echo down >> '{log}'", "port": port}
    with Listener() as other:
        world.project(check=f"curl -s 127.0.0.1:{port} && ! curl -s {other.url}", services={"web": service})
        world.do("First")
        world.do("Second")
        world.settle()

    assert [gate["check"]["status"] for gate in world.gates()] == ["passed", "passed"]
    events = log.read_text().split()
    assert len(events) >= 6 and events == ["up", "down"] * (len(events) // 2)
    assert other.paths == [] and not is_listening(port)


def test_a_check_and_its_service_outlive_the_daemon(world):
    signals = write(world.user / "signals/keep", "").parent
    wait = f"echo $URL > '{signals}/waiting'; until [ -e '{signals}/go' ]; do sleep 0.05; done"
    world.project(
        check=f"[ ! -e notes.txt ] || {{ {wait}; }}; curl -s $URL",
        writable=str(signals),
        services={"web": {"start": SERVE, "env": {"URL": "http://127.0.0.1:$PORT"}}},
    )
    world.cli("do", "Add a note")
    url = eventually(lambda: (signals / "waiting").exists() and (signals / "waiting").read_text().strip())
    port = int(url.rpartition(":")[2])
    world.kill_daemon()
    (signals / "go").touch()
    world.settle()

    assert passing_gate(world)["checkLog"].strip() == f"shiftboss-web-{port}"
    assert not is_listening(port)
    assert list(world.home.root.glob("jobs/*")) == []
