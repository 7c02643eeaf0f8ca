import pytest

from tests.team.support import refused, run_of, tools_of

CRITERIA = {"fast": "Loads in a second", "tested": "Has a test"}


@pytest.fixture
def owner(world):
    world.configure(agents={"ann": {"role": "assistant"}, "bob": {"role": "assistant"}})
    return run_of(world, "ann")


def agree(world, **more):
    return world.call("agreements.create", owner="ann", outcome="A quick site", criteria=CRITERIA, **more)


def submit(world, owner, revision=1):
    evidence = {"fast": "0.8 s"}
    return world.call("agreements.submit", owner, agreement="k1", revision=revision, evidence=evidence)[
        "record"
    ]


def state(world):
    return world.call("agreements.show", agreement="k1")["agreement"]["state"]


def test_an_agreement_goes_from_intent_to_verdict_and_starts_nothing(any_database, world, owner):
    agree(world)
    world.call("agreements.checkpoint", owner, agreement="k1", revision=1, summary="Half way")
    submit(world, owner)
    (signal,) = world.signals()
    assert signal["detail"] == "fast: 0.8 s\ntested: no evidence"

    accept = signal["remedies"][0]
    world.call(accept["action"], **accept["params"], reason="Good")
    world.settle()

    shown = world.call("agreements.show", agreement="k1")
    assert [r["kind"] for r in shown["records"]] == ["resolution", "submission", "checkpoint", "intent"]
    assert state(world) == "accepted"
    assert world.signals() == world.calls() == []


def test_only_the_operator_resolves_and_only_the_owner_reports(world, owner):
    world.configure(agents={"boss": {"role": "manager"}})
    manager, bob = run_of(world, "boss"), run_of(world, "bob")
    agree(world, caller=manager)
    world.call("agreements.create", owner="bob", outcome="Other", criteria=CRITERIA)
    verdict = {"agreement": "k1", "submission": submit(world, owner), "verdict": "accepted", "reason": "Yes"}

    for caller in (owner, manager):
        assert "permissionDenied" in refused(world, "agreements.resolve", caller=caller, **verdict)
    on_ann = {"caller": bob, "agreement": "k1"}
    assert "unknownTarget" in refused(world, "agreements.show", **on_ann)
    assert "unknownTarget" in refused(world, "agreements.checkpoint", **on_ann, revision=1, summary="Mine")
    easier = {"agreement": "k1", "revision": 1, "criteria": {"none": "Anything goes"}}
    assert "permissionDenied" in refused(world, "agreements.revise", caller=owner, **easier)


def test_acceptance_does_not_carry_over_to_a_new_revision(world, owner):
    agree(world)
    world.call(
        "agreements.resolve", agreement="k1", submission=submit(world, owner), verdict="accepted", reason="Ok"
    )
    world.call("agreements.revise", agreement="k1", revision=1, boundaries=["No CDN"])

    shown = world.call("agreements.show", agreement="k1")
    assert (state(world), shown["intent"]["criteria"]) == ("open", CRITERIA)
    assert "revision 2, not 1" in refused(world, "agreements.revise", agreement="k1", revision=1, outcome="X")


def test_a_late_or_replaced_submission_is_kept_but_cannot_be_resolved(world, owner):
    agree(world)
    world.call("agreements.revise", agreement="k1", revision=1, outcome="A quicker site")
    late = submit(world, owner)
    assert state(world) == "open"
    replaced, newest = submit(world, owner, 2), submit(world, owner, 2)

    verdict = {"agreement": "k1", "verdict": "accepted", "reason": "Ok"}
    for submission in (late, replaced):
        assert "conflict" in refused(world, "agreements.resolve", submission=submission, **verdict)
    first = world.call("agreements.resolve", submission=newest, **verdict)
    assert world.call("agreements.resolve", submission=newest, **verdict) == first
    verdict["verdict"] = "rejected"
    assert "alreadyDecided" in refused(world, "agreements.resolve", submission=newest, **verdict)


def test_an_exact_retry_gets_the_first_receipt_and_an_altered_one_conflicts(world, owner):
    assert agree(world, request_id="a") == agree(world, request_id="a")
    altered = {"owner": "ann", "outcome": "Else", "criteria": CRITERIA, "request_id": "a"}
    assert "conflict" in refused(world, "agreements.create", **altered)
    assert len(world.call("agreements.list")["agreements"]) == 1


def test_bad_input_names_its_cause(world, owner):
    agree(world)
    wrong = {"caller": owner, "agreement": "k1", "revision": 1, "evidence": {"pretty": "Yes"}}
    assert "'pretty' is not one of the criteria: fast, tested" in refused(world, "agreements.submit", **wrong)
    assert "outcome" in refused(
        world, "agreements.create", owner="ann", outcome="x" * 2_001, criteria=CRITERIA
    )
    assert "no agent 'eve'" in refused(
        world, "agreements.create", owner="eve", outcome="x", criteria=CRITERIA
    )


def test_only_an_owner_gets_the_tools_and_a_mention(world, owner):
    assert not any("agreements" in name for name in tools_of(world, owner))
    agree(world)
    assert {"agreements_show", "agreements_checkpoint", "agreements_submit"} <= tools_of(world, owner)

    world.call("agents.prompt", agent="ann", text="Hello")
    world.settle()
    assert "k1 (revision 1, open): A quick site" in world.calls()[0]["prompt"]
