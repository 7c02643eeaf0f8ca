"""Every action, as every kind of caller, on every surface."""

import json
import re
from collections import Counter
from http.client import HTTPConnection
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator

from shiftboss.actions import registry
from shiftboss.actions.registry import AGENT, OPERATOR, OUTSIDE, Caller, all_actions
from shiftboss.actions.schemas import input_schema, output_schema
from shiftboss.cli import outside
from shiftboss.cli.commands import mcp as stdio
from shiftboss.fleet.threads import open_thread
from shiftboss.mcp.tools import tool_name
from shiftboss.model.errors import Refusal
from shiftboss.model.values import secret_hash
from shiftboss.store.tables.work import runs

ROLES = sorted(file.name.removesuffix(".md") for file in (files("shiftboss") / "prompts/roles").iterdir())
# Written out here, so that opening an action to an agent takes a second, deliberate edit.
SAFE_WRITES = {
    *("queue.add", "queue.claim", "queue.done", "queue.move", "queue.release"),
    *("tickets.add", "tickets.claim", "tickets.edit", "tickets.import", "tickets.plan", "tickets.release"),
}
WRITES_OF_EVERY_RUN = {
    *(
        "agents.set_next_beat",
        "run.check",
        "asks.ask",
        "notebook.write",
        "github.propose",
        "request.permission",
    ),
    *("queue.add", "tickets.add", "tickets.plan", "agreements.checkpoint", "agreements.submit"),
    *("documents.write", "messages.acknowledge", "messages.reply", "messages.send"),
    *("subagents.await", "subagents.prompt", "subagents.start"),
}
# Every action refuses this as invalid. So the call passes each permission check on its way, and does nothing.
PROBE = {"noSuchParameter": 1}


def test_every_action_says_who_may_call_it():
    known = {OPERATOR, OUTSIDE, AGENT, *(f"role:{role}" for role in ROLES)}

    assert [a.name for a in all_actions().values() if not a.callers or not a.callers <= known] == []


def test_every_action_makes_a_usable_tool():
    for action in all_actions().values():
        assert re.fullmatch(r"[a-z_]+\.[a-z_]+", action.name)
        assert len(f"mcp__shiftboss__{tool_name(action.name)}") <= 64, action.name
        assert action.description, action.name
        assert input_schema(action.params)["type"] == "object", action.name
        Draft202012Validator.check_schema(input_schema(action.params))
        assert output_schema(action.result)
    assert Counter(map(tool_name, all_actions())).most_common(1)[0][1] == 1


def test_no_two_modules_define_the_same_action():
    sources = (
        file.read_text() for file in (files("shiftboss") / "actions").iterdir() if file.name.endswith(".py")
    )
    names = Counter(name for text in sources for name in re.findall(r'@action\(\s*"([^"]+)"', text))

    assert [name for name, times in names.items() if times > 1] == []


def test_agents_can_change_only_what_is_listed_here():
    def writes_of(caller):
        return {a.name for a in all_actions().values() if a.writes and caller in a.callers}

    assert writes_of(OUTSIDE) == SAFE_WRITES
    assert writes_of(AGENT) == WRITES_OF_EVERY_RUN


@pytest.mark.parametrize(
    "name",
    [
        *("gates.approve", "gates.revise", "gates.reject", "asks.answer", "asks.dismiss", "runs.logs"),
        *("notifications.add", "notebook.forget", "outside.run", "fleet.resume", "daemon.stop"),
    ],
)
def test_deciding_configuring_and_secrets_are_the_operators_alone(name):
    assert all_actions()[name].callers == {OPERATOR}


def test_no_safe_read_shows_a_secret_or_changes_the_configuration(world):
    world.project(env={"NPM_TOKEN": "canary-project"})
    world.configure(
        accounts={"scripted": {"env": {"SOME_KEY": "canary-account"}}},
        sensors={
            "feed": {
                "kind": "url",
                "url": "http://me:canary-password@127.0.0.1:1/feed?key=canary-query",
                "notify": "site-worker",
            }
        },
    )
    (world.home.root / "notify.urls").write_text("ntfy://127.0.0.1:1/canary-topic\n")
    world.call("notebook.write", Caller("agent", "test", "site-worker", "worker"), journal="canary-journal")
    before, answers = world.home.config.read_text(), {}
    assert not world.fleet.config_file.error

    for action in (a for a in all_actions().values() if OUTSIDE in a.callers and not a.writes):
        known = {"project": "site", "agent": "site-worker"}
        given = {name: value for name, value in known.items() if name in action.params.model_fields}
        try:
            answers[action.name] = str(world.call("outside.run", id=action.name, input=given))
        except Refusal as refusal:
            answers[action.name] = str(refusal)

    token = world.home.operator_token.read_text()
    assert "feed" in answers["sensors.list"]
    assert [name for name, text in answers.items() if "canary" in text or token in text] == []
    assert world.home.config.read_text() == before


