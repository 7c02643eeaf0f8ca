import pytest

from shiftboss.model.clock import HOUR
from shiftboss.model.errors import Refusal
from tests.support.repos import commit
from tests.support.scheduling import failed, succeeded
from tests.support.world import BLOCK, edit


@pytest.fixture(autouse=True)
def pal(world):
    world.configure(agents={"pal": {}})


def send(world, text, agent="pal", **params):
    return world.call("agents.prompt", agent=agent, text=text, **params)


def turns(world, agent="pal"):
    return [
        (t["text"], t["state"], t["reply"]) for t in world.call("agents.conversation", agent=agent)["turns"]
    ]


def reply(text, *steps):
    return {"steps": [*steps, {"say": text}], "result": None}


def test_a_conversation_resumes_its_session_across_a_restart(any_database, world):
    world.script(reply("Hello"), reply("Four"))
    send(world, "Hi")
    world.settle()
    send(world, "Two and two?")
    world.restart()
    world.settle()

    first, second = world.calls()
    assert (second["resumed"], second["session"]) == (True, first["session"])
    assert second["prompt"].startswith("Two and two?")
    assert turns(world) == [("Hi", "answered", "Hello"), ("Two and two?", "answered", "Four")]


def test_a_long_reply_is_kept_whole(world):
    world.script(reply(essay := "word " * 4_000 + "the end"))
    send(world, "Explain")
    world.settle()

    assert turns(world) == [("Explain", "answered", essay)]


def test_the_same_key_sends_once_and_refuses_another_text(world, instant):
    first, again = send(world, "Hi", key="k"), send(world, "Hi", key="k")
    world.settle()
    assert send(world, "Hi", key="k")["repeated"]
    world.settle()

    assert (first["repeated"], again["repeated"], again["message"]) == (False, True, first["message"])
    assert len(instant.specs) == 1
    with pytest.raises(Refusal, match="another message"):
        send(world, "Bye", key="k")


def test_messages_sent_during_a_run_arrive_once_and_in_order(world):
    world.project()
    world.script({"steps": [BLOCK]}, {"repeat": True})
    send(world, "m-one", "site-worker")
    world.settle(until=world.blocked)
    send(world, "m-two", "site-worker")
    send(world, "m-three", "site-worker")
    assert [state for _, state, _ in turns(world, "site-worker")] == ["running", "queued", "queued"]
    world.release()
    world.settle()

    heard = [[word for word in call["prompt"].split() if word.startswith("m-")] for call in world.calls()]
    assert heard == [["m-one"], ["m-two", "m-three"]]


def test_a_message_resumes_a_paused_agent_but_waits_for_a_paused_fleet(world, instant):
    world.call("fleet.pause", name="pal")
    world.call("fleet.pause")
    assert send(world, "Hi")["resumed"]
    world.settle()
    assert world.call("agents.conversation", agent="pal")["hold"]["kind"] == "paused"

    world.call("fleet.resume")
    world.settle()
    assert turns(world) == [("Hi", "answered", "Done")]


def test_a_message_revives_a_conversation_that_kept_failing(world, instant):
    instant.outcomes = [failed("crash")] * 3
    send(world, "One")
    instant.pass_time(3 * HOUR, HOUR)
    assert turns(world) == [("One", "failed", None)]

    send(world, "Two")
    world.settle()
    assert turns(world)[1] == ("Two", "answered", "Done")


def test_an_oversized_session_is_replaced_with_a_hand_off_and_the_whole_message(world, instant):
    instant.outcomes = [succeeded("Call me Al"), failed("context_full")]
    send(world, "Your name?")
    world.settle()
    send(world, long := "word " * 2_000 + "the end")
    world.settle()

    assert [spec.session for spec in instant.specs] == [None, "s", None]
    assert "It was told: Your name?\n\nIt said: Call me Al" in instant.prompts[2]
    assert instant.prompts[2].count(long) == 1
    assert turns(world)[1][1] == "answered"


def test_new_instructions_start_a_new_session(world, instant):
    send(world, "One")
    world.settle()
    world.configure(agents={"pal": {"role": "tutor"}})
    send(world, "Two")
    world.settle()

    assert instant.specs[1].session is None
    assert "You teach" in instant.specs[1].instructions
    assert "It was told: One" in instant.prompts[1]


def test_a_commit_is_proposed_once_and_the_talk_goes_on_after_its_delivery(world):
    world.project()
    world.script(edit(), reply("It adds a note"), reply("Yes"))
    for text in ("Add a note", "What does it do?"):
        send(world, text, "site-worker")
        world.settle()
    (gate,) = world.gates()
    assert gate["id"] == "g1"

    world.call("fleet.pause", name="scripted")
    send(world, "Still there?", "site-worker")
    world.call("gates.approve", gate="g1")
    world.settle()
    world.call("fleet.resume", name="scripted")
    world.settle()
    assert turns(world, "site-worker")[2] == ("Still there?", "answered", "Yes")
    assert "It said: It adds a note" in world.calls()[2]["prompt"]


def test_an_old_conversation_sees_the_newest_code(world):
    world.project()
    world.script({"steps": [{"shell": "cat README.md"}], "repeat": True})
    send(world, "Look", "site-worker")
    world.settle()
    commit(world.repo, {"README.md": "Newer\n"})
    world.advance(HOUR)
    send(world, "Look again", "site-worker")
    world.settle()

    assert world.calls()[1]["resumed"]
    assert "Newer" in str(world.call("runs.logs", run="r2")["events"])
    assert world.gates() == []


def test_the_real_clis_converse_and_recover_from_a_lost_session(world, real):
    real.script(real.say("I am Al"), real.say("Still Al"), real.say("Al again"))
    for text in ("Who are you?", "And now?"):
        send(world, text)
        world.settle()
    assert "I am Al" in str(real.model_requests()[-1])
    for record in (*real.home.rglob("*.jsonl"), *real.home.glob("*.sqlite*")):
        record.unlink()
    send(world, "And after a loss?")
    world.settle()

    assert [said for _, _, said in turns(world)] == ["I am Al", "Still Al", "Al again"]
    assert [run["failure"] for run in world.runs()] == [None, None, "session_lost", None]
    assert "It said: Still Al" in str(real.model_requests()[-1])


def test_prompt_and_beat_from_the_command_line(world):
    world.script(reply("Hello there"), {"result": {"status": "done", "summary": "All quiet", "report": ""}})

    assert world.cli("prompt", "pal", "--wait", "-", input="Hi\r\n").stdout == "Hello there\n"
    assert "Hello there" in world.cli("prompt", "pal").stdout
    assert "All quiet" in world.cli("beat", "pal", "--wait").stdout
    assert "no agent 'nobody'" in world.cli("prompt", "nobody", "Hi", expect=3).stderr
