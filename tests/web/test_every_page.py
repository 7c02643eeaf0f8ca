"""Every page of a busy fleet, with awkward content. SHIFTBOSS_SCREENSHOTS=FOLDER also saves pictures."""

import os
from urllib.parse import quote, urlsplit

import pytest
from starlette.routing import compile_path

from shiftboss.actions.registry import all_actions
from shiftboss.cli.demo_fleet import DemoFleet
from shiftboss.model.clock import HOUR
from shiftboss.web.page import all_pages
from tests.github.fake import job
from tests.github.fixtures import deliver, hub, poll, site  # noqa: F401
from tests.team.support import past_run

ONLY = os.environ.get("SHIFTBOSS_SCREENSHOTS_OF", "").split()
PARTS_OF_PAGES = {
    "/review/{gate}/files/{number:int}",
    "/runs/{run}/steps",
    "/agents/{name}/panel",
    "/setup/doctor",
}
WITH_COLOURS_OF_THEIR_OWN = {"home", "review", "review-odd", "run-odd", "conversation", "hours", "metrics"}
TOKEN = "Zm9vYmFy" * 30
TABLE = "\n".join("|" + "|".join([cell] * 24) + "|" for cell in ("heading", "-", "some-value"))
MARKUP = '<img src=x onerror="window.pwned=1"><script>window.pwned=1</script>'
AWKWARD = f"{TOKEN}\n\n{TABLE}\n\n{MARKUP} ![](https://example.invalid/x.png)"
ODD_FILES = (
    f"echo 'token = \"{TOKEN}\"' > long.py; printf 'ok = \"a\\342\\200\\256b\"\\r\\n' > bidi.py; "
    "printf '\\0\\1' > logo.png; chmod +x check.sh; ln -s ../elsewhere link; git mv on-call.md pager.md"
)
BIG_FILE = "seq 5000 | sed 's/.*/value_& = compute(&, \"text\")  # a remark/' > big.py"
WHAT_FORMS_SEND = """[...document.querySelectorAll("form[data-action]")].map((form) => {
    for (const field of form.querySelectorAll("[required]"))
        field.value ||= { path: "x.md" }[field.name] ?? (field.type == "number" ? 1 : "x");
    return [form.dataset.action, paramsOf(form)];
})"""


def busy_fleet(world):
    """The demo's fleet, and the pages that it has."""
    world.configure(accounts=None, schedule={"pings": False, "hours": "mon-fri 9-12,13-18"})
    demo = DemoFleet(world.root, world.home)
    awkward = {"project": "handbook", "cost": 1, "steps": [{"say": AWKWARD}, {"shell": ODD_FILES}]}
    result = {"summary": f"{MARKUP} {TOKEN}", "report": AWKWARD}
    demo.plan["tasks"][:0] = [
        awkward | {"text": f"{MARKUP[:20]} {TOKEN[:80]}", "result": result},
        awkward | {"text": "Generate the values", "steps": [{"shell": BIG_FILE}], "result": result},
    ]
    demo.plan["tasks"][-1]["steps"][-1] = {"shell": "sleep 600"}
    demo.build(world.clock.now)
    demo.set_to_work(world.call)
    world.settle(
        lambda: (
            len(world.gates()) == 5
            and ["sleep 600" in signal["detail"] for signal in world.signals("working")] == [True]
        )
    )
    gates = {gate["title"]: gate for gate in world.gates()}
    odd, big = next(g for title, g in gates.items() if "img" in title), gates["Generate the values"]
    usual, [live] = gates["Retry failed webhooks with backoff"], world.signals("working")
    ticket = world.call("tickets.list", project="storefront")["tickets"][0]["file"]
    workflow = world.call("workflows.launch", name="deep-report", project="handbook", input=TOKEN)["workflow"]
    tabs = ("attention", "activity", "notebook", "panel", "runs", "configuration")
    return {
        **{page.nav.label.lower(): page.path for page in all_pages() if page.nav},
        "review-plan": f"/review/{next(gate['id'] for gate in gates.values() if gate['agent'] == 'manager')}",
        "review": f"/review/{usual['id']}",
        "review-odd": f"/review/{odd['id']}",
        "review-big": f"/review/{big['id']}",
        "run-live": f"/runs/{live['subject']}",
        "run-odd": f"/runs/{odd['run']}",
        "run-raw": f"/runs/{odd['run']}?raw=1",
        "runs": "/runs",
        "thread": f"/threads/{usual['thread']}",
        "conversation": "/agents/steward",
        "conversation-odd": "/agents/handbook-worker",
        "workstream": "/agents/storefront-worker?tab=work",
        **{f"agent-{tab}": f"/agents/steward?tab={tab}" for tab in tabs},
        "ticket": f"/backlog/storefront/ticket?file={quote(ticket)}",
        "backlog": "/backlog/storefront",
        **{f"team-{tab}": f"/team/{tab}" for tab in ("agreements", "documents", "messages", "subagents")},
        "team-agreement": "/team/agreements/k1",
        "team-document": "/team/document?root=decisions&path=gift-cards.md",
        "workflow": f"/workflows/{workflow}",
        "hours": "/accounts/hours",
        "pings": "/accounts/pings",
        "network": "/feed/network",
        "setup": "/setup",
        "setup-agent": "/setup?place=handbook&role=steward",
    }