class Surfaces:
    """Each method says whether a call got as far as having its parameters checked."""

    def __init__(self, world, monkeypatch):
        self.world = world
        self.connection = HTTPConnection(world.fleet.url.removeprefix("http://"))
        # The in-process daemon holds no lock, so the commands are pointed at it directly.
        for module in (outside, stdio):
            monkeypatch.setattr(module, "call", self._as_command)
        monkeypatch.setattr(outside, "ensure_daemon", lambda: None)

    def sign_in(self):
        self.connection.request(
            "GET", self.world.call("browsers.link")["url"].removeprefix(self.world.fleet.url)
        )
        reply = self.connection.getresponse()
        reply.read()
        return reply.headers["set-cookie"].partition(";")[0]

    def post(self, path, token, body, **headers):
        headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        headers |= {"Connection": "close"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self.connection.request("POST", path, json.dumps(body), headers)
        reply = self.connection.getresponse()
        return reply.status, json.loads(reply.read())

    def http(self, token, name):
        status, document = self.post(f"/api/actions/{name}", token, PROBE)
        return status != 401 and _reached(document["rejection"]["message"])

    def dashboard(self, token, name, **headers):
        status, document = self.post(
            f"/act/{name}", token, PROBE, **{"Origin": self.world.fleet.url} | headers
        )
        return status not in (401, 403) and _reached(document["rejection"]["message"])

    def mcp(self, token, name):
        call = {"name": tool_name(name), "arguments": PROBE}
        status, answer = self.post(
            "/mcp", token, {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        )
        return status != 401 and _reached(answer["result"]["content"][0]["text"])

    def direct(self, caller, name):
        return _refused(lambda: registry.invoke(self.world.fleet, caller, name, PROBE))

    def actions_run(self, name):
        return _refused(lambda: outside.execute(outside.get_ready(name), PROBE))

    def unchecked_by_the_client(self, name):
        return _refused(lambda: self.world.call("outside.run", id=name, input=PROBE))

    def stdio(self, name):
        return _refused(lambda: stdio._call_tool(tool_name(name), PROBE))

    def _as_command(self, action, /, **params):
        return self.world.call(action, **{name: value for name, value in params.items() if value is not None})


def _reached(message):
    return "unknown key" in message or "is required" in message


def _refused(call):
    with pytest.raises(Refusal) as refusal:
        call()
    return _reached(str(refusal.value))


def _run_with_token(world, agent, token, status="running"):
    with world.fleet.store.write() as tx:
        thread = open_thread(tx, "ticket", token, "A run", agent=agent)
        who = {
            "agent": agent,
            "account": "scripted",
            "provider": "scripted",
            "token_hash": secret_hash(token),
        }
        tx.insert(
            runs, uid=token, thread_id=thread.id, reason="test", status=status, started_at=tx.now, **who
        )
    return token


def test_every_action_as_every_caller_on_every_surface(world, monkeypatch):
    world.project()
    world.configure(agents={f"a-{role}": {"role": role, "project": "site"} for role in ROLES})
    on = Surfaces(world, monkeypatch)
    operator = world.home.operator_token.read_text()
    live = {role: _run_with_token(world, f"a-{role}", f"token-{role}") for role in ROLES}
    ended = _run_with_token(world, "a-worker", "token-ended", "succeeded")
    cookie = on.sign_in()
    # (who, surface) -> (the entries of `callers` that let them in, how to call)
    table = {
        ("operator", "command"): ({OPERATOR}, lambda name: on.direct(Caller("operator", "cli"), name)),
        ("operator", "http"): ({OPERATOR}, lambda name: on.http(operator, name)),
        ("operator", "mcp"): ({OPERATOR}, lambda name: on.mcp(operator, name)),
        ("operator", "dashboard"): ({OPERATOR}, lambda name: on.dashboard(None, name, Cookie=cookie)),
        ("another site's page", "dashboard"): (
            set(),
            lambda name: on.dashboard(None, name, Cookie=cookie, Origin="http://127.0.0.1:1"),
        ),
        ("live run", "dashboard"): (set(), lambda name: on.dashboard(live["manager"], name)),
        ("outside", "actions run"): ({OUTSIDE}, on.actions_run),
        ("outside", "a client that skips describe"): ({OUTSIDE}, on.unchecked_by_the_client),
        ("outside", "stdio"): ({OUTSIDE}, on.stdio),
        ("live run", "http"): (set(), lambda name: on.http(live["worker"], name)),
    }
    for role, token in live.items():
        table[role, "mcp"] = ({AGENT, f"role:{role}"}, lambda name, token=token: on.mcp(token, name))
    for who, token in {"nobody": None, "ended run": ended}.items():
        for surface in (on.http, on.mcp, on.dashboard):
            table[who, surface.__name__] = (set(), lambda name, token=token, via=surface: via(token, name))

    wrong = [
        (action.name, *where)
        for where, (admitted, call) in table.items()
        for action in all_actions().values()
        if call(action.name) != bool(action.callers & admitted)
    ]

    assert wrong == []
