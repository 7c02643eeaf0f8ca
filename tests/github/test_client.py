import os

import pytest

from shiftboss.github.ci import overall, read_checks
from shiftboss.github.client import Client
from shiftboss.github.errors import Declined, NotNow
from shiftboss.github.references import parse_reference
from shiftboss.github.remotes import parse_remote
from shiftboss.github.repo import Repo
from shiftboss.github.token import tokens_for
from shiftboss.model.clock import iso
from tests.github.description import Operation
from tests.github.fake import TOKEN, job
from tests.github.fixtures import log_in_with_gh
from tests.support.world import START


@pytest.fixture
def repo(world, site):
    return Repo(Client(site.hub.api_url, "127.0.0.1", world.home, world.clock), "acme/site")


def test_pages_are_followed_and_an_unchanged_list_costs_no_rate_limit(world, site, repo):
    site.open_issue("Busy")
    for number in range(200):
        site.say(1, f"Comment {number}")
    assert len(repo.comments(1)) == 200 and site.hub.spent == 2
    repo.comments(1)
    spent = site.hub.spent
    assert len(repo.comments(1)) == 200 and site.hub.spent == spent

    # The full page before it is unchanged, and GitHub's 304 does not mention the new one.
    site.say(1, "One more")
    assert repo.comments(1)[-1]["body"] == "One more"
    assert TOKEN not in (world.home.root / "network.log").read_text()


def test_a_page_that_appears_behind_a_full_one_is_found(site, repo):
    site.open_issue("Busy")
    for _ in range(100):
        site.say(1, "Comment")
    repo.comments(1)
    site.say(1, "One more")
    assert len(repo.comments(1)) == 101


@pytest.mark.parametrize(
    ("status", "headers", "message", "cause", "seconds"),
    [
        (403, {"Retry-After": 90}, "You have exceeded a secondary rate limit", "rate_limit", 90),
        (
            403,
            {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(START) + 900},
            "Limit",
            "rate_limit",
            900,
        ),
        (403, {}, "You have exceeded a secondary rate limit", "rate_limit", 60),
        (429, {}, "Slow down", "rate_limit", 60),
        (502, {}, "Bad Gateway", "outage", 15),
        (200, {"Content-Type": "text/html"}, "Sign in to this hotel's network", "outage", 15),
    ],
)
def test_nothing_is_asked_until_the_wait_is_over(world, site, repo, status, headers, message, cause, seconds):
    site.hub.interrupt(status, headers, message)
    for ahead in (0, seconds - 1):
        world.clock.now = START + ahead
        with pytest.raises(NotNow) as wait:
            repo.about()
        assert (wait.value.cause, wait.value.until, len(site.hub.requests)) == (cause, START + seconds, 1)
    world.clock.now += 1
    assert repo.about()["default_branch"] == "main" and repo.client.trouble is None


@pytest.mark.parametrize("kind", ["RATE_LIMIT", "RATE_LIMITED"])
def test_graphql_reports_its_rate_limit_in_an_answer_that_succeeds(site, repo, kind):
    site.hub.interrupt(200, errors=[{"type": kind, "message": "API rate limit exceeded"}])
    with pytest.raises(NotNow, match="rate limit"):
        repo.mark_ready({"node_id": "1"})


@pytest.mark.parametrize(
    ("host", "expected"),
    [("github.com", "cloud"), ("acme.ghe.com", "cloud"), ("git.example.invalid", "server")],
)
def test_the_token_of_an_enterprise_server_goes_to_no_other_host(host, expected):
    os.environ.update(GH_TOKEN="cloud", GITHUB_ENTERPRISE_TOKEN="server")
    assert next(tokens_for(host)) == expected


def test_a_refusal_that_is_no_rate_limit_names_its_cause_and_holds_nothing_else(site, repo):
    site.hub.interrupt(403, message="Resource not accessible by personal access token")
    with pytest.raises(Declined, match="not accessible by personal access token"):
        repo.about()
    assert repo.about()


