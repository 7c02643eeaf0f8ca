import re

import pytest

from shiftboss.config.file import parse
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.errors import Forbidden, InvalidInput, Unavailable
from shiftboss.web.page import Visit, all_pages

PUBLIC = "https://laptop.example.ts.net"
THROUGH_PROXY = {"Host": "laptop.example.ts.net"}


def is_paused(world):
    return world.call("fleet.roster")["paused"]


def pair(world, client):
    """The headers that a paired phone sends, as the proxy passes them on."""
    world.configure(public_url=PUBLIC)
    link = world.call("browsers.link", phone=True)
    cookie = client.get(link["url"].removeprefix(PUBLIC), headers=THROUGH_PROXY).headers["set-cookie"]
    assert cookie.startswith("__Host-") and "Secure" in cookie
    return THROUGH_PROXY | {"Cookie": cookie.partition(";")[0]}


def test_without_the_cookie_no_page_stream_or_action_answers(world, stranger):
    world.project()
    for path in ["/events", "/no-such-page", *(re.sub(r"\{.*?\}", "1", page.path) for page in all_pages())]:
        response = stranger.get(path)
        assert (path, response.status_code) == (path, 401)
        assert "site-worker" not in response.text
    assert stranger.post("/act/fleet.pause", headers={"Origin": world.fleet.url}).status_code == 401
    assert not is_paused(world)


def test_a_link_works_once_and_sets_a_cookie_that_scripts_cannot_read(world, stranger):
    url = world.call("browsers.link", page="/inbox")["url"]
    assert stranger.head(url).status_code == 401
    entered = stranger.get(url)
    assert entered.headers["location"] == "/inbox"
    assert "HttpOnly" in entered.headers["set-cookie"] and "SameSite=lax" in entered.headers["set-cookie"]
    assert stranger.get("/inbox").status_code == 200
    stranger.cookies.clear()
    again = stranger.get(url)
    assert again.status_code == 401 and "has been used" in again.text


def test_a_link_is_used_up_also_by_a_browser_that_was_signed_in(world, web):
    url = world.call("browsers.link")["url"]
    assert web.get(url).status_code == 303
    assert len(world.call("browsers.list")["browsers"]) == 1
    web.cookies.clear()
    assert web.get(url).status_code == 401


def test_a_link_lapses_after_ten_minutes(world, stranger):
    url = world.call("browsers.link")["url"]
    world.clock.now += 10 * MINUTE
    assert stranger.get(url).status_code == 401


def test_a_links_code_is_no_cookie_and_a_cookie_is_no_code(world, web):
    [(name, cookie)] = web.cookies.items()
    code = world.call("browsers.link")["url"].partition("code=")[2]
    web.cookies.clear()
    assert web.get("/inbox", headers={"Cookie": f"{name}={code}"}).status_code == 401
    assert web.get(f"/enter?code={cookie}").status_code == 401


@pytest.mark.parametrize("wanted", ["//example.invalid", "/\\example.invalid", "https://example.invalid"])
def test_a_link_leads_only_to_the_dashboard(world, stranger, wanted):
    code = world.call("browsers.link")["url"].partition("code=")[2]
    assert stranger.get("/enter", params={"code": code, "next": wanted}).headers["location"] == "/"


@pytest.mark.usefixtures("any_database")
def test_a_browser_stays_signed_in_across_a_restart_until_it_stays_away_for_a_month(world, web):
    world.restart()
    assert world.fleet.url
    for days, status in ((29, 200), (29, 200), (30, 401)):
        world.clock.now += days * DAY
        assert web.get("/inbox", headers={"Connection": "close"}).status_code == status


def test_the_cookie_is_stored_nowhere(world, web):
    [cookie] = web.cookies.values()
    assert not [f for f in world.home.root.rglob("*") if f.is_file() and cookie.encode() in f.read_bytes()]


def test_a_write_needs_our_own_origin(world, web):
    for origin in (None, "null", "https://example.invalid", "http://127.0.0.1:1", world.fleet.url + "0"):
        assert web.post("/act/fleet.pause", headers={"Origin": origin} if origin else {}).status_code == 403
    assert not is_paused(world)
    answer = web.post("/act/fleet.pause", headers={"Origin": world.fleet.url}).json()
    assert (answer["outcome"], answer["invocationSource"], is_paused(world)) == (
        "completed",
        "dashboard",
        True,
    )


def test_the_cookie_does_not_open_the_api(web):
    assert web.post("/api/actions/fleet.status").status_code == 401


def test_another_host_name_is_refused_even_with_the_cookie(web):
    cookie = "=".join(next(iter(web.cookies.items())))
    for host in ("example.invalid", "localhost.example.invalid", "127.0.0.1:80@example.invalid"):
        for path in ("/inbox", "/assets/app.js", "/api/actions/fleet.status"):
            assert web.get(path, headers={"Host": host, "Cookie": cookie}).status_code == 400


def test_every_page_carries_a_policy_that_allows_only_our_own_files(web):
    for path in ("/inbox", "/no-such-page"):
        policy = web.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert set(re.findall(r"(?<=[\w'] )[^ ;]+", policy)) == {"'none'", "'self'"}


def test_showing_a_page_cannot_write(world):
    with pytest.raises(Forbidden, match="writes"):
        Visit(world.fleet, {}, 1, False).call("fleet.pause")


def test_a_paired_phone_reaches_the_dashboard_and_nothing_else_until_it_is_revoked(world, stranger):
    phone = pair(world, stranger)
    assert stranger.get("/inbox", headers=phone).status_code == 200
    assert stranger.post("/act/fleet.pause", headers=phone | {"Origin": PUBLIC}).status_code == 200
    token = {"Authorization": f"Bearer {world.home.operator_token.read_text()}"}
    for path in ("/api/actions/fleet.status", "/mcp"):
        assert stranger.post(path, headers=phone | token).status_code == 405
    [browser] = world.call("browsers.list")["browsers"]
    assert world.call("browsers.revoke", browser=browser["id"]) == {"revoked": 1}
    assert stranger.get("/inbox", headers=phone).status_code == 401


def test_a_loopback_link_does_not_work_through_the_proxy(world, stranger):
    world.configure(public_url=PUBLIC)
    assert stranger.get(world.call("browsers.link")["url"], headers=THROUGH_PROXY).status_code == 401


def test_revoking_ends_an_open_stream(world, web):
    with web.stream("GET", "/events") as stream:
        lines = stream.iter_lines()
        assert next(lines).startswith("data: ")
        world.call("browsers.revoke")
        assert not [line for line in lines if line]


def test_pairing_without_a_public_url_says_what_to_set(world):
    with pytest.raises(Unavailable, match="public_url"):
        world.call("browsers.link", phone=True)


@pytest.mark.parametrize("typed", [PUBLIC + "/", " HTTPS://Laptop.Example.ts.net ", PUBLIC + ":443"])
def test_a_public_url_may_be_typed_in_the_usual_ways(typed):
    assert parse(f'public_url = "{typed}"').public_url == PUBLIC


@pytest.mark.parametrize("typed", ["http://laptop", "laptop.ts.net", PUBLIC + "/shiftboss", PUBLIC + ":x"])
def test_a_public_url_that_cannot_work_is_refused(typed):
    with pytest.raises(InvalidInput, match="public_url"):
        parse(f'public_url = "{typed}"')
