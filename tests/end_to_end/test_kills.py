"""An operator queues, talks, revises, approves and rejects while processes are killed all along the path."""

import json
import os
import random
import shlex
import sqlite3
import subprocess
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress

import psutil
import pytest

from shiftboss.cli.client import _request, ensure_daemon
from shiftboss.daemon.address import running_daemon
from shiftboss.host.service import daemon_command
from shiftboss.model.errors import Refusal
from shiftboss.model.files import is_locked
from tests.support.repos import git
from tests.support.world import eventually

KILLS = int(os.environ.get("SHIFTBOSS_TEST_KILLS", "8"))
SEED = int(os.environ.get("SHIFTBOSS_TEST_SEED", "1"))
KILLS_BETWEEN_AUDITS = 25
VICTIMS = (
    ("daemon",),
    ("agents",),
    ("daemon", "supervisors"),
    ("daemon", "restarting daemon"),
    ("supervisors",),
    ("daemon", "agents"),
    ("daemon",),
    # As in a power cut: git and the checks too.
    ("daemon", "everything"),
)
MARKS = {"agents": "scripted_agent.py", "supervisors": "supervisor.py", "everything": ""}
TICKETS_AT_ONCE = 2
# It leaves a stray process, commits one line, leaves another uncommitted, and says what it has written.
WORK = """
[ -e README.md ] || exit 0
setsid sleep 3600 </dev/null >/dev/null 2>&1 &
exec 9>.git/working; flock -n 9 || echo "$PWD" >> {log}/overlaps
write() {{ line="${{PWD##*/}} $(od -An -N8 -tx8 /dev/urandom)"; echo "$line" >> $1 && echo "$line" >> {log}/written; }}
write notes.txt; git add notes.txt; git commit -qm Note; sleep 0.1; write draft.txt
"""


def ask(world, action, **params):
    """Only ever of the daemon, so that its death can cut a request short."""
    if not (address := running_daemon(world.home)):
        raise Refusal("It is dead.")
    return _request(world.home, address, action, params)


def stored(world, query):
    with closing(sqlite3.connect(world.home.root / "shiftboss.db", timeout=60)) as database:
        return database.execute(query).fetchall()


def processes(world):
    """Only this test's own, by the folders that they work in, and without the daemon and the fake GitHub."""
    own, hub = psutil.Process().children(recursive=True), str(world.root / "github")
    daemon = running_daemon(world.home)
    spawned = psutil.Process(daemon.pid).children(recursive=True) if daemon else []
    return [
        process
        for process in psutil.process_iter(["cmdline", "cwd"])
        if str(world.root)
        in (places := " ".join([*(process.info["cmdline"] or ()), process.info["cwd"] or ""]))
        and hub not in places
        and (process in spawned or process not in own)
    ]


def kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()
        return True
    return False


class Operator:
    """Remembers only what the daemon acknowledged."""

    def __init__(self, world, dice):
        self.world, self.dice = world, dice
        self.tickets, self.messages, self.decisions = [], [], {}
        self.unsent = None

    def act(self, *, add_work):
        """Returns whether anything is left to do."""
        world = self.world
        status = ask(world, "fleet.status")
        for signal in status["signals"]:
            if signal["kind"] == "failing":
                ask(world, "threads.retry", thread=signal["subject"])
        for gate in ask(world, "gates.list")["gates"]:
            self._decide(gate)
        unfinished = stored(
            world,
            "SELECT id FROM threads WHERE kind = 'ticket' AND state IN ('active', 'stuck')"
            " AND id NOT IN (SELECT thread_id FROM pulls)",
        )
        if add_work and len(unfinished) < TICKETS_AT_ONCE:
            self.unsent = self.unsent or f"Message {self.dice.getrandbits(48):x}"
            task = f"Task {self.dice.getrandbits(48):x}"
            ask(world, "work.do", text=task, cwd=str(world.repo))
            self.tickets.append(task)
        if self.unsent:
            ask(world, "agents.prompt", agent="helper", text=self.unsent, key=self.unsent)
            self.messages.append(self.unsent)
            self.unsent = None
        busy = "SELECT id FROM wakes UNION SELECT id FROM runs WHERE status = 'running'"
        return unfinished or stored(world, busy)

    def _decide(self, gate):
        name, number = gate["id"], gate["thread"].removeprefix("t")
        assert name not in self.decisions, f"{name} came back: {gate['failure']}"
        assert gate["check"]["status"] == "passed", gate
        if not stored(
            self.world, f"SELECT id FROM proposals WHERE thread_id = {number} AND state = 'revised'"
        ):
            ask(self.world, "gates.revise", gate=name, text=f"Revise {name}.")
            self.decisions[name] = "revised"
        elif self.dice.random() < 0.2:
            ask(self.world, "gates.reject", gate=name, reason="Not wanted", oneOff=True)
            self.decisions[name] = "rejected"
        else:
            ask(self.world, "gates.approve", gate=name)
            self.decisions[name] = "performed"


