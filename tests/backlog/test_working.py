"""From the branch to gates, and from gates back to the branch."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from shiftboss.backlog import queue
from shiftboss.delivery.tickets import sync
from shiftboss.delivery.tickets.explaining import tickets_called
from shiftboss.model.clock import DAY, HOUR
from shiftboss.model.errors import InvalidInput
from tests.backlog.support import (
    SECRET,
    act,
    branch_at,
    checked_out,
    clone,
    enqueue,
    files,
    put,
    second_machine,
    share,
    states,
    stored,
    unreachable,
)
from tests.support.repos import add_origin, commit, git
from tests.support.world import BLOCK

# The full size is 50.
RACED_TICKETS = int(os.environ.get("BACKLOG_TICKETS", "6"))
TWO_COMMITS = {"shell": "echo a >> README.md; git commit -qam one; echo b > b.txt"}


def listed(*names):
    entries = "".join(f"- [{name}](tickets/{name}.md)\n" for name in names)
    return {queue.PATH: entries} | {f"tickets/{name}.md": f"# {name}\n" for name in names}


def reasons(world, kind):
    return [hold["reason"] for hold in world.holds() if hold["kind"] == kind]


def delivered(world, text="Add a note"):
    world.do(text)
    world.settle()
    branch = world.call("gates.approve", gate=world.gates()[0]["id"])["branch"]
    world.settle()
    return branch


def test_three_tickets_pushed_in_one_commit_end_as_three_gates(world):
    origin = share(world)
    world.settle()
    other = clone(origin, world.root / "other")
    git(other, "switch", "-q", "--orphan", "agent-data")
    commit(other, listed("one", "two", "three"))
    git(other, "push", "-q", "origin", "agent-data")

    world.advance(29)
    assert world.runs() == []
    world.advance(1)
    assert sorted(gate["title"] for gate in world.gates()) == ["one", "three", "two"]
    world.advance(DAY)
    assert len(world.runs()) == 3
    assert sum(name.startswith("agents/") for name in files(origin)) == 3
    assert "STATE: in review" in stored(origin, "tickets/one.lock.md")


def test_two_daemons_on_one_origin_work_each_ticket_once(world):
    origin = share(world, max_unreviewed=1000)
    names = [f"task-{number}" for number in range(RACED_TICKETS)]
    put(branch_at(world.repo, "shared"), listed(*names))
    with second_machine(world, origin, max_unreviewed=1000) as other, ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda machine: machine.settle(), (world, other)))
        worked = [[run["title"] for run in machine.runs()] for machine in (world, other)]
        assert len(world.calls()) + len(other.calls()) == RACED_TICKETS
    assert sorted(worked[0] + worked[1]) == sorted(names)


def test_a_local_backlog_neither_takes_from_origin_nor_pushes_to_it(world):
    origin = add_origin(world.repo, world.root / "origin.git")
    enqueue(branch_at(clone(origin, world.root / "stranger"), "shared"), "A stranger's work")
    git(world.repo, "fetch", "-q")
    before = git(origin, "for-each-ref")

    assert "origin has a backlog" in act(world, "projects.add")["notes"][0]
    world.do("Mine")
    world.advance(HOUR)
    assert [run["title"] for run in world.runs()] == ["Mine"]
    assert git(origin, "for-each-ref") == before


def test_a_commit_by_hand_is_noticed_with_no_time_passing_and_notes_reach_the_agent(world):
    world.project()
    put(branch_at(world.repo), {"README.md": "The backlog"})
    world.settle()
    mine = checked_out(world.repo, world.root / "mine")
    tip = commit(mine, {queue.PATH: "* [ ] By hand\r\n    - mind the gap\r\n"})
    world.settle()

    (call,) = world.calls()
    assert "By hand" in call["prompt"] and "mind the gap" in call["prompt"]
    assert git(world.repo, "rev-parse", "agent-data") == tip
    assert act(world, "queue.list")["entries"][0]["state"] == "in_review"


def test_work_queued_during_downtime_starts_at_boot_in_queue_order_beyond_the_window(world, monkeypatch):
    monkeypatch.setattr(sync, "WINDOW", 1)
    world.project(concurrency=1)
    world.settle()
    world.restart()
    put(branch_at(world.repo), {queue.PATH: "- c\n- a\n- b\n"})
    world.settle()
    assert [run["title"] for run in world.runs()] == ["c", "a", "b"]


def test_a_ticket_without_a_thread_is_explained_too(world, monkeypatch):
    monkeypatch.setattr(sync, "WINDOW", 1)
    world.project()
    world.call("fleet.pause")
    put(branch_at(world.repo), listed("first", "far") | {"tickets/idle.md": "# idle\n"})
    world.settle()
    assert reasons(world, "queued") == ["Further back in its queue: 1 task. Run: shiftboss queue list"]
    with world.fleet.store.read() as tx:
        first, far, idle = (tickets_called(world.fleet, tx, name) for name in ("first", "far", "idle"))
    assert (first, far["far"].kind, idle["idle"].kind) == ({"t1": None}, "queued", "not_queued")


def test_moving_an_entry_changes_what_starts_first_and_removing_one_withdraws_it(world):
    world.project(concurrency=1)
    for text in ("a a", "b b", "c c"):
        act(world, "queue.add", text=text)
    act(world, "queue.move", entry="c c", first=True)
    act(world, "queue.done", entry="a a")
    world.settle()
    assert [run["title"] for run in world.runs()] == ["c c", "b b"]


def test_a_dead_holders_claim_holds_an_entry_until_it_lapses(world):
    world.project()
    act(world, "queue.add", text="Free text")
    act(world, "queue.claim", entry="free", holder="gone", lease="1h")
    world.advance(HOUR - 1)
    assert (world.runs(), reasons(world, "claimed")) == ([], ["gone has claimed it"])
    world.advance(2)
    assert len(world.gates()) == 1


def test_a_long_run_keeps_its_claim_and_one_whose_claim_was_taken_is_stopped(world):
    world.script({"steps": [BLOCK]})
    lock = world.do()["ticket"].replace(".md", ".lock.md")
    world.settle(world.blocked)
    with pytest.raises(InvalidInput, match="t1 of this machine"):
        act(world, "tickets.release", ticket="note")
    world.clock.now += 1.5 * HOUR
    world.settle(lambda: "UNTIL: 2038-01-04T23:30" in stored(world.repo, lock))

    put(branch_at(world.repo), {lock: "CLAIMED: rival\nUNTIL: 2038-02-01T00:00:00Z\n"})
    world.settle()
    assert [run["status"] for run in world.runs()] == ["stopped"]
    assert reasons(world, "claimed") == ["rival has claimed it"]


def test_nothing_is_claimed_while_origin_is_away_and_nothing_is_lost(world):
    origin = share(world)
    with unreachable(origin):
        assert "go there later" in world.do("Offline")["warnings"][-1]
        world.advance(HOUR)
        assert (world.runs(), len(reasons(world, "unshared"))) == ([], 1)
        world.advance(HOUR)
        assert [signal["kind"] for signal in world.signals()] == ["backlog_unshared"]
    world.advance(30)
    assert [signal["kind"] for signal in world.signals()] == ["approval"]
    assert "Offline" in stored(origin, queue.PATH)


def test_a_secret_committed_by_hand_raises_a_signal_that_does_not_repeat_it(world):
    origin = share(world)
    put(branch_at(world.repo), {"tickets/a.md": f"# T\n\n{SECRET}\n"})
    world.settle()
    (signal,) = world.signals()
    assert "secret" in signal["headline"] and SECRET not in json.dumps(signal)
    assert git(origin, "branch", "--list", "agent-data") == ""


def test_a_conflict_raises_a_signal_whose_remedy_settles_it(world):
    origin = share(world)
    path = act(world, "tickets.add", text="Task")["ticket"]["file"]
    put(branch_at(clone(origin, world.root / "other"), "shared"), {path: "# Theirs\n"})
    with unreachable(origin):
        act(world, "tickets.edit", ticket="task", title="Ours")
    world.advance(30)
    (signal,) = world.signals()
    assert (signal["kind"], states(world)) == ("backlog_conflict", {"Theirs": "open"})

    world.call(signal["remedies"][1]["action"], **signal["remedies"][1]["params"])
    assert (world.signals(), states(world), files(origin)) == ([], {"Ours": "open"}, [path])


def test_faulty_tickets_are_named_and_stop_nothing_else(world, any_database):
    world.project()
    faulty = {
        "tickets/latin.md": "# Caf\udce9\n",
        "tickets/typo.md": "After: never-was\n# typo\n",
        "tickets/based.md": "Base: no-such-branch\n# based\n",
        "tickets/gone.md": None,
    }
    put(branch_at(world.repo), listed("latin", "typo", "based", "gone", "good") | faulty)
    long = "Long " + os.urandom(4_000).hex()
    act(world, "queue.add", text=long)
    act(world, "queue.done", entry=long)
    world.settle()

    assert [run["title"] for run in world.runs()] == ["good"]
    headlines = " ".join(signal["headline"] for signal in world.signals())
    assert all(
        word in headlines for word in ("latin.md: it is not UTF-8", "never-was", "no-such-branch", "gone.md")
    )


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_ticket_closes_when_its_work_is_merged_and_not_before(world, how):
    commit(world.repo, {"README.md": "".join(f"{n}\n" for n in range(4))})
    world.script({"steps": [TWO_COMMITS]})
    branch = delivered(world)
    commit(world.repo, {"README.md": "".join(f"{n}\n" for n in (0, "changed nearby", 2, 3))})
    git(world.repo, "cherry-pick", f"{branch}~")
    world.advance(DAY)
    assert states(world) == {"Add a note": "delivered"}
    assert act(world, "queue.list")["entries"] == []
    git(world.repo, "reset", "-q", "--hard", "HEAD~")

    if how == "rebase":
        git(world.repo, "cherry-pick", f"..{branch}")
    else:
        git(world.repo, "merge", "--squash" if how == "squash" else "--no-commit", branch)
        commit(world.repo, {})
    commit(world.repo, {"b.txt": "changed again"})
    git(world.repo, "branch", "-D", branch)
    world.settle()
    assert states(world) == {}
    assert [run["status"] for run in act(world, "runs.list", ticket="add-a-note")["runs"]] == ["succeeded"]


def test_a_merge_made_on_origin_closes_the_ticket(world):
    origin = add_origin(world.repo, world.root / "origin.git")
    world.project(delivery="branch")
    branch = delivered(world)
    git(origin, "fetch", "-q", str(world.repo), f"{branch}:main")
    world.advance(301)
    assert states(world) == {}


def test_a_rejected_ticket_stays_open_and_can_be_queued_again_at_once(world):
    world.do()
    world.settle()
    world.call("gates.reject", gate=world.gates()[0]["id"], reason="No")
    act(world, "queue.add", text="add-a-note")
    world.settle()
    assert (len(world.runs()), states(world)) == (2, {"Add a note": "in_review"})


def test_closing_a_ticket_ends_the_work_on_it(world):
    world.do()
    world.settle()
    act(world, "tickets.close", ticket="note")
    world.settle()
    assert (world.gates(), world.signals()) == ([], [])
    assert [name.partition("/")[0] for name in files(world.repo)] == [queue.PATH, "agents"]
