"""`shiftboss actions` and `shiftboss mcp`. Between them, these tests reach every category of rejection."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from jsonschema import validate

from shiftboss.actions import outside
from shiftboss.actions.registry import OUTSIDE, Action, all_actions
from shiftboss.cli.client import call, local_fleet
from shiftboss.cli.outside import get_ready
from shiftboss.daemon.address import running_daemon
from shiftboss.model.envelope import envelope
from shiftboss.model.errors import EXIT_CODES, Refusal
from shiftboss.model.files import locked
from shiftboss.model.values import Value
from tests.support.world import eventually


def rejection(world, *args, **options):
    done = world.cli("actions", *args, "--json", cwd=world.user, expect=None, **options)
    document = json.loads(done.stdout)
    assert (done.returncode, document["data"]) == (EXIT_CODES[document["outcome"]], None)
    return done.returncode, document["rejection"]["category"]


def category(request, *args, **params):
    with pytest.raises(Refusal) as refusal:
        request(*args, **params)
    return refusal.value.category


@contextmanager
def pretend_daemon(world, answer):
    """Holds the home's lock, and gives each request to `answer(action)`: a document, bytes, or None to hang."""
    world.home.operator_token.write_text("made-up")
    seen, held, over = [], [], threading.Event()

    def serve():
        while not over.is_set():
            try:
                connection, _ = listener.accept()
            except TimeoutError:
                continue
            seen.append(connection.recv(65536).split()[1].decode().rpartition("/")[2])
            if (reply := answer(seen[-1])) is None:
                held.append(connection)
                continue
            with connection:
                body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + body)

    with socket.create_server(("127.0.0.1", 0)) as listener, locked(world.home.daemon_lock) as lock:
        world.home.daemon_address.write_text(json.dumps({"pid": 0, "port": listener.getsockname()[1]}))
        os.write(lock, b"0")
        listener.settimeout(0.05)
        (server := threading.Thread(target=serve, daemon=True)).start()
        try:
            yield seen
        finally:
            # An accept that outlived its socket could take connections from the next one with that descriptor.
            over.set()
            server.join()


def describes_then_hangs(action):
    description = {"id": "x.y", "writes": True, "inputSchema": {"properties": {}}}
    return envelope(action, "http", 0, description) if action == "outside.describe" else None


class Amount(Value):
    amount: int = 1


@pytest.fixture
def counter(world, monkeypatch):
    """A safe write whose effects can be counted, held up or made to fail."""

    class Counter:
        total, started, go, error = 0, 0, threading.Event(), None

        def add(self, fleet, caller, params):
            assert caller.kind == "outside"
            self.started += 1
            self.go.wait(60)
            self.total += params.amount
            if self.error:
                raise self.error
            return Amount(amount=self.total)

        def run(self, key=None, **given):
            return world.call("outside.run", id="test.add", input=given, idempotencyKey=key)

    counter = Counter()
    counter.go.set()
    action = Action("test.add", "Add.", Amount, Amount, frozenset([OUTSIDE]), True, counter.add)
    monkeypatch.setitem(all_actions(), action.name, action)
    return counter


def test_the_safe_sequence_works_with_a_stopped_daemon_and_leaves_it_stopped(world):
    options = {"cwd": world.user}
    assert world.json("version", **options)["protocolVersions"] == [1]
    listed = world.json("actions", "list", "--page-size", "100", **options)
    described = world.json("actions", "describe", "runs.list", **options)
    done = world.cli(
        "actions", "run", "runs.list", "--input-json", "-", "--json", input='\ufeff{"limit": 2}\r\n'
    )
    document = json.loads(done.stdout)

    assert {each["id"] for each in listed["actions"]} == {
        action.name for action in all_actions().values() if OUTSIDE in action.callers
    }
    assert {"id": "limit", "kind": "integer", "isRequired": False} in described["parameters"]
    assert (document["command"], document["outcome"], document["rejection"]) == (
        "actions.run",
        "completed",
        None,
    )
    assert document["data"].pop("result")["runs"] == []
    assert document["data"] == {"id": "runs.list", "status": "succeeded", "replayed": False}
    assert not running_daemon(world.home)


def test_a_write_starts_the_daemon_works_on_the_repository_around_it_and_is_done_once(world):
    world.project()
    world.call("fleet.pause")
    world.restart()
    request = ("actions", "run", "tickets.add", "--input-json", '{"text": "Once"}', "--idempotency-key", "k")

    first, second = world.json(*request), world.json(*request)

    assert running_daemon(world.home)
    assert (first["replayed"], second) == (False, first | {"replayed": True})
    assert [ticket["title"] for ticket in call("tickets.list", project="site")["tickets"]] == ["Once"]


def test_results_match_the_schemas_that_describe_gives(world):
    world.do()
    world.settle()

    for name in ("fleet.status", "gates.list", "runs.list", "fleet.digest", "fleet.feed"):
        schema = world.call("outside.describe", id=name)["outputSchema"]
        validate(world.call("outside.run", id=name)["result"], schema)


def test_pages_cover_the_catalog_and_a_cursor_dies_with_its_generation(world):
    pages = [world.call("outside.list", pageSize=3)]
    while cursor := pages[-1]["nextCursor"]:
        pages.append(world.call("outside.list", pageSize=3, cursor=cursor))
    assert [each for page in pages for each in page["actions"]] == world.call("outside.list", pageSize=100)[
        "actions"
    ]

    for wrong in ("", "3", f"{pages[0]['generation']}.9999", f"{pages[0]['generation']}.-1"):
        assert category(world.call, "outside.list", cursor=wrong) == "invalidRequest"
    world.configure(outside={"deny": "runs.*"})
    assert category(world.call, "outside.list", cursor=pages[0]["nextCursor"]) == "staleCursor"


