"""From `do` to a delivered branch, with the scripted agent."""

import pytest

from shiftboss.model.clock import DAY
from shiftboss.model.errors import InvalidInput, Refusal
from tests.support.repos import add_origin, commit, git, make_repository
from tests.support.world import BLOCK, edit


def only_gate(world):
    (gate,) = world.gates()
    return gate


def files_of(world, gate):
    return [file["path"] for file in world.call("gates.show", gate=gate["id"])["files"]]


def test_three_tickets_cost_three_runs_and_an_idle_day_none(world, any_database):
    tasks = ["First task", "Second task", "Third task"]
    for task in tasks:
        world.do(task)
    world.settle()
    for gate in world.gates():
        world.call("gates.approve", gate=gate["id"])
    world.settle()
    world.advance(DAY)

    assert sorted(task for call in world.calls() for task in tasks if task in call["prompt"]) == tasks
    assert len(world.runs()) == 3
    assert len(git(world.repo, "branch", "--list", "shiftboss/*").split()) == 3
    assert world.signals() == []


def test_approving_touches_nothing_of_the_operators(world):
    git(world.repo, "switch", "-qc", "mine")
    git(world.repo, "branch", "shiftboss/add-a-note")
    (world.repo / "staged.txt").write_text("staged")
    git(world.repo, "add", "staged.txt")
    (world.repo / "README.md").write_text("unsaved")
    before = (
        git(world.repo, "status", "--porcelain", "--branch"),
        git(world.repo, "rev-parse", "shiftboss/add-a-note"),
    )

    assert world.do("Add a note")["warnings"] == ["Left out: uncommitted changes to 2 files"]
    world.settle()
    gate = only_gate(world)
    branch = world.call("gates.approve", gate=gate["id"])["branch"]

    assert branch == "shiftboss/add-a-note-2"
    assert git(world.repo, "rev-parse", branch) == gate["commit"]
    assert git(world.repo, "show", f"{branch}:README.md") == "# Site"
    assert before == (
        git(world.repo, "status", "--porcelain", "--branch"),
        git(world.repo, "rev-parse", "shiftboss/add-a-note"),
    )


def test_a_repeated_decision_is_harmless_and_a_contradicting_one_is_an_error(world):
    world.do()
    world.settle()
    gate = only_gate(world)["id"]
    assert (
        world.call("gates.approve", gate=gate)["branch"] == world.call("gates.approve", gate=gate)["branch"]
    )
    with pytest.raises(InvalidInput, match="already approved"):
        world.call("gates.reject", gate=gate, reason="No")
    assert len(git(world.repo, "branch", "--list", "shiftboss/*").split()) == 1


def test_a_revised_commit_needs_a_new_approval(world):
    world.do()
    world.settle()
    old = only_gate(world)
    for _ in range(2):
        world.call("gates.revise", gate=old["id"], text="Once more")
    world.settle()

    first, second = world.calls()
    assert (second["session"], second["resumed"]) == (first["session"], True)
    assert "Once more" in second["prompt"]
    assert only_gate(world)["commit"] != old["commit"]
    with pytest.raises(InvalidInput, match="already revised"):
        world.call("gates.approve", gate=old["id"])


def test_a_rejection_needs_a_reason_and_its_commit_outlives_the_checkout(world):
    world.do()
    world.settle()
    gate = only_gate(world)
    with pytest.raises(InvalidInput, match="reason: is empty"):
        world.call("gates.reject", gate=gate["id"], reason="  ")
    world.call("gates.reject", gate=gate["id"], reason="Not wanted")
    world.settle()

    assert len(world.runs()) == 1
    assert git(world.repo, "branch", "--list", "shiftboss/*") == ""
    assert not list(world.home.root.glob("checkouts/*/.git"))
    assert git(world.home.mirror("site"), "for-each-ref", "--contains", gate["commit"])


