"""Whole flows in Chromium."""

import re

import pytest
import segno
from playwright.sync_api import expect

from tests.github.fixtures import hub, site  # noqa: F401
from tests.support.repos import git
from tests.support.world import BLOCK, edit, eventually
from tests.web.browsing import PHONE

ASKS = {"tool": "asks_ask", "input": {"question": "Tabs or spaces?", "replies": ["Tabs", "Spaces"]}}


def test_from_first_run_to_a_delivered_branch_on_a_real_daemon(world, operator):
    long = {"shell": "seq 30000"}
    first = [
        {"say": "Reading the **code**"},
        long,
        BLOCK,
        {"say": "Writing it"},
        *edit(text="first")["steps"],
    ]
    world.script({"steps": first}, {"steps": [*edit(text="second")["steps"], ASKS]})
    page = operator.enter(world.json("open"))

    operator.sees("Welcome to Shiftboss")
    expect(page.locator("#doctor")).to_contain_text("Sandbox")
    page.get_by_role("link", name="códe").click()
    page.get_by_role("link", name="site").click()
    page.get_by_role("textbox", name="Model").fill("some-model")
    for shown in ("some-model", "work-queue", "$100.00"):
        expect(page.locator("#confirming")).to_contain_text(shown)
    assert "projects" not in world.home.config.read_text()
    operator.press("Add site-worker")
    operator.sees("Nothing needs you")

    for key in ("Control+k", "Escape", "n"):
        page.keyboard.press(key)
    page.keyboard.type("Add a note")
    page.keyboard.press("Control+Enter")
    page.locator("#stream-site-worker a[href^='/runs/']").click()
    expect(page.locator("#transcript strong")).to_have_text("code")
    page.locator(".call summary", has_text="blocked").click()
    world.release()
    operator.sees("Writing it")
    expect(page.locator(".call[open] .result")).to_be_visible()
    expect(page.locator(".said")).to_have_count(2)

    page.get_by_role("link", name="Review g1").click()
    page.locator(".lines").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("c")
    page.keyboard.type("Say more here")
    page.reload()
    expect(page.get_by_label("Comment on line 1")).to_have_value("Say more here")
    page.keyboard.press("a")
    expect(page.locator("#approve .unsent")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    page.keyboard.type("Nearly")
    page.keyboard.press("Control+Enter")
    page.locator("main").get_by_role("link", name="Review", exact=True).click()
    assert "Nearly\n\nnotes.txt:1: Say more here" in world.calls()[1]["prompt"]
    expect(page.locator(".line.added")).to_have_count(2)
    page.get_by_role("link", name="Since g1").click()
    expect(page.locator(".line.added code")).to_have_text(["second"])
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    operator.is_told("Approved g2")
    assert git(world.repo, "show", "shiftboss/add-a-note:notes.txt") == "first\nsecond"

    page.keyboard.press("g")
    page.keyboard.press("h")
    operator.press("Spaces")
    operator.sees("Nothing needs you")
    eventually(lambda: any("The answer: Spaces" in call["prompt"] for call in world.calls()))

    page.keyboard.press("Control+k")
    page.keyboard.type("accou")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Working hours").click()
    paint(page, (5, 10), (6, 13.5))
    paint(page, (0, 12), (4, 12.5))
    expect(page.locator("#day-0 .working")).to_have_count(2)
    assert "schedule" not in world.home.config.read_text()
    operator.press("Save hours")
    operator.is_told("mon-fri 9-12,13-18; sat-sun 10-14")
    assert 'hours = "mon-fri 9-12,13-18; sat-sun 10-14"' in world.home.config.read_text()


def paint(page, start, end):
    """From one (weekday, hour) to another."""
    for (weekday, hour), press in ((start, page.mouse.down), (end, page.mouse.up)):
        box = page.locator(f"#day-{weekday}").bounding_box()
        page.mouse.move(box["x"] + 5, box["y"] + box["height"] * (hour + 0.25) / 24)
        press()


@pytest.fixture
def talked(world):
    """An agent with 70 notes behind it."""
    world.configure(agents={"helper": {"role": "assistant", "on_note": "ignore"}})
    for number in range(70):
        world.clock.now += 1
        world.call("inbox.send", agent="helper", text=f"Note {number}.")


def test_an_update_moves_neither_focus_nor_scroll_nor_a_draft(world, operator, talked):
    page = operator.enter(world.call("browsers.link", page="/agents/helper"))
    box, being_read = page.get_by_label("Message to helper"), page.get_by_text("Note 50.")
    box.fill("Half a thought")
    box.press("ArrowLeft")
    being_read.evaluate("(element) => element.scrollIntoView({block: 'center'})")
    top = being_read.bounding_box()["y"]
    for number in (70, 71):
        world.clock.now += 1
        world.call("inbox.send", agent="helper", text=f"Note {number}.")
    operator.sees("Note 71.")
    assert being_read.bounding_box()["y"] == pytest.approx(top, abs=1)
    page.keyboard.type("!")
    expect(box).to_have_value("Half a though!t")

    first = page.get_by_text("Note 40.")
    page.evaluate("scrollTo(0, 0)")
    top = first.bounding_box()["y"]
    page.get_by_role("link", name="Show older").click()
    operator.sees("Note 10.")
    eventually(lambda: first.bounding_box()["y"] == pytest.approx(top, abs=1), timeout=10)
    page.goto(page.url)
    expect(box).to_have_value("Half a though!t")


def test_a_lost_connection_shows_keeps_the_text_and_recovers(world, operator, talked):
    page = operator.enter(world.call("browsers.link", page="/agents/helper"))
    world.restart()
    expect(page.locator("#offline")).to_be_visible()
    page.get_by_label("Message to helper").fill("Are you there?")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".problem")).to_contain_text("did not answer")
    world.call("inbox.send", agent="helper", text="Meanwhile")
    operator.sees("Meanwhile")
    expect(page.locator("#offline")).to_be_hidden()
    page.keyboard.press("Control+Enter")
    expect(page.locator("#talk")).to_contain_text("Are you there?")
    expect(page.get_by_label("Message to helper")).to_have_value("")
    world.call("browsers.revoke")
    operator.sees("Sign in from your terminal")


