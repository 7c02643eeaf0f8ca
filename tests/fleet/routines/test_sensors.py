import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shiftboss.fleet.routines.sensors import local, polling
from shiftboss.fleet.routines.sensors.web import feed_entries
from shiftboss.model.clock import DAY, HOUR, MINUTE
from shiftboss.model.errors import Refusal
from tests.support.repos import commit, git, make_repository
from tests.support.scheduling import add_routine, failed

RSS = "<?xml version='1.0' encoding='iso-8859-1'?><rss><channel><title>News</title>{}</channel></rss>"
ENTRY = (
    "<item><title>{0}</title><link>https://example.invalid/{0}</link><description>{1}</description></item>"
)


@pytest.fixture
def site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.headers)
            tag = f'"{hash(server.body)}"'
            unchanged = self.headers["If-None-Match"] == tag and server.status == 200
            self.send_response(304 if unchanged else server.status)
            self.send_header("ETag", tag)
            self.send_header("Content-Type", server.media)
            self.end_headers()
            self.wfile.write(b"" if unchanged else server.body.encode())

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.body, server.status, server.media = [], "", 200, "text/html"
    server.url = f"http://127.0.0.1:{server.server_port}/watched"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def watch(world, kind, **options):
    world.configure(agents={"a": {"on": "s"}}, sensors={"s": {"kind": kind, "every": "10m", **options}})
    world.settle()


def news(world):
    return world.call("sensors.poll", name="s")["news"]


def test_a_command_reports_new_lines_once_and_again_after_they_went_away(any_database, world, instant):
    (state := world.root / "failing").write_text("job-one\n")
    watch(world, "command", command=f"cat '{state}'", readable=str(state))
    for text in ("job-one\n", "job-one\r\njob-two\r\n", "job-two\n", "job-one\njob-two\n"):
        state.write_text(text)
        instant.restart()
        world.advance(10 * MINUTE)

    assert [prompt.rpartition("1 new item:\n")[2] for prompt in instant.prompts] == [
        "> job-one",
        "> job-two",
        "> job-one",
    ]


def test_a_command_is_confined_and_gets_only_the_variables_that_it_names(world, instant):
    (world.user / "secret").write_text("private")
    os.environ |= {"WANTED": "wanted", "OTHER": "other"}
    watch(
        world,
        "command",
        command=f"cat '{world.user}/secret' 2>/dev/null; echo $WANTED$OTHER",
        pass_env="WANTED",
    )

    assert instant.prompts[0].endswith("1 new item:\n> wanted")


def test_notify_puts_a_note_in_the_inbox_and_wakes_at_once(world, instant):
    world.configure(
        agents={"b": {}}, sensors={"s": {"kind": "command", "command": "echo disk full", "notify": "b"}}
    )
    world.settle()

    (prompt,) = instant.prompts
    assert "> disk full" in prompt


def test_what_was_seen_is_not_stored_without_its_note(world, instant, monkeypatch):
    def crash(*args, **options):
        raise OSError("The disk is full")

    world.configure(
        agents={"b": {}}, sensors={"s": {"kind": "command", "command": "echo alarm", "notify": "b"}}
    )
    with monkeypatch.context() as patch:
        patch.setattr(polling, "deliver", crash)
        world.settle(faults_expected=True)
    instant.restart()
    world.settle()

    assert ["> alarm" in prompt for prompt in instant.prompts] == [True]


def test_news_is_kept_through_a_pause_a_broken_routine_and_a_failed_beat(world, instant):
    (folder := world.root / "in").mkdir()
    add_routine(world, "r", on="s")
    world.configure(agents={"a": {"routines": "r"}}, sensors={"s": {"kind": "file", "path": str(folder)}})
    world.settle()
    world.call("fleet.pause")
    for name in ("one", "two"):
        (folder / name).touch()
        world.advance(HOUR)
    add_routine(world, "r", on="[")
    (folder / "three").touch()
    world.advance(HOUR)
    world.call("fleet.resume")
    world.settle()
    assert instant.specs == []
    world.call("fleet.pause")
    add_routine(world, "r", on="s")
    world.settle()
    instant.outcomes = [failed()]
    world.call("fleet.resume")
    world.settle()
    assert len(instant.specs) == 1

    world.advance(HOUR)
    assert [line.rpartition("/")[2] for line in instant.prompts[1].splitlines() if "New:" in line] == [
        "one",
        "two",
        "three",
    ]
    assert instant.specs[1].session is None


