"""Against a scripted `claude` that plays both the model and the service."""

import json
import os

import pytest

from shiftboss.model.clock import HOUR, MINUTE, iso
from tests.accounts.helpers import at, feed, go_to, stand_in

NAME = "Shiftboss ping (work)"
CLAUDE = """
import json, os, pathlib, sys
file = pathlib.Path(os.environ["CLAUDE_CONFIG_DIR"], "service.json")
service = json.loads(file.read_text())
def emit(**line):
    print(json.dumps(line))
if "--input-format" in sys.argv:
    answer = {"rate_limits": {"five_hour": {"utilization": 5, "resets_at": service["window"]}}}
    sys.exit(emit(type="control_response", response={"request_id": "get_usage", "response": answer}))
call = json.loads(sys.stdin.read().partition("\\n")[2] or '{"action": "ping"}')
service["calls"].append(call["action"])
triggers, status, body = service["triggers"], service["status"], {}
if status == 200 and call["action"] == "list":
    body = {"data": triggers}
elif status == 200 and call["action"] == "create":
    triggers.append({"id": f"new{len(triggers)}", **call["body"]})
    body = {"trigger": triggers[-1]}
elif status == 200 and call["action"] == "update":
    status = 404
    for trigger in (trigger for trigger in triggers if trigger["id"] == call["trigger_id"]):
        trigger.update(call["body"])
        status, body = 200, {"trigger": trigger}
file.write_text(json.dumps(service))
if call["action"] != service["dies_after"]:
    use = {"type": "tool_use", "id": "1", "name": "RemoteTrigger", "input": call}
    emit(type="assistant", message={"content": [use, {"type": "text", "text": "Armed it!"}]})
    result = {"type": "tool_result", "tool_use_id": "1", "content": f"HTTP {status}\\n{json.dumps(body)}\\nA summary"}
    emit(type="user", message={"content": [result]})
    emit(type="result", is_error=True, subtype="error_max_turns", terminal_reason="max_turns")
"""


class Service:
    def __init__(self, world):
        self.world, self.file = world, world.root / "home" / "service.json"
        self.file.parent.mkdir()
        self.file.write_text(
            json.dumps({"triggers": [], "calls": [], "status": 200, "dies_after": None, "window": None})
        )

    def __getitem__(self, key):
        return json.loads(self.file.read_text())[key]

    def set(self, **changes):
        self.file.write_text(json.dumps(json.loads(self.file.read_text()) | changes))

    def open_window(self, until):
        self.set(window=iso(until))
        self.world.call("usage.refresh", force=True)
        self.world.settle()

    def armed(self):
        return [(t["id"], t["run_once_at"]) for t in self["triggers"] if t["enabled"] and t["name"] == NAME]


@pytest.fixture
def service(world):
    service = Service(world)
    os.environ["SHIFTBOSS_CLAUDE_BIN"] = str(stand_in(world.root / "bin", "claude", CLAUDE))
    account = {"provider": "claude", "home": str(service.file.parent), "cloud_routine": True}
    world.configure(accounts={"scripted": None, "work": account}, schedule={"pings": True})
    return service


def trigger(id, name=NAME, **fields):
    return {"id": id, "name": name, "enabled": True, "run_once_at": "2038-01-05T06:00:00Z"} | fields


def test_it_is_armed_once_for_the_morning_and_only_inside_an_open_window(world, service):
    other = trigger("theirs", "Daily report", job_config={"ccr": {"environment_id": "env_1"}})
    service.set(triggers=[other])
    world.advance(HOUR)
    assert service["calls"] == []

    service.open_window(at("mon", 23))
    world.advance(HOUR)
    assert (service["calls"], service.armed()) == (["list", "create"], [("new1", "2038-01-05T06:00:00Z")])
    untouched, ours = service["triggers"]
    assert (untouched, ours["job_config"]["ccr"]["environment_id"]) == (other, "env_1")
    assert "cron" not in json.dumps(ours)


def test_one_of_its_name_is_adopted_and_duplicates_and_cron_are_disabled(world, service):
    service.set(
        triggers=[trigger("cron", cron_expression="0 6 * * *"), trigger("a", enabled=False), trigger("b")]
    )
    service.open_window(at("mon", 23))
    assert (service.armed(), len(service["triggers"])) == ([("a", "2038-01-05T06:00:00Z")], 3)


def test_a_due_one_is_left_to_settle_and_its_window_replaces_the_local_ping(world, service):
    service.set(triggers=[trigger("a")])
    service.open_window(at("mon", 23))
    go_to(world, at("tue", "6:01"))
    service.set(triggers=[trigger("a", last_fired_at="2038-01-05T06:00:40Z")])
    service.open_window(at("tue", 11))
    assert service["calls"] == ["list"]

    go_to(world, at("tue", "6:05"))
    assert (service["calls"], service.armed()) == (["list", "update"], [("a", "2038-01-06T06:00:00Z")])
    assert feed(world, "cloud.fired") == ["The cloud routine of work fired on Tue 06:00"]
    assert [ping["state"] for ping in world.call("pings.list")["pings"]] == ["replaced"]


def test_without_evidence_the_local_ping_steps_in(world, service):
    service.set(triggers=[trigger("a")])
    service.open_window(at("mon", 23))
    go_to(world, at("tue", "6:05"))
    assert service["calls"] == ["list", "ping"]
    service.open_window(at("tue", 11))
    assert (feed(world, "cloud.fired"), len(feed(world, "cloud.unconfirmed"))) == ([], 1)


def test_a_create_whose_answer_is_lost_is_found_and_not_repeated(world, service):
    service.set(dies_after="create")
    service.open_window(at("mon", 23))
    world.restart()
    world.advance(5 * MINUTE)
    assert (service["calls"], len(service.armed())) == (["list", "create", "list"], 1)


def test_switching_it_off_disables_it_and_a_deleted_one_is_made_again(world, service):
    service.set(triggers=[trigger("a")])
    service.open_window(at("mon", 23))
    world.call("schedule.set", pings=False)
    world.settle()
    assert service.armed() == []

    service.set(triggers=[])
    world.call("schedule.set", pings=True)
    world.settle()
    assert service["calls"] == ["list", "update", "update", "list", "create"]


def test_a_refusing_service_is_asked_less_and_less_and_stops_nothing(world, service):
    service.set(status=403)
    service.open_window(at("mon", 23))
    for _ in range(6):
        world.advance(5 * MINUTE)
    assert (service["calls"], feed(world, "cloud.armed"), world.signals()) == (["list"] * 3, [], [])
    assert "HTTP 403" in world.signals("watching")[0]["headline"]
