import json
from dataclasses import replace

import pytest

from shiftboss.mcp.tools import list_tools
from shiftboss.model.errors import Forbidden, InvalidInput, UnknownTarget
from tests.support.tools import agent, tool
from tests.support.world import edit

WORKER, OTHER = agent(), agent("other")


@pytest.fixture
def book(world):
    world.project()
    world.configure(agents={name: {"role": "worker", "project": "site"} for name in ("site-worker", "other")})

    class Book:
        def write(self, caller=WORKER, **changes):
            return world.call("notebook.write", caller, **changes)

        def read(self, caller=WORKER, **params):
            return world.call("notebook.read", caller, **params)

        def journal(self, **params):
            return [entry["text"] for entry in self.read(**params)["journal"]]

    return Book()


def test_what_one_run_writes_the_next_is_told_in_its_user_message(world):
    kept = tool("notebook_write", journal="CI is slow", remember={"port": "8080"}, todos=["Pin node"])
    world.script({"steps": [kept]}, edit())
    world.do("First")
    world.settle()
    world.do("Second")
    world.settle()

    first, second = world.calls()
    assert all(text in second["prompt"] for text in ("CI is slow", "port: 8080", "[1] Pin node"))
    assert second["instructions"] == first["instructions"]
    folder = world.home.root / "notebooks/site-worker"
    assert "## 2038-01-04 20:00\n\nCI is slow" in (folder / "journal.md").read_text()
    assert "- [ ] Pin node" in (folder / "TODO.md").read_text()


def test_a_search_needs_every_word_in_any_case_and_takes_wildcards_literally(any_database, book):
    for text in ("Größe: 100% done", "GRÖSSE unknown", "100 done", "a_b", "axb"):
        book.write(journal=text)

    assert book.journal(search="größe") == ["GRÖSSE unknown", "Größe: 100% done"]
    assert book.journal(search="DONE 100%") == ["Größe: 100% done"]
    assert book.journal(search="a_b") == ["a_b"]


def test_the_journal_is_read_in_pages(book):
    for number in range(25):
        book.write(journal=str(number))

    first = book.read()
    assert len(first["journal"]) == 20
    assert book.journal(before=first["before"]) == ["4", "3", "2", "1", "0"]


def test_a_summary_stands_for_the_entries_that_it_replaces(book):
    book.write(OTHER, journal="not mine")
    ids = [book.write(journal=text)["entry"] for text in ("one", "two", "three")]
    book.write(journal="summary", replacesThrough=ids[1])

    assert book.journal() == ["summary", "three"]
    assert book.journal(search="two") == ["two"]
    assert book.journal(caller=OTHER) == ["not mine"]


def test_another_agent_sees_todos_and_memory_but_no_journal_and_can_write_nothing(world, book):
    written = book.write(journal="private", todos=["shared"], remember={"k": "v"})
    world.call("inbox.send", agent="site-worker", text="private too")

    seen = book.read(OTHER, agent="site-worker")
    assert (seen["todos"][0]["text"], seen["memory"]) == ("shared", {"k": "v"})
    assert "private" not in json.dumps(seen)
    with pytest.raises(Forbidden):
        book.read(OTHER, agent="site-worker", search="private")
    with pytest.raises(UnknownTarget):
        book.write(OTHER, done=written["todos"])
    with pytest.raises(UnknownTarget):
        book.write(OTHER, journal="gone", replacesThrough=written["entry"])
    with pytest.raises(InvalidInput, match="agent: unknown key"):
        book.write(OTHER, agent="site-worker", journal="forged")


def test_todos_are_not_doubled_and_memory_and_panel_can_be_emptied(book):
    first = book.write(todos=["a", "b", "a"], remember={"x": "1", "y": "2"}, panel="# Hi")
    assert first["todos"] == [1, 2, 1]
    assert book.read()["panel"] == "# Hi"

    book.write(done=[1, 1], todos=["b"], remember={"x": "", "y": "3"}, panel="")
    now = book.read()
    assert ([todo["text"] for todo in now["todos"]], now["memory"], now["panel"]) == (["b"], {"y": "3"}, None)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"remember": {"k": "v" * 2_001}}, "the limit is 2,000"),
        ({"remember": {str(n): "v" for n in range(100)}}, "101 keys in memory"),
        ({"todos": [str(n) for n in range(100)]}, "101 open todos"),
        ({"todos": [" "]}, "is empty"),
        ({"done": [2**40]}, "is not an id"),
    ],
)
def test_a_write_past_a_limit_changes_nothing(book, changes, cause):
    book.write(remember={"kept": "v"}, todos=["kept"])
    before = book.read()

    with pytest.raises(InvalidInput, match=cause):
        book.write(journal="lost with the rest", **changes)
    assert book.read() == before


def test_a_notebook_outlives_its_agent_and_the_operator_can_prune_it(world, book):
    book.write(OTHER, remember={"wrong": "idea", "right": "idea"})
    world.configure(agents={"other": None})

    world.call("notebook.forget", agent="other", key="wrong")
    assert world.call("notebook.read", agent="other")["memory"] == {"right": "idea"}
    with pytest.raises(UnknownTarget):
        world.call("notebook.forget", agent="../..", key="right")


def test_a_rejection_is_a_standing_lesson_unless_it_is_one_off_or_forgotten(world):
    def prompt_after(**rejection):
        if rejection:
            world.call("gates.reject", gate=world.gates()[0]["id"], **rejection)
        world.do(f"Task {len(world.calls())}")
        world.settle()
        return world.calls()[-1]["prompt"]

    prompt_after()
    assert "Never add a dependency" in prompt_after(reason="Never add a dependency")
    later = prompt_after(reason="Not this week", oneOff=True)
    assert "Never add a dependency" in later
    assert "Not this week" not in later

    world.call("notebook.forget", agent="site-worker", lesson="g1")
    assert "Never add" not in prompt_after()


def test_a_resumed_session_is_told_only_what_is_new(world, book):
    world.configure(agents={"other": None})
    book.write(journal="known from the start")
    world.do("First")
    world.do("Second")
    world.advance(1)
    world.advance(60)
    first, second = world.gates()
    world.call("gates.reject", gate=first["id"], reason="Use tabs")
    world.call("gates.revise", gate=second["id"], text="Again")
    world.settle()

    assert "known from the start" in world.calls()[0]["prompt"]
    resumed = world.calls()[-1]
    assert resumed["resumed"]
    assert "Use tabs" in resumed["prompt"]
    assert "known from the start" not in resumed["prompt"]


def test_what_we_add_to_a_prompt_is_small_and_stays_bounded(world):
    world.do("Fix it")
    world.settle()
    added = len((world.calls()[0]["prompt"] + world.calls()[0]["instructions"]).encode())
    run = replace(WORKER, run_id=1, thread_id=1)
    schemas = len(json.dumps(list_tools(world.fleet, run), separators=(",", ":")))
    assert added <= 2_500
    assert added + schemas <= 6_000

    text = "長" * 490
    many = {"remember": {str(n): text for n in range(100)}, "todos": [f"{n}{text}" for n in range(100)]}
    world.call("notebook.write", WORKER, **many)
    for _ in range(101):
        world.call("notebook.write", WORKER, journal=text)
    world.do("Fix more")
    world.settle()

    prompt = world.calls()[1]["prompt"]
    assert len(prompt.encode()) < 7_000
    assert "(99 more: see notebook_read)" in prompt
    assert "Your journal has 101 entries. Summarise" in prompt
