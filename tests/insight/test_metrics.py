import pytest

from shiftboss.model.clock import DAY, HOUR
from tests.support.repos import git
from tests.support.world import BLOCK, edit


def work(world, text):
    world.do(text)
    world.settle()


@pytest.mark.usefixtures("any_database")
def test_spend_falls_on_local_days_and_a_merged_ticket_costs_all_its_runs(world):
    world.configure(timezone="Europe/Berlin")
    world.script(edit(cost=1), edit(cost=2), edit("other.txt"))
    work(world, "Merged after a revision")
    world.clock.now += 3.5 * HOUR
    world.call("gates.revise", gate="g1", text="More")
    world.settle()
    branch = world.call("gates.approve", gate="g2")["branch"]
    work(world, "Rejected")
    world.call("gates.reject", gate="g3", reason="No")
    assert world.call("fleet.metrics")["mergedCount"] == 0
    git(world.repo, "merge", "--quiet", branch)
    world.advance(HOUR)

    metrics = world.call("fleet.metrics", days=3)
    assert [(day["day"], day["runs"], day["costUsd"]) for day in metrics["days"]] == [
        ("2038-01-03", 0, 0),
        ("2038-01-04", 1, 1),
        ("2038-01-05", 2, 2),
    ]
    assert (metrics["total"]["runsWithoutCost"], metrics["total"]["tokens"]) == (1, 2_200)
    verdicts = {"approved": 1, "revised": 1, "rejected": 1, "inAdvance": 0, "rate": pytest.approx(1 / 3)}
    assert metrics["byAgent"] == [verdicts | {"name": "site-worker"}]
    assert [each["name"] for each in (*metrics["byClass"], *metrics["byRisk"])] == ["implement", "low"]
    assert world.call("fleet.metrics", days=1)["medianCostPerMerged"] == 3
    world.clock.now += 3 * DAY
    assert world.call("fleet.metrics", days=2)["mergedCount"] == 0


def test_a_cost_that_no_run_gave_is_unknown_and_a_policys_approval_is_not_the_operators(world):
    world.project(auto_approve=["implement"], check="true")
    work(world, "By policy")
    metrics = world.call("fleet.metrics", days=1)
    assert (metrics["total"]["costUsd"], metrics["days"][0]["costUsd"]) == (None, None)
    assert (metrics["verdicts"]["inAdvance"], metrics["verdicts"]["rate"]) == (1, None)


def test_a_run_that_ends_after_midnight_still_counts_for_the_day_on_which_it_began(world):
    world.script({"steps": [BLOCK, *edit()["steps"]], "cost": 2})
    world.do()
    world.settle(world.blocked)
    world.clock.now += 5 * HOUR
    assert world.call("fleet.metrics", days=2)["total"]["runs"] == 0
    world.release()
    world.settle()
    assert [day["costUsd"] for day in world.call("fleet.metrics", days=2)["days"]] == [2, 0]
