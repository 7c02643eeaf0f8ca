"""Every page of a busy fleet, with awkward content. SHIFTBOSS_SCREENSHOTS=FOLDER also saves pictures."""

import os
from pathlib import Path
from urllib.parse import quote

import pytest

from shiftboss.actions.registry import all_actions
from shiftboss.cli.demo_fleet import DemoFleet
from shiftboss.web.page import all_pages
from tests.web.browsing import DESK, PHONE

SCREENSHOTS = os.environ.get("SHIFTBOSS_SCREENSHOTS")
ONLY = os.environ.get("SHIFTBOSS_SCREENSHOTS_OF", "").split()
# Themes differ only in colours. With screenshots, every rule runs in every combination.
AUDITS = (
    [(size, theme, None) for size in (DESK, PHONE) for theme in ("light", "dark")]
    if SCREENSHOTS
    else [(DESK, "light", None), (DESK, "dark", ["color-contrast"])]
)
MADE_OF_SHARED_PARTS = {
    *(
        "inbox",
        "console",
        "thread",
        "ticket",
        "pings",
        "network",
        "review-big",
        "run-raw",
        "conversation-odd",
    ),
    *("agent-attention", "agent-activity", "agent-runs"),
}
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
    for (const field of form.querySelectorAll("[required]")) field.value ||= field.type == "number" ? 1 : "x";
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
        lambda: len(world.gates()) == 4 and any("sleep 600" in s["detail"] for s in world.signals("working"))
    )
    gates = {gate["title"]: gate for gate in world.gates()}
    odd, big = next(g for title, g in gates.items() if "img" in title), gates["Generate the values"]
    usual, [live] = gates["Retry failed webhooks with backoff"], world.signals("working")
    ticket = world.call("tickets.list", project="storefront")["tickets"][0]["file"]
    tabs = ("attention", "activity", "notebook", "panel", "runs", "configuration")
    return {
        **{page.nav.label.lower(): page.path for page in all_pages() if page.nav},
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
        "hours": "/accounts/hours",
        "pings": "/accounts/pings",
        "network": "/feed/network",
        "setup": "/setup",
        "setup-agent": "/setup?place=handbook&role=steward",
    }


@pytest.mark.timeout(900)
def test_every_page_is_light_accessible_in_both_themes_and_fits_a_phone(world, operator):
    paths, problems, requests = busy_fleet(world), [], []
    page = operator.enter(world.call("browsers.link"))
    page.on("request", lambda request: requests.append(request.url))
    for name, path in paths.items():
        if ONLY and name not in ONLY:
            continue
        requests.clear()
        page.set_viewport_size(DESK)
        operator.go(path)
        page.wait_for_selector(".htmx-request", state="detached")
        assert len(set(requests)) <= 10, requests
        assert all(url.startswith(operator.origin) for url in requests), requests
        if name == "review-big":
            assert page.locator(".line").count() == 5_000
        for size, label in ((DESK, "desk"), (PHONE, "phone")):
            page.set_viewport_size(size)
            if operator.overflow() > 0:
                problems.append(f"{name} scrolls sideways on a {label}")
            for theme in ("light", "dark") if SCREENSHOTS else ():
                page.emulate_media(color_scheme=theme)
                picture = Path(SCREENSHOTS, f"{name}-{label}-{theme}.png")
                page.screenshot(path=picture, full_page=name == "review-odd")
        # axe takes minutes over 5,000 lines, which are all alike.
        page.evaluate("document.querySelectorAll('.line:nth-child(n+40)').forEach((line) => line.remove())")
        # What surrounds `main` is the same on every page.
        within = "html" if SCREENSHOTS or name == "home" else "main"
        for size, theme, rules in AUDITS if SCREENSHOTS or name not in MADE_OF_SHARED_PARTS else ():
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=theme)
            problems += [f"{name}, {theme}: {found}" for found in operator.violations(rules, within)]
        assert page.evaluate("window.pwned") is None
        for action, params in page.evaluate(WHAT_FORMS_SEND):
            all_actions()[action].params.model_validate(params)
    assert not problems, "\n".join(problems)
    scripts = page.eval_on_selector_all("script", "(all) => all.map((script) => script.src)")
    assert sum(len(page.request.get(url).body()) for url in scripts) <= 150_000
