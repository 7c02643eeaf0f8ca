import json
import os

import psutil
import pytest

from shiftboss.model.specs import Limits
from shiftboss.runner.process import Exit, Process
from shiftboss.runner.supervisor import Deadlines
from tests.support.world import eventually

LONG = Limits(silence=600, total=600)
RESULT, OFFLINE = {"type": "result"}, {"subtype": "api_retry", "error_status": None}
# Two children that try to outlive their parent: one in a session of its own, one deaf to SIGTERM.
ESCAPE = "setsid sleep 600 & echo $! > pids; (trap '' TERM; exec sleep 600) & echo $! >> pids; mv pids ready;"


@pytest.fixture
def start(tmp_path):
    def start(script, limits=LONG, **options):
        process = Process(tmp_path / "run")
        process.start(["sh", "-c", script], os.environ, tmp_path, limits, result_line=RESULT, **options)
        return process

    return start


def escapees(tmp_path):
    eventually((tmp_path / "ready").exists)
    return [int(pid) for pid in (tmp_path / "ready").read_text().split()]


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_prompt_arrives_on_a_stdin_that_ends(start):
    process = start("cat; exit 3", stdin="the prompt")
    assert process.wait() == Exit(3, "exited")
    assert process.output.read_text() == "the prompt"


def test_a_command_is_never_started_twice(start, tmp_path):
    start("echo ran >> log").wait()
    assert start("echo ran >> log").wait() == Exit(0, "exited")
    assert (tmp_path / "log").read_text() == "ran\n"


def test_nothing_outlives_a_clean_exit(start, tmp_path):
    start(ESCAPE).wait()
    assert not any(map(alive, escapees(tmp_path)))


def test_stop_ends_the_whole_tree(start, tmp_path):
    process = start(f"{ESCAPE} wait")
    pids = escapees(tmp_path)
    assert all(map(alive, pids))
    Process(process.folder).stop()
    assert process.wait().reason == "stopped"
    assert not any(map(alive, pids))


def test_the_tree_of_a_killed_supervisor_is_ended_by_whoever_adopts_it(start, tmp_path):
    process = start(f"echo $PPID > supervisor; {ESCAPE} wait")
    pids = escapees(tmp_path)
    os.kill(int((tmp_path / "supervisor").read_text()), 9)
    assert Process(process.folder).wait() == Exit(None, "lost")
    assert not any(map(alive, pids))


def test_ending_a_lost_tree_spares_another_run_of_the_same_command(start, tmp_path):
    script = "echo $PPID $$ > pids; mv pids ready; exec sleep 600"
    (tmp_path / "other").mkdir()
    other = Process(tmp_path / "run2")
    other.start(["sh", "-c", script], os.environ, tmp_path / "other", LONG)
    try:
        process = start(script)
        (supervisor, ours), theirs = escapees(tmp_path), escapees(tmp_path / "other")
        os.kill(supervisor, 9)
        assert Process(process.folder).wait().reason == "lost"
        assert not alive(ours) and all(map(alive, theirs))
    finally:
        other.stop()
        other.wait()


@pytest.mark.parametrize(
    ("script", "limits", "reason"),
    [
        ("sleep 600", {"silence": 0.1}, "silence"),
        ("while :; do echo busy; sleep 0.05; done", {"total": 0.1}, "total"),
        (f"echo '{json.dumps(RESULT)}'; sleep 600", {"linger": 0.1}, "linger"),
    ],
)
def test_each_deadline_ends_a_hung_command(start, script, limits, reason):
    assert start(script, LONG.model_copy(update=limits)).wait().reason == reason


def test_a_missing_program_is_named(tmp_path):
    process = Process(tmp_path)
    process.start(["/no/such/cli"], {}, tmp_path, LONG)
    assert process.wait().code == 127
    assert "/no/such/cli" in process.errors.read_text()


@pytest.fixture
def deadlines(tmp_path):
    limits = {"silence": 100, "total": 10, "linger": 1, "result_line": RESULT, "offline_line": OFFLINE}
    for name, text in {"limits.json": json.dumps(limits), "output": "", "errors": ""}.items():
        (tmp_path / name).write_text(text)
    return Deadlines(str(tmp_path))


def test_a_night_asleep_costs_no_deadline(deadlines):
    assert deadlines.advance(8 * 3600) is None


def test_time_offline_does_not_count_towards_the_total(deadlines, tmp_path):
    (tmp_path / "output").write_text(json.dumps(OFFLINE) + "\n")
    assert [deadlines.advance(1) for _ in range(50)] == [None] * 50
    (tmp_path / "output").write_text(json.dumps(OFFLINE) + "\n{}\n")
    assert [deadlines.advance(1) for _ in range(12)][-1] == "total"


def test_a_tool_call_that_looks_like_a_result_starts_no_countdown(deadlines, tmp_path):
    (tmp_path / "output").write_text(json.dumps({"type": "assistant", "input": RESULT}) + "\n")
    assert [deadlines.advance(1) for _ in range(5)] == [None] * 5
