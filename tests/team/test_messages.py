import pytest

from shiftboss.config.file import parse
from shiftboss.model.clock import HOUR
from shiftboss.model.errors import InvalidInput
from shiftboss.store.tables.work import notes
from tests.team.support import refused, run_of, tool, tools_of


@pytest.fixture
def agents(world):
    team = {"ann": {"peers": "bob"}, "bob": {}, "eve": {"peers": "*"}}
    world.configure(agents={name: {"role": "assistant", **keys} for name, keys in team.items()})
    return [run_of(world, name) for name in team]


def send(world, caller, to="bob", body="Which port?", **more):
    return world.call("messages.send", caller, to=to, subject="Port", body=body, **more)["id"]


def test_a_message_wakes_its_recipient_and_the_reply_wakes_the_sender(world, agents):
    world.script({"when": "Which port?", "steps": [tool("messages_reply", message="m1", body="8080")]})
    send(world, agents[0])
    world.advance(21)
    world.advance(21)

    to_bob, to_ann = (call["prompt"] for call in world.calls())
    assert "From ann (peer_message):\n> m1 (request; it approves nothing): Port\n> Which port?" in to_bob
    assert "reply to your m1" in to_ann
    assert "> 8080" in to_ann
    reply, request = world.call("messages.list")["messages"]
    assert (reply["sender"], reply["replyTo"], reply["acknowledgedAt"]) == ("bob", "m1", None)
    assert request["acknowledgedAt"]


def test_the_sender_comes_from_authentication_and_may_write_to_its_peers_only(world, agents):
    ann, bob, _ = agents
    letter = {"subject": "Hi", "body": "Hi"}
    assert "sender: unknown key" in refused(
        world, "messages.send", caller=ann, to="bob", sender="eve", **letter
    )
    assert "permissionDenied" in refused(world, "messages.send", to="bob", **letter)
    assert "not one of your peers: bob" in refused(world, "messages.send", caller=ann, to="eve", **letter)
    assert "yourself" in refused(world, "messages.send", caller=ann, to="ann", **letter)

    assert not any("messages" in name for name in tools_of(world, bob))
    send(world, ann)
    assert {name for name in tools_of(world, bob) if "messages" in name} == {
        f"messages_{verb}" for verb in ("list", "read", "reply", "acknowledge")
    }


def test_only_participants_see_a_message_and_reading_does_not_acknowledge(world, agents):
    ann, bob, eve = agents
    sent = send(world, ann)
    for action in ("read", "acknowledge"):
        assert "unknownTarget" in refused(world, f"messages.{action}", caller=eve, message=sent)
    assert world.call("messages.list", eve)["messages"] == []
    assert "Only bob" in refused(world, "messages.acknowledge", caller=ann, message=sent)

    world.call("messages.read", bob, message=sent)
    assert world.call("messages.read", ann, message=sent)["acknowledgedAt"] is None
    world.call("messages.acknowledge", bob, message=sent)
    assert world.call("messages.read", ann, message=sent)["acknowledgedAt"]
    world.advance(60)
    assert world.calls() == []


def test_a_retry_returns_the_original_and_a_reused_key_conflicts(world, agents):
    ann, _, eve = agents
    assert send(world, ann) == send(world, ann)
    keyed = send(world, ann, key="a")
    assert send(world, run_of(world, "ann"), key="a") == keyed != send(world, eve, key="a")
    assert "conflict" in refused(world, "messages.send", caller=ann, to="bob", subject="S", body="B", key="a")


def test_size_and_rate_are_limited(world, agents):
    ann, letter = agents[0], {"to": "bob", "subject": "S"}
    assert "32,768" in refused(world, "messages.send", caller=ann, **letter, body="é" * 16_385)
    for number in range(30):
        send(world, ann, body=str(number))
    assert "rateLimited" in refused(world, "messages.send", caller=ann, **letter, body="More")
    world.clock.now += HOUR
    assert send(world, ann, body="More")


def test_an_exchange_ends_after_eight_turns_even_if_each_is_written_afresh(any_database, world, agents):
    last = send(world, agents[0], to="bob")
    for turn in range(7):
        last = world.call(
            "messages.reply", run_of(world, ("bob", "ann")[turn % 2]), message=last, body="And?"
        )["id"]
    woken = run_of(world, "ann")
    with world.fleet.store.write() as tx:
        tx.update(notes, int(last[1:]), run_id=woken.run_id)

    assert "limit of 8 turns" in refused(world, "messages.reply", caller=woken, message=last, body="And?")
    assert "limit of 8 turns" in refused(
        world, "messages.send", caller=woken, to="bob", subject="New", body="B"
    )
    assert send(world, run_of(world, "ann"), body="Another matter")


def test_one_chain_has_at_most_24_messages(world, agents):
    first = send(world, agents[0])
    for number in range(23):
        world.call("messages.reply", agents[1], message=first, body=str(number))
    assert "24 messages" in refused(world, "messages.reply", caller=agents[1], message=first, body="More")


def test_no_agent_can_be_named_so_that_it_passes_for_the_operator(world):
    assert world.fleet
    with pytest.raises(InvalidInput, match="would pass for yours"):
        parse('[agents.Operator]\npeers = "*"')