def test_eligibility_and_availability_are_checked_again_at_execution(world, counter):
    def state():
        answer = world.call("outside.availability", id="test.add")
        return answer["eligible"], answer["available"]

    assert state() == (True, True)
    world.fleet.draining = True
    assert (state(), category(counter.run)) == ((True, False), "actionUnavailable")
    world.configure(outside={"deny": ["test.*"]})
    assert (state(), category(counter.run)) == ((False, False), "eligibilityChanged")
    assert counter.total == 0
    assert (
        category(world.call, "outside.run", id="gates.approve", input={"gate": "g1"})
        == "executionUnsupported"
    )
    assert category(world.call, "outside.describe", id="no.such") == "unknownAction"
    assert category(world.call, "outside.list", protocols=[2, 3]) == "protocolIncompatible"
    assert world.call("outside.list", protocols=[1, 2])["actions"]


def test_a_retry_with_the_same_key_is_not_done_again(any_database, world, counter):
    assert category(counter.run, "k", amount="many") == "invalidRequest"
    counter.go.clear()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(counter.run, "k", amount=5)
        eventually(lambda: counter.started)
        assert category(counter.run, "k", amount=5) == "actionBusy"
        counter.go.set()
    world.restart()

    assert counter.run("k", amount=5) == first.result() | {"replayed": True}
    assert category(counter.run, "k", amount=6) == "invalidRequest"
    assert counter.total == 5


@pytest.mark.parametrize(
    ("error", "message"), [(RuntimeError("hunter2"), "in the daemon's log"), (SystemExit(), "may or may not")]
)
def test_a_request_that_broke_off_is_not_repeated_and_leaks_nothing(counter, error, message):
    counter.error = error
    with pytest.raises((Refusal, SystemExit)) as first:
        counter.run("k")

    with pytest.raises(Refusal, match=message) as second:
        counter.run("k")
    assert (second.value.category, counter.total) == ("actionFailed", 1)
    assert "hunter2" not in f"{first.value}{second.value}"


def test_requests_past_a_limit_are_refused(world, counter, monkeypatch):
    counter.go.clear()
    with ThreadPoolExecutor(outside.MOST_AT_ONCE) as pool:
        assert world.fleet
        for _ in range(outside.MOST_AT_ONCE):
            pool.submit(counter.run)
        eventually(lambda: counter.started == outside.MOST_AT_ONCE)
        assert category(counter.run) == "actionBusy"
        counter.go.set()

    assert (
        category(world.call, "outside.run", id="fleet.why", input={"name": "x" * 70_000}) == "invalidRequest"
    )
    monkeypatch.setattr(outside, "MAX_ANSWER_BYTES", 10)
    assert category(world.call, "outside.run", id="fleet.status") == "catalogLimitExceeded"


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (("list", "--page-size", "101"), "invalidCommand"),
        (("run", "x.y", "--timeout", "301"), "invalidCommand"),
        (("run", "x.y", "--input-json", '{"a": 1, "a": 2}'), "invalidRequest"),
        (("run", "x.y", "--input-json", '{"a": NaN}'), "invalidRequest"),
        (("run", "x.y", "--input-json", "[]"), "invalidRequest"),
    ],
)
def test_a_malformed_request_is_exit_2(world, args, expected):
    assert rejection(world, *args) == (2, expected)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (lambda action: b"", (9, "hostTransportFailure")),
        (lambda action: None, (9, "registryNotReady")),
        (
            lambda action: envelope(action, "http", 0, {}) | {"protocolVersion": 2},
            (10, "protocolIncompatible"),
        ),
        (lambda action: envelope("another.action", "http", 0, {}), (10, "invalidPeerResponse")),
        (lambda action: [], (10, "invalidPeerResponse")),
    ],
)
def test_a_daemon_that_misbehaves_has_its_own_categories(world, answer, expected):
    timeout = "1" if expected[1] == "registryNotReady" else "60"
    with pretend_daemon(world, answer):
        assert rejection(world, "run", "x.y", "--timeout", timeout) == expected


def test_an_action_that_takes_too_long_times_out(world):
    with pretend_daemon(world, describes_then_hangs):
        assert rejection(world, "run", "x.y", "--timeout", "3") == (7, "executionTimedOut")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_request_with_an_envelope(world, number):
    with pretend_daemon(world, describes_then_hangs) as seen:
        command = [sys.executable, "-P", "-m", "shiftboss", "actions", "run", "x.y", "--json"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        eventually(lambda: "outside.run" in seen)
        process.send_signal(number)
        document = json.loads(process.communicate()[0])

    assert (process.returncode, document["rejection"]["category"]) == (8, "cancelled")
    assert "may still take effect" in document["message"]


def test_a_write_whose_daemon_cannot_start_is_host_unavailable(world, counter):
    world.home.daemon_log.mkdir()
    try:
        assert category(get_ready, "test.add") == "hostUnavailable"
    finally:
        local_fleet().store.close()
        local_fleet.cache_clear()


def test_the_official_client_gets_the_same_safe_set_over_stdio(world):
    from mcp import Client, StdioServerParameters

    async def session():
        arguments = ["-P", "-m", "shiftboss", "mcp"]
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            calls = [await client.call_tool(name, {}) for name in ("gates_list", "fleet_resume")]
            return (await client.list_tools()).tools, *calls

    tools, gates, refused = asyncio.run(session())

    safe = world.call("outside.list", pageSize=100)["actions"]
    assert [tool.name for tool in tools] == [each["id"].replace(".", "_") for each in safe]
    assert json.loads(gates.content[0].text) == {"gates": []}
    assert refused.is_error
    assert refused.content[0].text.startswith("executionUnsupported: ")
