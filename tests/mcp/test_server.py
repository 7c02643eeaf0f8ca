import json
import os
import shlex
import subprocess
import sys
from http.client import HTTPConnection

import pytest

from shiftboss.actions.registry import Action, all_actions
from shiftboss.mcp.runs import caller_with_token
from shiftboss.mcp.tools import tool_name
from shiftboss.model.clock import DAY
from tests.support.tools import live_token, tool, tool_results, with_official_client
from tests.support.world import BLOCK, edit, eventually

LIST = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})


def post(world, token, body=LIST, **headers):
    headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    connection = HTTPConnection(world.fleet.url.removeprefix("http://"))
    connection.request(
        "POST", "/mcp", body, headers | ({"Authorization": f"Bearer {token}"} if token else {})
    )
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def operator_token(world):
    assert world.fleet
    return world.home.operator_token.read_text()


async def names(client):
    return {tool.name for tool in (await client.list_tools()).tools}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_sees_and_calls_the_operators_tools(world, mode):
    async def use(client):
        return await names(client), await client.call_tool("fleet_pause", {})

    listed, result = with_official_client(world.fleet.url, operator_token(world), use, mode=mode)

    assert {"gates_approve", "asks_answer"} <= listed
    assert "notebook_write" not in listed
    assert json.loads(result.content[0].text) == {"subject": "fleet", "changed": True}


def test_a_run_sees_only_its_roles_tools_and_its_token_dies_with_it(world):
    world.script({"steps": [BLOCK]})
    world.do()
    world.settle(until=world.blocked)
    token = live_token(world)

    async def use(client):
        return await names(client), await client.call_tool("gates_approve", {"gate": "g1"})

    listed, refused = with_official_client(world.fleet.url, token, use)
    world.release()
    world.settle()

    allowed = {tool_name(a.name) for a in all_actions().values() if a.callers & {"agent", "role:worker"}}
    assert {"notebook_write", "notebook_read", "asks_ask"} <= listed <= allowed
    assert refused.is_error
    assert refused.content[0].text.startswith(
        "permissionDenied: site-worker may not call gates.approve. Do not"
    )
    assert post(world, token)[0] == 401
    assert token.encode() not in b"".join(file.read_bytes() for file in world.home.root.glob("shiftboss.db*"))


def test_the_operators_own_role_gets_the_tools_of_the_one_that_it_extends(world):
    (world.home.root / "roles").mkdir()
    (world.home.root / "roles/porter.md").write_text("---\nextends: worker\n---\nYou port code.\n")
    world.project()
    world.configure(agents={"site-worker": {"role": "porter", "project": "site"}})
    world.script({"steps": [BLOCK]})
    world.do()
    world.settle(until=world.blocked)

    assert caller_with_token(world.fleet, live_token(world)).role == "worker"


def test_only_a_known_token_from_this_machine_gets_in(world):
    token = operator_token(world)

    assert [post(world, wrong)[0] for wrong in (None, "wrong", "é")] == [401] * 3
    assert post(world, token, Origin="https://example.invalid")[0] == 403
    assert post(world, token, Origin="http://[")[0] == 403
    assert post(world, token, Host="example.invalid")[0] in (400, 403, 421)
    assert post(world, token, Origin=world.fleet.url)[0] == 200


def test_each_tool_error_says_what_to_do_next(world):
    steps = [tool("notebook_write", jurnal="x"), tool("notebook_write", done=[7]), tool("note_it")]
    world.script({"steps": steps})
    world.do()
    world.settle()

    misspelt, unknown_id, unknown_tool = results = tool_results(world)
    assert all(result["isError"] for result in results)
    assert misspelt["text"] == (
        "invalidRequest: jurnal: unknown key. Nothing was changed. Correct the arguments and call again."
    )
    assert "has no todo 7. Check the name or id" in unknown_id["text"]
    assert "notebook_write" in unknown_tool["text"]
    assert "tools_denied" not in [signal["kind"] for signal in world.signals()]


def test_a_denial_by_the_cli_names_the_likely_rule_until_a_day_without_one(world):
    denial = {"type": "system", "subtype": "permission_denied", "tool_name": "mcp__shiftboss__asks_ask"}
    world.script({"steps": [{"emit": denial | {"message": "Denied by a rule"}}]}, edit(repeat=True))
    world.do("First")
    world.settle()
    world.do("Second")
    world.settle()

    (signal,) = [signal for signal in world.signals() if signal["kind"] == "tools_denied"]
    assert "permissions.deny" in signal["headline"]
    assert signal["detail"] == "r1, mcp__shiftboss__asks_ask: Denied by a rule"

    world.advance(DAY)
    world.do("Third", now=True)
    world.settle()
    assert "tools_denied" not in [signal["kind"] for signal in world.signals()]


def with_arguments(root, real, arguments):
    """Start the real CLI through a script that stands in for an administrator's settings."""
    variable, script = f"SHIFTBOSS_{real.name.upper()}_BIN", root / real.name
    script.write_text(f"#!/bin/bash\nexec {shlex.quote(os.environ[variable])} {arguments}\n")
    script.chmod(0o755)
    os.environ[variable] = str(script)


def denial_after_asking(world, real):
    real.script(real.mcp("asks_ask", question="May I?"), real.result())
    world.do()
    world.settle()
    (signal,) = [signal for signal in world.signals() if signal["kind"] == "tools_denied"]
    assert world.call("asks.list")["asks"] == []
    assert "mcp__shiftboss__asks_ask" in signal["detail"]
    return signal["headline"]


