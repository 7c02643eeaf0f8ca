"""A person at a real browser."""

import os
from itertools import product
from pathlib import Path

from playwright.sync_api import expect

DESK = {"width": 1360, "height": 860}
PHONE = {"width": 390, "height": 844}
_THEMES = ("light", "dark")
_AXE = Path(__file__).with_name("vendor") / "axe.min.js"
SCREENSHOTS = os.environ.get("SHIFTBOSS_SCREENSHOTS")
# axe takes minutes over thousands of rows, which are all alike.
_THIN_OUT = """for (const row of $$(".line:nth-child(n+30), main :is(.events > li, tr):nth-child(n+12)")) row.remove()"""

expect.set_options(timeout=60_000)


class Operator:
    def __init__(self, chromium, **options):
        self.context = chromium.new_context(
            viewport=DESK, timezone_id="Pacific/Honolulu", reduced_motion="reduce", **options
        )
        self.context.set_default_timeout(60_000)
        self.page = self.context.new_page()
        # Script errors, and whatever the content security policy had to block.
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", lambda m: "Content Security Policy" in m.text and self.faults.append(m.text))

    def enter(self, link):
        self.origin = link["url"].partition("/enter")[0]
        self.page.goto(link["url"])
        return self.page

    def go(self, path):
        response = self.page.goto(self.origin + path)
        assert response.status == 200, f"{path}: {self.page.inner_text('main')}"

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def sees(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def is_told(self, text):
        expect(self.page.locator("#toasts")).to_contain_text(text)

    def violations(self, only=None, within="html"):
        """What axe finds serious or critical."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(_AXE.read_text())
        options = {"resultTypes": ["violations"], "iframes": False} | ({"runOnly": only} if only else {})
        found = self.page.evaluate("async (given) => (await axe.run(...given)).violations", [within, options])
        return [
            f"{each['id']}: {each['nodes'][0]['html'][:200]} {[c['message'] for c in each['nodes'][0]['any']][:1]}"
            for each in found
            if each["impact"] in ("serious", "critical")
        ]

    def overflow(self):
        """How far the page scrolls sideways."""
        return self.page.evaluate("document.documentElement.scrollWidth - innerWidth")

    def audit(self, name, within="main", also_dark=False):
        """What is wrong with the page. With screenshots, axe sees all of it in both themes and at both widths."""
        page, sizes, problems = self.page, {"phone": PHONE, "desk": DESK}, []
        for label, size in sizes.items():
            page.set_viewport_size(size)
            if self.overflow() > 0:
                problems.append(f"{name} scrolls sideways on a {label}")
            for theme in _THEMES if SCREENSHOTS else ():
                page.emulate_media(color_scheme=theme)
                page.screenshot(path=Path(SCREENSHOTS, f"{name}-{label}-{theme}.png"))
        page.evaluate(_THIN_OUT)
        # Themes differ only in colours.
        quick = [("desk", "light", None), *[("desk", "dark", ["color-contrast"])] * also_dark]
        for label, theme, rules in product(sizes, _THEMES, [None]) if SCREENSHOTS else quick:
            page.set_viewport_size(sizes[label])
            page.emulate_media(color_scheme=theme)
            found = self.violations(rules, "html" if SCREENSHOTS else within)
            problems += [f"{name}, {theme}: {each}" for each in found]
        return problems
