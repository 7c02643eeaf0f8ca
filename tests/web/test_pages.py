"""What pages say, without a browser."""

import html
import json
import re

import pytest

from shiftboss.actions import gates
from shiftboss.store.tables.proposals import opinions
from shiftboss.web.page import all_pages
from shiftboss.web.pages import review
from tests.github.fake import job
from tests.github.fixtures import deliver, hub, poll, site  # noqa: F401
from tests.support.repos import commit
from tests.support.world import BLOCK, edit


def text_of(response):
    """The words of the page itself."""
    main = re.search(r"<main.*</main>", response.text, re.DOTALL)
    text = words(main[0] if main else response.text)
    assert response.status_code == 200, text
    return text


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def act(world, web, action, **params):
    return web.post(f"/act/{action}", json=params, headers={"Origin": world.fleet.url}).json()


def test_an_empty_fleet_has_every_page_and_home_leads_to_set_up(world, web):
    world.configure(accounts=None)
    assert web.get("/").headers["location"] == "/setup"
    inner = ("/runs", "/feed/network", "/accounts/hours", "/accounts/pings", "/setup/doctor")
    for path in (*(page.path for page in all_pages() if page.nav), *inner):
        assert text_of(web.get(path, follow_redirects=True)), path


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/review/g9", 404, "There is no gate g9"),
        ("/runs/nonsense", 400, "is not the id of a run"),
        ("/agents/nobody", 404, "There is no agent"),
        ("/backlog/nothing", 404, "There is no project"),
        ("/metrics?days=0", 400, "days"),
        ("/accounts/hours?hours=soon", 400, "is not a day"),
        ("/no/such/page", 404, "There is no such page"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(web, path, status, message):
    response = web.get(path)
    assert response.status_code == status and message in words(response.text)


@pytest.mark.parametrize(("place", "cause"), [("~/nope", "There is no folder ~/nope"), ("~", "repository")])
def test_a_bad_repository_is_refused_where_it_was_typed(web, place, cause):
    page = web.get("/setup", params={"place": place})
    assert cause in re.search('<p class="problem".*', page.text)[0]
    assert f'value="{place}"' in page.text and "2. Agent" not in text_of(page)


def test_the_inbox_has_the_resolvers_order_and_a_form_for_each_remedy(world, web):
    stuck = {"result": {"status": "gave_up", "summary": "No idea", "report": ""}}
    world.script(edit(), stuck, {"result": {"status": "needs_answer", "summary": "Which?", "report": ""}})
    for task in ("One", "Two", "Three"):
        world.do(task)
        world.settle()
    page, signals = web.get("/inbox"), world.signals()
    places = [text_of(page).index(signal["headline"]) for signal in signals]
    assert len(places) == 3 and places == sorted(places)
    forms = [
        (a, json.loads(p)) for a, p in re.findall(r"""data-action="(\S+)" data-params='(.*?)'""", page.text)
    ]
    assert [(remedy["action"], remedy["params"]) for s in signals for remedy in s["remedies"]] == forms


def test_times_are_in_the_fleets_zone(world, web):
    world.configure(timezone="Asia/Kolkata")
    assert "Today 01:30 Signed in" in text_of(web.get("/feed"))


def test_a_usage_that_was_never_read_is_not_shown_as_zero(world, web):
    for path in ("/inbox", "/accounts"):
        assert "unknown" in web.get(path).text and not re.search(r"(?<!\d)0%", words(web.get(path).text))
    (world.agent_home / "usage.json").write_text('{"windows": [{"kind": "five_hour", "usedPercent": 42}]}')
    assert act(world, web, "usage.refresh", force=True)["outcome"] == "completed"
    assert "5h 42%" in words(web.get("/inbox").text)


def test_no_file_of_a_long_diff_is_left_out_in_silence(world, web, monkeypatch):
    monkeypatch.setattr(review, "_LINES_AT_ONCE", 10)
    monkeypatch.setattr(gates, "MAX_DIFF_CHARACTERS", 1_000)
    world.script(
        {"steps": [{"shell": "seq 101 150 > a-long; echo shown > b-short; seq 999 > c-cut; echo x > d-past"}]}
    )
    world.do()
    world.settle()
    page = text_of(web.get("/review/g1"))
    assert "a-long added +50 Show 50 lines" in page and "shown" in page and "137" not in page.split()
    assert "too long to show the rest of this file" in page.partition("c-cut")[2]
    assert "d-past added +1 The diff is too long to show this file" in page
    assert "137" in text_of(web.get("/review/g1/files/0")).split()


def test_a_failing_check_and_a_secret_are_on_the_gate_and_in_its_approval(world, web):
    world.project(check="! grep -s BEGIN notes.txt")
    key = "\n".join(("-----BEGIN RSA " + "PRIVATE KEY-----", "MIIEow" * 12))
    world.script(edit(text=key, repeat=True))
    world.do()
    world.settle()
    page = web.get("/review", follow_redirects=True)
    assert "This looks like a secret" in text_of(page) and "Its check is failing" in text_of(page)
    assert 'name="allowSecrets"' in page.text


def test_a_gate_shows_a_second_opinion_and_a_base_that_has_moved(world, web):
    world.project(check="true")
    world.do()
    world.settle()
    finding = {"severity": "block", "path": "notes.txt", "line": 1, "text": "It is not done."}
    said = {"status": "done", "provider": "codex", "verdict": "block", "summary": "I read it."}
    with world.fleet.store.write() as tx:
        tx.insert(opinions, project="site", commit_id=world.gates()[0]["commit"], findings=[finding], **said)
    commit(world.repo, {"other.txt": "x"})
    world.advance(600)
    page = text_of(web.get("/review/g1"))
    assert "Second opinion Block codex I read it. block notes.txt:1 It is not done." in page
    assert "main has moved on. This still merges cleanly, and the check still passes." in page


def test_a_run_is_shown_raw_and_stopped_and_its_thread_can_be_retried(world, web):
    world.script({"steps": [{"say": "Hello \x1b[31mthere\x1b]0;x\x07"}, BLOCK]})
    world.do()
    world.settle(world.blocked)
    assert "Hello there<U+001B>]0;x<U+0007>" in text_of(web.get("/runs/r1"))
    assert '"type": "assistant"' in text_of(web.get("/runs/r1?raw=1"))
    act(world, web, "runs.stop", run="r1")
    world.settle()
    assert "Stopped" in text_of(web.get("/runs/r1")) and "data-tail" not in web.get("/runs/r1").text
    assert "Retry" in text_of(web.get("/threads/t1"))


def test_the_panel_is_framed_without_scripts_or_an_origin(world, web):
    world.script({"steps": [{"tool": "notebook_write", "input": {"panel": "# State\n<script>1</script>"}}]})
    world.configure(agents={"helper": {"role": "assistant"}})
    world.call("agents.prompt", agent="helper", text="Keep a panel")
    world.settle()
    sandbox, source = re.search(
        r'sandbox="(.*?)" src="(.*?)"', web.get("/agents/helper?tab=panel").text
    ).groups()
    panel = web.get(source)
    assert "<h1>State</h1>" in panel.text and "<script" not in panel.text
    for rules in (sandbox, panel.headers["content-security-policy"].partition(";")[0]):
        assert "allow-scripts" not in rules and "allow-same-origin" not in rules
    assert panel.headers["content-security-policy"].startswith("sandbox")


def test_projects_and_backlog_show_ci_issues_and_pull_requests(world, web, site):  # noqa: F811
    site.jobs = lambda commit: [job(conclusion="failure" if commit == site.tip() else "success")]
    site.open_issue("It is slow")
    deliver(world)
    poll(world, 2)
    assert "Reading…" in text_of(web.get("/projects"))
    world.settle()
    page = text_of(web.get("/projects"))
    for shown in ("CI failing on main", "Open issues 1 #1 It is slow", "Open pull requests 1 #2", "Disown"):
        assert shown in page
    assert "Add a note #2 CI passing" in text_of(web.get("/backlog/site"))
    act(world, web, "pulls.disown", project="site", number=2)
    assert "Reclaim" in text_of(web.get("/projects"))


def test_a_gate_for_a_pull_request_offers_its_text_and_the_merge(world, web, site):  # noqa: F811
    world.do()
    world.settle()
    page = web.get("/review/g1").text
    assert all(f'name="{field}"' in page for field in ("title", "text", "merge"))


def test_the_stream_tells_of_a_commit_and_of_an_edit_to_the_configuration(world, web):
    with web.stream("GET", "/events") as stream:
        versions = (json.loads(line[5:])["state"] for line in stream.iter_lines() if line)
        seen = [next(versions)]
        for change in (lambda: world.call("fleet.pause"), lambda: world.configure(max_runs=3)):
            change()
            seen.append(next(versions))
    assert len(set(seen)) == 3