def test_on_a_phone_gates_are_paged_and_rejected_and_a_late_decision_loses_nothing(world, operator):
    for text in ("One", "Two", "Three"):
        world.do(text)
        world.settle()
    operator.page.set_viewport_size(PHONE)
    page = operator.enter(world.call("browsers.link", page="/review"))
    for key, title in (("k", "Three"), ("j", "One")):
        page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text(title)
        page.wait_for_load_state()
    for title, kind in (("Two", "A lesson"), ("Three", "One-off")):
        page.locator("#decision").get_by_role("button", name="Reject").click()
        page.get_by_label("Why?").fill(f"Because of {kind}")
        page.get_by_label(kind).check()
        assert not operator.violations()
        operator.press("Reject", page.locator("#reject"))
        expect(page.locator("h1")).to_have_text(title)
    lessons = world.call("notebook.read", agent="site-worker")["lessons"]
    assert [lesson["reason"] for lesson in lessons] == ["Because of A lesson"]

    page.locator("#decision").get_by_role("button", name="Revise").click()
    page.keyboard.type("A long note")
    world.call("gates.approve", gate="g3")
    expect(page.locator(".heading")).to_contain_text("Performed")
    operator.press("Send back")
    expect(page.locator("#revise .problem")).to_contain_text("already approved")
    expect(page.get_by_label("What should change?")).to_have_value("A long note")


def test_from_home_an_approval_is_confirmed_first_and_a_rejection_may_be_one_off(world, operator):
    for text in ("One", "Two"):
        world.do(text)
        world.settle()
    page = operator.enter(world.call("browsers.link"))
    operator.press("Approve", page.locator(".signal", has_text="Review: One"))
    expect(page.locator("#question")).to_contain_text("Approve g1 without opening it?")
    page.keyboard.press("Escape")
    operator.press("Reject", page.locator(".signal", has_text="Review: Two"))
    page.keyboard.type("Not this time")
    page.get_by_role("radio", name="One-off").check()
    operator.press("Reject", page.locator("dialog[open]"))
    operator.sees("1 thing needs you")
    assert [gate["id"] for gate in world.gates()] == ["g1"]
    assert not world.call("notebook.read", agent="site-worker")["lessons"]
    operator.press("Approve")
    page.keyboard.press("Enter")
    operator.sees("Nothing needs you")


def test_arrow_keys_walk_through_a_filter(world, operator):
    world.configure(agents={name: {"role": "assistant", "on_note": "ignore"} for name in ("ann", "bob")})
    world.call("fleet.pause", name="bob")
    page = operator.enter(world.call("browsers.link", page="/feed"))
    page.get_by_label("Agent", exact=True).focus()
    page.keyboard.press("ArrowDown")
    operator.sees("Nothing here")
    page.keyboard.press("ArrowDown")
    expect(page).to_have_url(re.compile("agent=bob"))
    expect(page.get_by_label("Agent", exact=True)).to_be_focused()


def test_a_new_task_goes_to_the_project_on_show_or_else_where_the_last_one_went(world, operator):
    world.project()
    git(world.root, "clone", str(world.repo), "other")
    world.configure(projects={"other": {"path": str(world.root / "other")}})
    world.call("fleet.pause")
    page = operator.enter(world.call("browsers.link", page="/agents/other-worker"))
    for path, text in (
        ("/agents/other-worker", "One"),
        ("/inbox", "Two"),
        (None, "Three"),
        ("/backlog/site", "Four"),
    ):
        if path:
            operator.go(path)
        page.keyboard.press("n")
        page.keyboard.type(text)
        page.keyboard.press("Control+Enter")
        operator.is_told(f": {text}")
    for project, titles in (("other", ["One", "Two", "Three"]), ("site", ["Four"])):
        assert [entry["title"] for entry in world.call("queue.list", project=project)["entries"]] == titles