class Killer:
    """Counts steps of the path, not seconds, so a slow machine sees the same spread of moments."""

    def __init__(self, world, dice):
        self.world, self.dice = world, dice
        self.hits, self.moments = Counter(), Counter()

    def strike(self, victims):
        goal, patience = self._last_event()[0] + self.dice.randrange(10), time.monotonic() + 5
        eventually(lambda: self._last_event()[0] >= goal or time.monotonic() > patience)
        time.sleep(self.dice.uniform(0, 0.2))
        marked = {victim: self._await(victim) for victim in victims if victim in MARKS}
        self.moments[self._last_event()[1]] += 1
        if "daemon" in victims:
            marked = {"daemon": [psutil.Process(running_daemon(self.world.home).pid)]} | marked
        for victim, found in marked.items():
            self.hits[victim] += any(list(map(kill, found)))
        if "daemon" in victims:
            eventually(lambda: not is_locked(self.world.home.daemon_lock))
        if "restarting daemon" in victims:
            with subprocess.Popen(daemon_command(), stdout=subprocess.DEVNULL) as daemon:
                eventually(lambda: running_daemon(self.world.home))
                time.sleep(self.dice.uniform(0, 1.5))
                daemon.kill()
            self.hits["restarting daemon"] += 1

    def _await(self, victim):
        patience = time.monotonic() + 10
        while not (found := self._find(victim)) and time.monotonic() < patience:
            time.sleep(0.02)
        return found

    def _find(self, victim):
        commands = ((process, " ".join(process.info["cmdline"] or ())) for process in processes(self.world))
        return [
            p
            for p, line in commands
            if MARKS[victim] in line and (victim != "agents" or "supervisor.py" not in line)
        ]

    def _last_event(self):
        return stored(self.world, "SELECT id, kind FROM feed ORDER BY id DESC LIMIT 1")[0]


def audit(world, site, operator):
    prompts = "\n".join(call["prompt"] for call in world.calls())

    # A ticket whose acknowledgement was lost may have been stored all the same, but never twice.
    tickets = dict(stored(world, "SELECT id, title FROM threads WHERE kind = 'ticket'"))
    assert len(set(tickets.values())) == len(tickets)
    assert set(operator.tickets) <= set(tickets.values())

    proposals = stored(world, "SELECT 'g' || id, thread_id, state FROM proposals ORDER BY id")
    assert operator.decisions.items() <= {name: state for name, _, state in proposals}.items()
    assert all(f"Revise {name}." in prompts for name, _, state in proposals if state == "revised")
    decided = defaultdict(list)
    for _, thread, state in proposals:
        decided[thread].append(state)
    assert decided.keys() == tickets.keys()
    assert {tuple(states) for states in decided.values()} <= {
        ("revised", "performed"),
        ("revised", "rejected"),
    }

    messages = stored(
        world, "SELECT text, run_id FROM notes WHERE kind = 'message' AND text != '' ORDER BY id"
    )
    assert [text for text, _ in messages] == operator.messages
    assert all(text in prompts for text in operator.messages)
    turns = ask(world, "agents.conversation", agent="helper", limit=500)["turns"]
    assert {turn["state"] for turn in turns} == {"answered"}

    runs = stored(world, "SELECT thread_id, status FROM runs")
    assert {status for _, status in runs} <= {"succeeded", "interrupted"}
    assert all(runs.count((thread, "succeeded")) == 2 for thread in tickets)
    assert len(world.calls()) <= len(runs)
    assert not (world.agent_home / "overlaps").exists()

    approved = [title for thread, title in tickets.items() if "performed" in decided[thread]]
    assert sorted(pull["title"] for pull in site.pulls) == sorted(approved)
    assert site.tips().keys() == {"main", *(pull["branch"] for pull in site.pulls)}

    # Every line that an agent wrote is in its pull request or, if it was rejected, in the mirror.
    written = (world.agent_home / "written").read_text().splitlines()
    branches = {pull["title"]: pull["branch"] for pull in site.pulls}
    for uid, title, head in stored(world, "SELECT uid, title, head FROM threads WHERE kind = 'ticket'"):
        place, commit = (
            (site.bare, branches[title]) if title in branches else (world.home.mirror("site"), head)
        )
        kept = git(place, "grep", "-h", uid, commit).splitlines()
        assert {line for line in written if line.startswith(uid)} <= set(kept)

    eventually(lambda: not processes(world))
    assert [s for s in ask(world, "fleet.status")["signals"] if s["group"] == "needs_you"] == []
    return {"tickets": len(tickets), "runs": Counter(status for _, status in runs), "pulls": len(approved)}


@pytest.mark.timeout(240 + 30 * KILLS)
def test_killing_the_daemon_and_its_runs_at_random_loses_and_doubles_nothing(world, site):
    world.project(setup="true", check="sleep 0.1")
    world.configure(agents={"helper": {"role": "assistant", "daily_runs": "off"}})
    world.script({"steps": [{"shell": WORK.format(log=shlex.quote(str(world.agent_home)))}], "repeat": True})
    operator, killer = Operator(world, random.Random(SEED)), Killer(world, random.Random(SEED))

    with ThreadPoolExecutor(1) as background:
        for number in range(1, KILLS + 1):
            ensure_daemon()
            strike = background.submit(killer.strike, VICTIMS[number % len(VICTIMS)])
            while wait([strike], 0.05).not_done:
                with suppress(Refusal):
                    operator.act(add_work=True)
            strike.result()
            if number % KILLS_BETWEEN_AUDITS == 0 or number == KILLS:
                ensure_daemon()
                eventually(lambda: not operator.act(add_work=False), timeout=200)
                totals = audit(world, site, operator)
                print(json.dumps({"kills": number, **totals, "hit": killer.hits, "after": killer.moments}))