@pytest.mark.timeout(900)
def test_every_page_is_light_accessible_in_both_themes_and_fits_a_phone(world, operator):
    paths, problems, requests = busy_fleet(world), [], []
    for route in {page.path for page in all_pages() if not page.nav} - PARTS_OF_PAGES:
        pattern = compile_path(route)[0]
        assert any(pattern.match(urlsplit(path).path) for path in paths.values()), f"{route} is not visited"
    page = operator.enter(world.call("browsers.link"))
    page.on("request", lambda request: requests.append(request.url))
    for name, path in paths.items():
        if ONLY and name not in ONLY:
            continue
        requests.clear()
        operator.go(path)
        page.wait_for_selector(".htmx-request", state="detached")
        assert len(set(requests)) <= 10, requests
        assert all(url.startswith(operator.origin) for url in requests), requests
        if name == "review-big":
            assert page.locator(".line").count() == 5_000
        # What surrounds `main` is the same on every page.
        problems += operator.audit(
            name, "html" if name == "home" else "main", name in WITH_COLOURS_OF_THEIR_OWN
        )
        assert page.evaluate("window.pwned") is None
        for action, params in page.evaluate(WHAT_FORMS_SEND):
            all_actions()[action].params.model_validate(params)
    assert not problems, "\n".join(problems)
    scripts = page.eval_on_selector_all("script", "(all) => all.map((script) => script.src)")
    assert sum(len(page.request.get(url).body()) for url in scripts) <= 150_000


def test_so_are_the_states_that_the_demo_lacks(world, postgres, operator, site):  # noqa: F811
    world.configure(database=postgres.new_database(), agents={"ann": {"cron": "0 * * * *", "prompt": "Look"}})
    site.jobs = lambda commit: [job(conclusion="failure" if commit == site.tip() else "success")]
    site.open_issue(TOKEN)
    deliver(world)
    poll(world, 2)
    for hours in range(1, 21):
        past_run(world, "ann", at=world.clock.now - hours * HOUR)
    world.call("suggestions.refresh")
    world.call("pings.send", account="scripted")
    world.configure(cluster={"url": "http://127.0.0.1:1"})
    world.call("machines.add", name="far", labels=["gpu"])
    world.home.config.write_text(world.home.config.read_text() + "\nbroken =")
    page, problems = operator.enter(world.call("browsers.link", page="/projects")), []
    world.settle()
    for name, path, shown in (
        ("github", "/projects", "CI failing"),
        ("github-backlog", "/backlog/site", "CI passing"),
        ("network-used", "/feed/network", "GET"),
        ("pings-sent", "/accounts/pings", "by hand"),
        ("advice-given", "/advice", "Run ann once a day"),
        ("machines-silent", "/machines", "See that shiftboss worker runs on far"),
        ("troubles", "/", "fleet.toml"),
        ("missing", "/review/g99", "There is no gate g99. shiftboss gates lists"),
    ):
        page.goto(operator.origin + path)
        operator.sees(shown)
        problems += operator.audit(name)
    world.call("browsers.revoke")
    operator.sees("Sign in from your terminal")
    problems += operator.audit("locked")
    assert not problems, "\n".join(problems)
