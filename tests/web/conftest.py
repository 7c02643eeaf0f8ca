import os
import shutil

import httpx2
import pytest

from tests.web.browsing import Operator


@pytest.fixture
def stranger(world):
    """An HTTP client with no cookie."""
    with httpx2.Client(base_url=world.fleet.url, trust_env=False, verify=False, timeout=60) as client:
        yield client


@pytest.fixture
def web(world, stranger):
    """An HTTP client that has followed a link from `shiftboss open`."""
    assert stranger.get(world.call("browsers.link")["url"]).status_code == 303
    return stranger


# Not for the session: Playwright keeps an event loop running, which other tests would trip over.
@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    from playwright.sync_api import sync_playwright

    binary = shutil.which("chromium") or shutil.which("google-chrome")
    if not binary:
        pytest.skip("Chromium is not on PATH")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("browser"))}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=binary, env=environment)
        yield browser
        browser.close()


@pytest.fixture
def operator(chromium):
    operator = Operator(chromium)
    yield operator
    operator.context.close()
    assert not operator.faults