@pytest.mark.parametrize(
    ("managed", "rule"),
    [
        ({"permissions": {"deny": ["mcp__shiftboss__asks_ask"]}}, "permissions.deny"),
        ({"allowManagedPermissionRulesOnly": True}, "allowManagedPermissionRulesOnly"),
        ({"deniedMcpServers": [{"serverName": "shiftboss"}]}, "denied MCP servers"),
    ],
)
def test_a_denial_by_the_real_claude_raises_the_signal_even_if_it_is_silent(
    world, root, claude, managed, rule
):
    with_arguments(root, claude, f"--managed-settings '{json.dumps(managed)}' \"$@\"")

    assert rule in denial_after_asking(world, claude)


def test_a_denial_by_the_real_codex_raises_the_signal(world, root, codex):
    with_arguments(root, codex, r'"${@//\"approve\"/\"prompt\"}"')

    assert "approval rule" in denial_after_asking(world, codex)


def test_the_real_clis_call_our_tools(world, real):
    real.script(
        real.mcp("notebook_write", journal="The tests need TZ=UTC", remember={"runner": "pytest"}),
        real.mcp("asks_ask", question="Drop Python 3.9?", replies=["Yes", "No"]),
        real.mcp("notebook_read", search="tz=utc"),
        real.result(),
    )
    world.do()
    world.settle()

    assert world.runs()[0]["status"] == "succeeded"
    assert [result["isError"] for result in tool_results(world)][:3] == [False] * 3
    assert "The tests need TZ=UTC" in tool_results(world)[2]["text"]
    assert world.call("notebook.read", agent="site-worker")["memory"] == {"runner": "pytest"}
    assert world.call("asks.list")["asks"][0]["replies"] == ["Yes", "No"]
    assert live_token(world) not in real.sent()
    assert "tools_denied" not in [signal["kind"] for signal in world.signals()]


def test_a_run_whose_connection_failed_is_not_a_success(world, real):
    real.script(real.shell("echo x > a"), real.result())
    world.fleet.url += "/not-here"
    world.do()
    world.settle()

    assert [(run["status"], run["failure"]) for run in world.runs()] == [("failed", "tools")]
    assert world.gates() == []


def test_a_run_keeps_its_tools_when_the_daemon_is_killed_and_restarted(world, real):
    real.script(
        real.mcp("notebook_write", journal="before"),
        real.shell(BLOCK["shell"]),
        real.mcp("notebook_write", journal="after"),
        real.result(),
    )
    world.cli("up", "--port", "0")
    world.cli("do", "--now", "Keep a journal")
    eventually(world.blocked)
    world.kill_daemon()
    world.cli("up")
    world.release()

    view = world.home.root / "notebooks/site-worker/journal.md"
    eventually(lambda: "after" in view.read_text())
    assert "before" in view.read_text()


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": "x", "method": method, "params": params})


def test_malformed_messages_get_the_protocols_own_errors(world):
    def code(body, **headers):
        status, text = post(world, operator_token(world), body, **headers)
        return status, text and json.loads(text)["error"]["code"]

    assert code("{") == code("[" * 100_000) == code(b"\xff") == (400, -32700)
    assert code(f"[{LIST}]") == code("{}") == code(LIST.replace("1", "null")) == (400, -32600)
    assert code(LIST, **{"MCP-Protocol-Version": "1999-01-01"}) == (400, -32600)
    assert code(request("resources/list")) == (200, -32601)
    assert code(request("tools/call")) == code(request("tools/call", name="x", arguments=[])) == (200, -32602)
    assert code('{"jsonrpc": "2.0", "method": "notifications/initialized"}') == (202, "")
    assert code(" " * (4 * 2**20 + 1)) == (413, -32600)


def test_an_unforeseen_failure_is_a_protocol_error_that_quotes_nothing(world, monkeypatch):
    def fail(*given):
        raise OSError("canary")

    monkeypatch.setattr(Action, "hindrance", fail)
    status, text = post(world, operator_token(world))

    assert (status, json.loads(text)["id"], json.loads(text)["error"]["code"]) == (200, 1, -32603)
    assert "canary" not in text


@pytest.mark.parametrize("since", [1e30, float("nan"), "2999-01-01T00:00:00Z"])
def test_a_digest_from_an_impossible_time_is_invalid_input(world, since):
    _, text = post(
        world, operator_token(world), request("tools/call", name="fleet_digest", arguments={"since": since})
    )

    assert json.loads(text)["result"]["content"][0]["text"].startswith("invalidRequest: ")


@pytest.mark.parametrize(("asked", "agreed"), [("2025-03-26", "2025-03-26"), ("2099-01-01", "2025-11-25")])
def test_the_handshake_agrees_on_a_version_and_there_is_no_stream(world, asked, agreed):
    _, text = post(world, operator_token(world), request("initialize", protocolVersion=asked))
    connection = HTTPConnection(world.fleet.url.removeprefix("http://"))
    connection.request("GET", "/mcp")

    assert json.loads(text)["result"]["protocolVersion"] == agreed
    assert connection.getresponse().status == 405


def test_the_daemon_loads_neither_the_sdk_nor_apprise():
    code = (
        "import sys, shiftboss.daemon.serve as s; s.all_actions(); "
        "print([name for name in ('mcp', 'mcp_types', 'apprise') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