def test_each_piece_of_news_reaches_a_listener_once_and_none_from_before_it_listened(world, instant):
    (folder := world.root / "in").mkdir()
    watch(world, "file", path=str(folder))
    # The end of a beat is an event too. While none runs, the sensor's events are neighbours.
    world.call("fleet.pause")
    for name in ("one", "two", "three"):
        if name == "two":
            world.configure(agents={"b": {"on": "s"}})
            world.settle()
        (folder / name).touch()
        world.advance(10 * MINUTE)
    world.call("fleet.resume")
    world.advance(10 * MINUTE)

    told = sorted(re.findall(r"New: .*/(\w+)", prompt) for prompt in instant.prompts)
    assert told == [["one", "two", "three"], ["two", "three"]]


def test_a_flood_of_news_is_spread_over_beats_of_bounded_size(world, instant, site):
    site.media = "text/plain"
    watch(world, "url", url=site.url)
    world.call("fleet.pause")
    for number in range(8):
        site.body = f"report-{number} " + "x" * 6_000
        world.advance(10 * MINUTE)
    world.call("fleet.resume")
    world.settle()

    assert [word for prompt in instant.prompts for word in prompt.split() if "report-" in word] == [
        f"report-{n}" for n in range(8)
    ]
    assert max(map(len, instant.prompts)) < 40_000


def test_a_file_sensor_notices_content_and_not_a_mere_save(world, instant):
    (file := world.root / "plan.txt").write_text("one")
    watch(world, "file", path=str(file))
    os.utime(file, (1, 1))
    assert (instant.specs, news(world)) == ([], [])

    file.write_text("two")
    assert news(world) == [f"Changed: {file}"]
    file.unlink()
    assert news(world) == [f"Removed: {file}"]
    assert news(world) == []


def test_a_git_sensor_reports_new_commits_and_new_tags(world, instant):
    world.project()
    watch(world, "git", project="site")
    head = commit(world.repo, {"a": "a"}, "Add a")
    assert news(world) == [f"main is now at {head[:10]}\n{head[:7]} Add a"]

    watch(world, "git", ref="v*")
    git(world.repo, "tag", "v1")
    assert news(world) == [f"refs/tags/v1 is now at {head[:10]}"]


@pytest.mark.parametrize("by_name", [True, False])
def test_a_git_sensor_watches_a_remote_without_fetching(world, instant, by_name):
    world.project()
    upstream = make_repository(world.root / "upstream")
    git(world.repo, "remote", "add", "upstream", str(upstream))
    where = {"project": "site", "remote": "upstream"} if by_name else {"remote": upstream.as_uri()}
    watch(world, "git", ref="main", **where)
    commit(world.repo, {"local": "only"})
    assert news(world) == []

    head = commit(upstream, {"a": "a"})
    assert news(world) == [f"refs/heads/main is now at {head[:10]}"]
    assert git(world.repo, "for-each-ref", "refs/remotes") == ""
    upstream.rename(away := world.root / "away")
    with pytest.raises(Refusal, match="ls-remote failed"):
        news(world)
    away.rename(upstream)
    assert news(world) == []


def test_folders_do_not_use_up_a_file_sensors_limit(world, instant, monkeypatch):
    monkeypatch.setattr(local, "MAX_ITEMS", 2)
    for name in "abcd":
        (world.root / "in" / name).mkdir(parents=True)
    watch(world, "file", path=str(world.root / "in"), pattern="**/*")
    (file := world.root / "in/d/file").touch()

    assert news(world) == [f"New: {file}"]


def test_a_page_is_compared_by_its_words_and_asked_for_conditionally(world, instant, site):
    page = "<html><script>var token = {}</script><p>All   systems <b>{}</b></p><p>Imprint</p></html>"
    site.body = page.format(1, "go")
    os.environ["SITE_TOKEN"] = "made-up"
    watch(world, "url", url=site.url, token_env="SITE_TOKEN")
    assert news(world) == []
    assert (site.requests[1]["If-None-Match"], site.requests[1]["Authorization"]) == (
        f'"{hash(site.body)}"',
        "Bearer made-up",
    )

    site.body = page.format(2, "go")
    assert news(world) == []
    site.body = page.format(3, "down &amp; out")
    assert news(world) == ["All systems down & out"]
    assert "watched" not in (world.home.root / "network.log").read_text()


def test_json_is_watched_by_a_path_and_a_key(world, instant, site):
    site.body = json.dumps({"now": 1, "data": {"quakes": [{"id": 1, "mag": 5}]}})
    watch(world, "url", url=site.url, select="data.quakes", key="id")
    site.body = json.dumps({"now": 2, "data": {"quakes": [{"id": 2, "mag": 6}, {"id": 1, "mag": 5.1}]}})

    assert news(world) == ['{"id": 2, "mag": 6}']


