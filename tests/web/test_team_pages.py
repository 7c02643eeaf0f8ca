"""The pages for the team, workflows and advice."""

from shiftboss.model.clock import HOUR
from tests.team.support import past_run, run_of, tool
from tests.team.test_manager import PLAN
from tests.team.test_workflows import CHECKS, FIND, WRITE, define

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_operator_agrees_edits_launches_and_applies_in_a_browser(world, operator):
    world.project()
    world.configure(agents={"ann": {"cron": "0 * * * *", "prompt": "Look"}}, documents={"lab": {}})
    for hours in range(1, 21):
        past_run(world, "ann", at=world.clock.now - hours * HOUR)
    page = operator.enter(world.call("browsers.link", page="/team/agreements"))

    operator.press("New agreement")
    page.get_by_label("Outcome").fill("A quick site")
    page.get_by_label("Criteria").fill("fast: Under a second\nHas a test")
    operator.press("Record")
    operator.sees("k1, revision 1")
    criteria = world.call("agreements.show", agreement="k1")["intent"]["criteria"]
    assert criteria == {"fast": "Under a second", "no. 2": "Has a test"}

    first = world.call("documents.write", root="lab", path="plan.md", text="\n# Plan\n")
    operator.go("/team/document?root=lab&path=plan.md")
    operator.press("Edit…")
    assert page.get_by_label("Markdown").input_value() == "\n# Plan\n"
    page.get_by_label("Markdown").fill("Mine")
    world.call("documents.write", root="lab", path="plan.md", text="Theirs", revision=first["revision"])
    operator.sees("Theirs")
    operator.press("Save")
    operator.sees("has changed since")

    operator.go("/workflows")
    operator.press("Launch deep-report")
    page.get_by_label("What should the report answer?").fill("Why?")
    operator.press("Get the estimate", page.locator("dialog[open]"))
    operator.sees("Up to 25 runs")

    operator.go("/advice")
    operator.press("Look now")
    operator.press("Apply")
    operator.is_told("Applied")
    assert world.fleet.config.agents["ann"].cron == "0 9 * * *"


def test_every_page_shows_agents_words_as_text_and_fits_a_phone(world, operator):
    world.project()
    agents = {"boss": {"role": "worker", "project": "site", "delegate": True, "peers": "*"}}
    world.configure(agents=agents | {"manager": {"role": "manager"}}, documents={"lab": {}})
    world.script({"when": "# Ticket", "steps": [tool("subagents_start", task=MARKUP)]}, FIND, WRITE, *CHECKS)
    define(world)
    world.call(
        "gates.approve",
        gate=world.call("workflows.launch", name="survey", project="site", input=MARKUP)["gate"],
    )
    world.do()
    world.settle()
    boss, manager = run_of(world, "boss"), run_of(world, "manager")
    world.call("messages.send", boss, to="manager", subject=MARKUP, body=MARKUP)
    world.call("documents.write", root="lab", path="<img src=x onerror=alert(1)>.md", text=MARKUP)
    world.call("agreements.create", owner="boss", outcome=MARKUP, criteria={"fast": MARKUP})
    blockers = [{"text": MARKUP, "resolver": "operator"}]
    world.call("agreements.checkpoint", boss, agreement="k1", revision=1, summary=MARKUP, blockers=blockers)
    world.call("agreements.submit", boss, agreement="k1", revision=1, evidence={"fast": MARKUP})
    plan = world.call("team.plan", manager, **PLAN | {"goal": MARKUP})["gate"]
    roster = world.call("roster.propose", manager, changes={"agents.boss.prompt": MARKUP}, reason="Why not")[
        "gate"
    ]

    page = operator.enter(world.call("browsers.link"))
    tabs = ("", "/subagents", "/messages", "/agreements", "/agreements/k1", "/documents")
    others = (
        f"/team/document?root=lab&path={MARKUP}.md",
        "/workflows",
        "/workflows/w1",
        f"/review/{plan}",
        f"/review/{roster}",
    )
    for number, path in enumerate((*(f"/team{tab}" for tab in tabs), *others)):
        operator.go(path)
        operator.sees(MARKUP)
        assert not page.locator("main img").count(), path
        assert not operator.audit(f"team-odd-{number}"), path
