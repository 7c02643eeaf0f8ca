from urllib.parse import urlsplit

import pytest

from shiftboss.cli.client import call
from shiftboss.cluster.dockets import Docket
from shiftboss.cluster.messages import Assignment, Invitation
from shiftboss.fleet.workspaces import check_spec
from shiftboss.model.errors import InvalidInput, Refusal
from shiftboss.store.tables.machines import machines
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs
from tests.support.world import BLOCK, edit, eventually


def next_gate(after=None):
    return eventually(lambda: [g["id"] for g in call("gates.list")["gates"] if g["id"] != after])[0]


def files(gate):
    return [file["path"] for file in call("gates.show", gate=gate)["files"]]


def test_a_thread_that_comes_back_to_a_machine_keeps_what_it_did_elsewhere(world, hire):
    (far,) = hire("far")
    far.script(edit("1"), edit("3"))
    world.script(edit("2"), edit("4"))
    thread, gate = call("work.do", text="Travel", cwd=str(world.repo))["thread"], next_gate()
    world.configure(accounts={"here": {"provider": "scripted", "home": str(world.agent_home)}})
    for account in ("here", "far", "here"):
        call("threads.move", thread=thread, account=account)
        call("gates.revise", gate=gate, text="More")
        gate = next_gate(after=gate)
    assert files(gate) == ["1", "2", "3", "4"]


def test_a_moved_thread_that_returns_to_its_worker_does_not_share_a_checkout_with_its_old_run(world, hire):
    (far,) = hire("far")
    # It outlasts the request to stop, until it is killed.
    stubborn = {"shell": f"trap '' TERM; touch old; {BLOCK['shell']}"}
    far.script({"steps": [stubborn]}, {"steps": [{"shell": "sleep 1; touch new"}]})
    thread = call("work.do", text="Stay", cwd=str(world.repo))["thread"]
    eventually(far.blocked)
    call("threads.move", thread=thread)
    assert files(next_gate()) == ["new"]


def test_a_move_that_could_not_do_as_asked_is_refused(world):
    world.configure(accounts={"other": {"provider": "scripted", "home": str(world.agent_home)}})
    world.project()
    world.configure(agents={"solo": {"role": "worker", "project": "site", "accounts": ["scripted"]}})
    thread = world.do()["thread"]
    world.settle()
    for account, cause in (("other", "solo cannot use other"), (None, "is on no worker")):
        with pytest.raises(InvalidInput, match=cause):
            world.call("threads.move", thread=thread, account=account)


@pytest.fixture
def invited(world, postgres):
    """A worker that the rows know of, and that never says a word."""
    world.configure(database=postgres.new_database())
    world.do()
    world.settle()
    world.configure(cluster={"url": "http://127.0.0.1:1"})
    world.call("machines.add", name="far")
    world.configure(accounts={"scripted": {"machine": "far"}})


def silent(world):
    return [signal for signal in world.signals() if signal["kind"] == "machine_silent"]


def test_a_silent_worker_needs_the_operator_once_work_waits_for_it_and_not_for_an_open_gate(world, invited):
    assert world.gates()
    assert silent(world) == []
    world.do("Another")
    (signal,) = silent(world)
    assert "shiftboss worker" in signal["headline"]


def test_a_run_that_a_connected_worker_has_lost_raises_a_signal(world, invited):
    with world.fleet.store.write() as tx:
        tx.change(machines.update().values(online=True))
        tx.update(runs, 1, status="running", machine="far")
    assert silent(world) == []
    world.clock.now += 600
    assert [signal["remedies"][0]["command"] for signal in silent(world)] == ["shiftboss move t1"]


def test_a_check_does_not_wait_for_ever_on_a_machine_that_was_removed(world, invited):
    fleet, head = world.fleet, world.call("threads.show", thread="t1")["head"]
    world.call("machines.remove", name="far")
    with pytest.raises(Refusal, match="There is no machine far"):
        fleet.machine("far").check(check_spec(fleet, fleet.config.projects["site"], "some-check", head, head))


def test_a_move_calls_off_the_check_that_a_silent_worker_holds(world, invited):
    fleet = world.fleet
    with fleet.store.write() as tx:
        tx.update(runs, 1, machine="far")
        tx.update(proposals, 1, state="checking")
        docket = Docket(fleet, f"{tx.get(proposals, 1).uid}-command")
    docket.assign(Assignment(machine="far"))
    world.call("threads.move", thread="t1")
    with fleet.store.read() as tx:
        assert (tx.get(proposals, 1).state, docket.disowned) == ("superseded", True)


def test_a_broken_fleet_toml_costs_no_worker_its_secrets(world, invited):
    def secrets():
        with world.fleet.store.read() as tx:
            return [machine.token_hash for machine in tx.all(machines.select())]

    before = secrets()
    world.call("machines.list")
    world.home.config.write_text("[broken")
    for action in ("machines.add", "machines.remove"):
        with pytest.raises(InvalidInput):
            world.call(action, name="far")
    assert secrets() == before != []


def test_machines_whose_long_names_begin_alike_get_a_database_role_each(world, invited):
    codes = [world.call("machines.add", name="m" * 60 + end)["joinCode"] for end in "12"]
    assert len({urlsplit(Invitation.from_code(code).database).username for code in codes}) == 2