def test_gh_stands_in_for_a_missing_or_expired_variable(world, site, repo):
    os.environ["GH_TOKEN"] = "expired"
    with pytest.raises(NotNow, match=r"gh auth login --hostname 127\.0\.0\.1`: GitHub no longer accepts"):
        repo.about()
    log_in_with_gh(world, TOKEN)
    repo.client.try_again_now()
    assert repo.about()


def test_a_renamed_repository_is_followed_but_the_token_stays_under_the_api(site, repo):
    site.hub.interrupt(301, {"Location": f"{site.hub.api_url}/repos/acme/site"})
    assert Repo(repo.client, "acme/old").about()["full_name"] == "acme/site"
    site.hub.interrupt(200, {"Link": f'<{site.hub.url}/elsewhere>; rel="next"'})
    with pytest.raises(Declined, match="next page is not under"):
        list(repo.pulls())
    site.hub.interrupt(302, {"Location": f"{site.hub.url}/elsewhere"})
    with pytest.raises(NotNow):
        repo.about()
    assert not any("elsewhere" in request.path for request in site.hub.requests)


def workflow(status="completed", conclusion=None, **more):
    return {"id": 1, "status": status, "conclusion": conclusion, "created_at": iso(START)} | more


@pytest.mark.parametrize(
    ("jobs", "statuses", "workflows", "expected"),
    [
        ([], [], [], "none"),
        ([job(), job("docs", "skipped")], ["success"], [workflow(conclusion="success")], "green"),
        ([job()], ["error"], [], "red"),
        ([job(conclusion="timed_out"), job("b", "cancelled")], [], [], "red"),
        ([job()], [], [workflow("in_progress")], "pending"),
        ([job(), job("lint", "neutral")], [], [workflow(conclusion="failure")], "red"),
        ([], [], [workflow(conclusion="action_required")], "awaiting"),
        ([], [], [workflow(conclusion="startup_failure")], "blocked"),
        ([job(conclusion="cancelled")], [], [], "blocked"),
        (
            [job(conclusion="failure", annotation="The job was not acquired by Runner of type hosted")],
            [],
            [],
            "blocked",
        ),
        ([job(conclusion="failure", annotation="test_billing failed")], [], [], "red"),
        ([job(conclusion=None, status="queued", started_at=iso(START - 3 * 3600))], [], [], "blocked"),
        (
            [job(conclusion="cancelled"), job(suite=2)],
            [],
            [workflow(conclusion="cancelled"), workflow(conclusion="success", id=2, check_suite_id=2)],
            "green",
        ),
    ],
)
def test_what_ci_says_of_a_commit(site, repo, jobs, statuses, workflows, expected):
    site.jobs, site.workflows = lambda commit: jobs, lambda commit: workflows
    site.statuses = lambda commit: [{"context": "ci", "state": state} for state in statuses]
    assert overall(read_checks(repo, site.tip(), START)) == expected


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("git@github.com:acme/site.git", "acme/site"),
        ("https://user:pa@ss@GitHub.com/acme/site.js/", "acme/site.js"),
        ("ssh://git@ssh.github.com:443/acme/site.git", "acme/site"),
        ("git@github.com-work:acme/site", "acme/site"),
        ("https://github.com.example.invalid/acme/site", None),
        ("https://gitlab.com/acme/site", None),
        ("https://github.com/acme/..", None),
        ("/srv/git/a:b/site.git", None),
        ("file:///github.com/acme/site", None),
    ],
)
def test_a_remote_names_its_repository(address, expected):
    remote = parse_remote(address)
    assert (remote and remote.repository_on("github.com")) == expected


@pytest.mark.parametrize(
    "text", [12, " #12", "Acme/Site#12", "https://github.com/acme/site/pull/12/files?w=1"]
)
def test_a_pull_request_can_be_named_as_people_do(text):
    reference = parse_reference(text)
    assert reference.number == 12 and reference.is_in("github.com", "acme/site")


def test_the_description_rejects_what_github_would():
    merge = Operation("PUT", "/repos/acme/site/pulls/1/merge")
    for body in ({"merge_method": "octopus"}, {"head_commit_id": "abc"}):
        with pytest.raises(Exception, match=r"octopus|^$"):
            merge.check_request({}, body)
    with pytest.raises(Exception, match="not of type 'boolean'"):
        merge.reply(200, {"merged": "yes"})
