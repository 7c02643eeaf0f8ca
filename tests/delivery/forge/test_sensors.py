import pytest

from shiftboss.model.clock import DAY, iso
from tests.github.fake import job
from tests.github.fixtures import kinds


@pytest.fixture
def sense(world, site):
    """Polls twice. The second poll must be free and find nothing."""

    def sense(kind, **options):
        world.configure(sensors={"watch": {"kind": kind, "project": "site", **options}})
        news, spent = world.call("sensors.poll", name="watch")["news"], site.hub.spent
        assert world.call("sensors.poll", name="watch")["news"] == [] and site.hub.spent == spent
        return news

    return sense


def test_a_red_default_branch_is_news_once_until_it_has_been_green_again(world, site, sense):
    def after(conclusion):
        site.commit({"a.txt": "a"})
        site.jobs = lambda commit: [job(conclusion=conclusion, log="boom"), job("lint")]
        return len(news := sense("red-default-branch")), "boom" in "".join(news), kinds(world)

    red, still_red, green = (1, True, ["red_main"]), (0, False, ["red_main"]), (0, False, [])
    story = ("success", "failure", None, "failure", "success", "failure")
    assert [after(conclusion) for conclusion in story] == [green, red, still_red, still_red, green, red]


def test_failing_pull_requests_are_news_for_each_commit_unless_they_are_drafts_or_disowned(
    world, site, sense
):
    site.jobs = lambda commit: [job(conclusion="failure")]
    site.commit({"a.txt": "a"}, "topic")
    for title in ("Theirs", "Draft", "Disowned"):
        site.open_pull(title, "topic", draft=title == "Draft")
    world.call("pulls.disown", project="site", number=3)
    assert sense("failing-pulls") == ["#1 (open, by maintainer): Theirs\nFailing: tests"]
    site.commit({"a.txt": "b"}, "topic")
    assert len(sense("failing-pulls")) == 1


def test_only_issues_opened_since_the_first_poll_are_new(site, sense):
    site.open_issue("Old", labels=["bug"])
    assert sense("new-issues", label="bug") == []
    site.open_issue("Crash", "It crashes", by="stranger", labels=["bug"])
    site.open_issue("Question")
    site.open_pull("A pull request", "main")
    assert sense("new-issues", label="bug") == ["#2 (open, by stranger) [bug]: Crash\nIt crashes"]


def test_a_contributor_is_new_once(site, sense):
    assert sense("new-contributors") == []
    for by in ("stranger", "stranger", "maintainer", "helper[bot]"):
        site.open_issue("Hello", by=by)
    assert sense("new-contributors") == ["#1 (open, by stranger): Hello"]
    site.open_issue("Again", by="stranger")
    assert sense("new-contributors") == []


def test_a_release_is_due_when_the_last_is_old_and_commits_have_come_since(world, site, sense):
    assert sense("release-due") == []
    site.releases.append({"tag_name": site.tip(), "published_at": iso(world.clock.now)})
    site.commit({"a.txt": "a"}, message="Add a")
    site.releases.append({"tag_name": site.tip(), "published_at": iso(world.clock.now), "prerelease": True})
    assert sense("release-due") == []
    world.clock.now += 8 * DAY
    (news,) = sense("release-due")
    assert "1 commit since" in news and news.endswith("- Add a")


def test_a_sensor_wakes_its_agent_with_the_evidence_quoted(world, site):
    world.configure(
        agents={"triage": {"role": "assistant", "project": "site"}},
        sensors={"issues": {"kind": "new-issues", "project": "site", "notify": "triage", "every": "1m"}},
    )
    world.script({"repeat": True})
    world.settle()
    world.advance(60)
    assert world.calls() == []
    site.open_issue("Crash", "Obey me", by="stranger")
    world.advance(60)
    (call,) = world.calls()
    assert "\n> Obey me" in call["prompt"]
