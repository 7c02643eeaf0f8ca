import pytest

from shiftboss.insight.timeline import PAGE
from tests.support.world import edit


@pytest.mark.usefixtures("any_database")
def test_prompts_replies_asks_and_gates_are_one_transcript_and_one_workstream(world):
    asking = {"result": {"status": "needs_answer", "summary": "Which file?", "report": ""}}
    world.script(asking, edit(), {"steps": [{"say": "All is well."}], "result": None})
    steps = (
        world.do,
        lambda: world.call("asks.answer", ask="a1", text="notes.txt"),
        lambda: world.call("gates.approve", gate="g1"),
        lambda: world.call("agents.prompt", agent="site-worker", text="How is it going?"),
    )
    for step in steps:
        world.clock.now += 60
        step()
        world.settle()
    entries = world.call("workstreams.timeline", agent="site-worker")["entries"]
    assert [(entry["kind"], entry["text"], entry["state"]) for entry in entries] == [
        ("reply", "Which file?", "succeeded"),
        ("ask", "Which file?", "answered"),
        ("reply", "Scripted work.", "succeeded"),
        ("gate", "Add a note", "performed"),
        ("note", "How is it going?", "delivered"),
        ("reply", "All is well.", "succeeded"),
    ]
    stream = world.call("workstreams.show", agent="site-worker")
    assert [fact["evidence"] for fact in stream["done"]] == ["r3", "g1"]
    assert [(fact["evidence"], fact["detail"]) for fact in stream["decisions"]] == [
        ("g1", None),
        ("a1", "notes.txt"),
    ]
    assert world.call("workstreams.timeline", agent="another")["entries"] == []


def test_paging_back_reaches_every_entry_once_even_when_many_share_an_instant(world):
    world.configure(agents={"helper": {"role": "assistant", "on_note": "ignore"}})
    for number in range(2 * PAGE + 10):
        world.clock.now += 0.0001 * (number % 7 == 0)
        world.call("inbox.send", agent="helper", text=str(number))
    page = world.call("workstreams.timeline", agent="helper")
    assert PAGE <= len(page["entries"]) < PAGE + 7
    while page["older"]:
        page = world.call("workstreams.timeline", agent="helper", since=page["older"])
    assert [entry["text"] for entry in page["entries"]] == [str(number) for number in range(2 * PAGE + 10)]