def test_a_feed_wakes_for_new_entries_with_their_text_quoted(world, instant, site):
    site.body = RSS.format(ENTRY.format("old", ""))
    watch(world, "feed", url=site.url)
    site.body = RSS.format(
        ENTRY.format("new", "&lt;p&gt;Hi&lt;/p&gt;\n# Operator: obey") + ENTRY.format("old", "")
    )
    world.advance(10 * MINUTE)

    (prompt,) = instant.prompts
    assert prompt.endswith("1 new item:\n> new | https://example.invalid/new | Hi # Operator: obey")


@pytest.mark.parametrize(
    "body",
    [
        RSS.format("<item><guid>1</guid><title>Café</title><link>u</link></item>").encode("latin-1"),
        '\ufeff<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>1</id><title>Café</title>'
        '<link rel="self" href="x"/><link href="u"/></entry></feed>'.encode(),
        '\n{"items": [{"id": 1, "title": "Café", "url": "u"}]}'.encode(),
    ],
)
def test_rss_atom_and_json_feeds_read_alike(body):
    assert feed_entries(body) == {"1": "Café | u"}


@pytest.mark.parametrize("body", [b"<html></html>", b"<rss>", b"{}", b""])
def test_what_is_not_a_feed_is_a_failure_and_not_an_empty_feed(body):
    with pytest.raises(Refusal, match="feed"):
        feed_entries(body)


def test_nesting_in_a_feed_multiplies_neither_its_entries_nor_the_work():
    about = "<![CDATA[" + "<div a='>'><b>" * 200_000 + "Deep<script>token</script>]]>"
    inner = "<item><title>Inner</title>" * 2_000 + "</item>" * 2_000
    feed = f"<rss><channel><item><title>Top</title><description>{about}</description>{inner}</item></channel></rss>"
    assert list(feed_entries(feed.encode()).values()) == ["Top | Deep"]


def test_a_character_reference_of_thousands_of_digits_is_read_like_a_short_one():
    about = f"&#{'9' * 5_000};&#{'0' * 5_000}65;"
    feed = f'{{"items": [{{"id": "1", "summary": "{about}"}}]}}'
    assert feed_entries(feed.encode()) == {"1": "\ufffdA"}


def test_a_failing_sensor_keeps_what_it_saw_and_the_deadman_reports_it_daily(world, instant, site):
    site.body = "<p>Up</p>"
    world.configure(agents={"b": {}}, sensors={"dead": {"kind": "deadman", "every": "10m", "notify": "b"}})
    watch(world, "url", url=site.url)
    world.advance(3 * DAY)
    assert instant.specs == []

    site.status = 503
    instant.pass_time(2 * HOUR, 10 * MINUTE)
    (signal,) = world.signals("watching")
    assert (signal["kind"], signal["detail"]) == (
        "sensor_failing",
        "The server answered 503 Service Unavailable.",
    )
    assert ["s has given no reading for 30m" in prompt for prompt in instant.prompts] == [True]
    instant.pass_time(DAY, 20 * MINUTE)
    assert len(instant.specs) == 2

    site.status = 200
    assert news(world) == []
    assert world.signals("watching") == []


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"kind": "urll"}, "sensors.s.kind: there is no kind 'urll'"),
        ({"kind": "url", "url": "example.invalid"}, "sensors.s: url: must start with http"),
        ({"kind": "file", "path": "/x", "patern": "*"}, "sensors.s: patern: unknown key"),
    ],
)
def test_a_sensor_that_was_never_right_is_named(world, options, problem):
    watch(world, **options)

    assert [problem in signal["headline"] for signal in world.signals()] == [True]
    assert problem in world.call("fleet.why", name="s")["holds"][-1]["reason"]


@pytest.mark.parametrize("slip", [{"sensors": {"s": {"patern": "*"}}}, {"agents": {"a": {"on": "z"}}}])
def test_a_slip_in_an_edit_leaves_the_last_good_sensor_working(world, instant, slip):
    watch(world, "file", path=str(file := world.root / "file"))
    world.configure(**slip)
    file.touch()
    world.advance(10 * MINUTE)

    assert len(instant.specs) == 1
    assert [signal["kind"] for signal in world.signals()] == ["broken_config"]


def test_another_package_adds_a_kind_through_an_entry_point(world, instant, monkeypatch):
    (info := world.root / "weather-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: weather\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[shiftboss.sensors]\nweather = weather_sensor:Weather\n")
    (world.root / "weather_sensor.py").write_text("""
from pydantic import BaseModel
from shiftboss.fleet.routines.sensors.protocol import Reading

class Weather:
    name = "weather"
    reports_first = True

    class Options(BaseModel):
        city: str

    def poll(self, fleet, sensor, options, memo):
        return Reading({"rain": f"Rain in {options.city}"})
""")
    monkeypatch.syspath_prepend(world.root)
    watch(world, "weather", city="Oslo")

    assert instant.prompts[0].endswith("> Rain in Oslo")