def test_tickets_are_added_reordered_edited_and_hurried(world, operator):
    world.project()
    world.call("fleet.pause")
    page = operator.enter(world.call("browsers.link", page="/backlog"))
    for title in ("First", "Second"):
        operator.press("Add ticket")
        page.keyboard.type(title)
        operator.press("Add")
        operator.is_told(f"Added: {title}")
    operator.sees("The fleet is paused")
    operator.press("Move up", page.locator(".ticket", has_text="Second"))
    expect(page.locator(".ticket .title")).to_have_text(["Second", "First"])
    operator.press("Run now", page.locator(".ticket", has_text="First"))
    operator.is_told("It goes first")
    page.get_by_role("link", name="First").click()
    expect(page.locator("main .notice")).to_contain_text("The fleet is paused")
    operator.press("Edit")
    field = page.locator("#edit-ticket textarea")
    field.fill(field.input_value() + "\nWith a joiner: a\u200bb")
    operator.press("Save")
    operator.sees("With a joiner: a<U+200B>b")
    operator.press("Edit")
    expect(field).to_have_value(re.compile("a\u200bb"))
    world.call("fleet.resume")
    world.settle()
    assert [run["title"] for run in world.runs()] == ["First", "Second"]


def test_a_comment_is_edited_and_a_batch_thinned_before_they_are_approved(world, operator, site):  # noqa: F811
    issue, batch = site.open_issue("Bug"), [{"title": title, "body": "Body"} for title in ("One", "Two")]
    writes = [
        {"write": "comment", "target": issue, "text": "Thanks <!-- and something hidden -->"},
        {"write": "issues", "issues": batch},
        {"write": "comment", "target": "other/repository#1", "text": "Elsewhere"},
    ]
    world.script({"steps": [*({"tool": "github_propose", "input": write} for write in writes), BLOCK]})
    world.do()
    world.settle(world.blocked)
    page = operator.enter(world.call("browsers.link", page="/review"))
    operator.sees("something hidden")
    page.keyboard.press("a")
    page.get_by_text("Edit the text first").click()
    page.get_by_role("textbox", name="Text").fill("Thank you")
    operator.press("Approve", page.locator("#approve"))
    operator.is_told("Approved g1")
    page.keyboard.press("a")
    page.get_by_label("Leave out: One").check()
    operator.press("Approve", page.locator("#approve"))
    operator.is_told("Approved g2")
    assert [comment["body"] for comment in site.comments[issue]] == ["Thank you"]
    assert [item["title"] for item in site.items.values()] == ["Bug", "Two"]
    assert world.call("fleet.metrics")["refusedCount"] == 1
    operator.go("/projects")
    operator.sees("Open issues")


def test_settings_reach_fleet_toml_and_a_bad_one_is_named_in_its_form(world, operator):
    world.configure(agents={"helper": {"role": "assistant"}})
    page = operator.enter(world.call("browsers.link", page="/agents/helper?tab=configuration"))
    operator.press("Change…")
    page.get_by_label("Dollars a day").fill("7.5")
    page.get_by_label("Runs a day").fill("3")
    page.get_by_label("Time for one run").fill("soon")
    operator.press("Save")
    expect(page.locator(".problem")).to_contain_text("is not a duration")
    page.get_by_label("Time for one run").fill("45m")
    operator.press("Save")
    operator.sees("$7.50, 2M tokens, 3 runs a day")

    operator.go("/accounts")
    operator.press("Settings of scripted")
    page.get_by_label("Pace unattended work").uncheck()
    operator.press("Save")
    operator.sees("Pacing is off")
    operator.go("/accounts/hours")
    page.get_by_label("Percent of each window").fill("25")
    operator.press("Save settings")
    operator.is_told("Saved")
    config = world.fleet.config
    assert (config.agents["helper"].timeout, config.schedule.reserve, config.schedule.pings) == (
        2700,
        25,
        False,
    )


def test_the_theme_follows_the_system_until_it_is_switched(world, operator):
    page = operator.enter(world.call("browsers.link", page="/inbox"))

    def is_dark():
        return (
            int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 99
        )

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    operator.press("Switch theme")
    page.reload()
    assert not is_dark()


def test_a_phone_is_paired_with_a_code_on_the_settings_page(world, operator):
    world.configure(public_url="https://laptop.example.ts.net")
    page = operator.enter(world.call("browsers.link", page="/settings"))
    operator.press("Pair a phone")
    link = page.locator("#pairing-code code")
    expect(link).to_contain_text("https://laptop.example.ts.net/enter?code=")
    drawn = page.locator("canvas").evaluate(
        "(c) => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data].filter((_, n) => n % 4 == 0)"
    )
    code = segno.make(link.inner_text()).matrix_iter()
    assert drawn == [0 if dark else 255 for row in code for dark in row]