def test_a_failing_check_goes_back_twice_and_then_to_the_operator(world):
    world.project(check="test ! -e notes.txt || { echo the-assertion; exit 1; }")
    world.do()
    world.settle()

    calls = world.calls()
    assert [call["resumed"] for call in calls] == [False, True, True]
    assert all("\nthe-assertion" in call["prompt"] for call in calls[1:])
    assert only_gate(world)["check"]["status"] == "failed"
    assert "failing" in world.signals()[0]["headline"]


def test_the_check_sees_the_commit_and_not_the_agents_ignored_files(world):
    commit(world.repo, {".gitignore": "built\n"})
    world.project(check="test ! -e built")
    world.script({"steps": [{"shell": "touch built notes.txt"}]})
    world.do()
    world.settle()
    assert only_gate(world)["check"]["status"] == "passed"
    assert len(world.runs()) == 1


def test_what_setup_leaves_is_there_for_the_run_and_not_in_the_diff(world):
    world.project(setup="mkdir 'deps [1]' && echo library > 'deps [1]/a'")
    world.script({"steps": [{"shell": "cp 'deps [1]/a' used.txt"}]})
    world.do()
    world.settle()
    assert files_of(world, only_gate(world)) == ["used.txt"]


def test_a_failing_setup_starts_no_model_and_work_goes_on_once_it_is_repaired(world):
    world.project(setup="echo no-such-package; exit 1")
    world.do()
    world.settle()
    (signal,) = world.signals()
    assert "no-such-package" in signal["detail"]
    assert world.calls() == []

    world.project(setup="true")
    world.settle()
    assert [signal["kind"] for signal in world.signals()] == ["approval"]


def test_no_more_than_five_changes_wait_for_review(world):
    for number in range(7):
        world.do(f"Task {number}")
    world.settle()
    assert (len(world.gates()), len(world.runs())) == (5, 5)
    assert [hold["kind"] for hold in world.holds()].count("unreviewed") == 2

    world.call("gates.approve", gate=world.gates()[0]["id"])
    world.settle()
    assert world.runs()[-1]["title"] == "Task 5"


@pytest.mark.parametrize(
    ("turn", "kind"),
    [({}, "no_change"), (edit(result={"status": "gave_up", "summary": "Too hard", "report": ""}), "gave_up")],
)
def test_work_that_is_not_done_keeps_its_ticket_and_goes_to_the_operator(world, turn, kind):
    world.script(turn, edit())
    queued = world.do()
    world.settle()
    assert [signal["kind"] for signal in world.signals()] == [kind]
    assert git(world.repo, "show", f"agent-data:{queued['ticket']}")

    world.call("threads.retry", thread=queued["thread"], text="Try the notes file")
    world.settle()
    assert "Try the notes file" in world.calls()[-1]["prompt"]
    assert only_gate(world)


def test_a_question_parks_its_thread_until_the_answer(world):
    world.script({"result": {"status": "needs_answer", "summary": "Which licence?", "report": ""}}, edit())
    world.do()
    world.settle()
    (ask,) = world.call("asks.list")["asks"]
    assert ask["question"] == "Which licence?"

    world.call("asks.answer", ask=ask["id"], text="MIT")
    world.settle()
    assert "MIT" in world.calls()[1]["prompt"]
    assert [signal["kind"] for signal in world.signals()] == ["approval"]


@pytest.mark.parametrize("result", [None, "text", {"status": "maybe"}, {"status": "done", "summary": 7}])
def test_a_malformed_result_keeps_the_commits(world, result):
    world.script(edit(result=result))
    world.do()
    world.settle()
    assert files_of(world, only_gate(world)) == ["notes.txt"]


def test_a_pause_holds_work_and_says_so(world):
    world.call("fleet.pause")
    thread = world.do()["thread"]
    world.settle()
    assert [hold["kind"] for hold in world.call("fleet.why", name=thread)["holds"]] == ["paused"]
    assert world.calls() == []
    world.call("fleet.resume")
    world.settle()
    assert only_gate(world)


def test_a_stopped_run_keeps_its_files_and_stays_stopped(world):
    world.script({"steps": [{"shell": "echo half > work.txt"}, BLOCK]})
    thread = world.do()["thread"]
    world.settle(world.blocked)
    world.call("runs.stop", run=world.runs()[0]["id"])
    world.settle()
    world.advance(DAY)

    assert [run["status"] for run in world.runs()] == ["stopped"]
    head = world.call("threads.show", thread=thread)["head"]
    assert git(world.home.mirror("site"), "show", f"{head}:work.txt") == "half"


def test_work_starts_from_origins_newest_default_branch(world):
    repo = world.repo = make_repository(world.user / "other", branch="stable")
    origin = add_origin(repo, world.root / "origin.git")
    git(world.root, "clone", "-q", str(origin), "colleague")
    theirs = commit(world.root / "colleague", {"theirs.txt": "new"})
    git(world.root / "colleague", "push", "-q")
    commit(repo, {"unpushed.txt": "mine"})
    tracking = git(repo, "rev-parse", "origin/stable")

    queued = world.do()
    world.settle()
    assert (queued["base"], queued["baseCommit"], only_gate(world)["base"]) == (
        "origin/stable",
        theirs,
        theirs,
    )
    assert "1 unpushed" in queued["warnings"][0]
    assert git(repo, "rev-parse", "origin/stable") == tracking


def test_another_base_can_be_named(world):
    git(world.repo, "switch", "-qc", "feature")
    tip = commit(world.repo, {"feature.txt": "x"})
    with pytest.raises(Refusal, match="no branch, tag or commit called 'nope'"):
        world.do(base="nope")
    world.do(base="feature")
    world.settle()
    assert only_gate(world)["base"] == tip


def test_submodules_are_there_for_the_run_and_the_check(world):
    library = make_repository(world.root / "library", {"lib.txt": "shared\n"})
    git(world.repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "vendor/lib")
    commit(world.repo, {})
    world.project(check="cmp vendor/lib/lib.txt copy.txt")
    world.script({"steps": [{"shell": "cp vendor/lib/lib.txt copy.txt"}]})
    world.do()
    world.settle()
    assert only_gate(world)["check"]["status"] == "passed"
    assert files_of(world, only_gate(world)) == ["copy.txt"]


def test_a_shallow_clone_works(world):
    commit(world.repo, {"second.txt": "x"})
    git(world.root, "clone", "-q", "--depth=1", world.repo.as_uri(), "shallow")
    world.repo = world.root / "shallow"
    world.do()
    world.settle()
    branch = world.call("gates.approve", gate=only_gate(world)["id"])["branch"]
    assert git(world.repo, "show", f"{branch}:notes.txt") == "done"


def test_we_add_little_to_a_one_line_ticket(world):
    world.do("Fix it")
    world.settle()
    (call,) = world.calls()
    assert len((call["instructions"] + call["prompt"]).encode()) < 2_500


def test_locks_that_a_killed_git_left_keep_no_work_back(world):
    locks = "touch .git/index.lock .git/packed-refs.lock .git/$(git symbolic-ref HEAD).lock"
    world.script({"steps": [*edit()["steps"], {"shell": locks}], "repeat": True})
    world.do()
    world.settle()
    [ref] = world.home.mirror("site").glob("refs/shiftboss/threads/*")
    ref.with_suffix(".lock").touch()
    world.call("gates.revise", gate="g1", text="Again")
    world.settle()

    assert [run["status"] for run in world.runs()] == ["succeeded", "succeeded"]
    assert [gate["id"] for gate in world.gates()] == ["g2"]


def test_why_knows_a_thread_by_its_gate_and_its_run(world):
    world.do()
    world.settle()

    (hold,) = world.call("fleet.why", name="t1")["holds"]
    assert [world.call("fleet.why", name=name)["holds"] for name in ("g1", "r1")] == [[hold], [hold]]
    assert "Nothing that is waiting" in world.cli("why", "g9", expect=3).stderr


def test_an_empty_list_of_gates_says_that_work_is_on_its_way(world):
    assert world.cli("gates").stdout == "No gate is open.\n"
    world.do()
    assert "1 thread still working or waiting" in world.cli("gates").stdout
