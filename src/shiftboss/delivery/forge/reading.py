"""A repository's issues, pull requests and checks as short text for an agent. People's words are quoted."""

from collections.abc import Iterable
from itertools import islice

from shiftboss.delivery.forge.remarks import quoted
from shiftboss.github.ci import Check, failure_report, overall, read_checks
from shiftboss.github.client import Json
from shiftboss.github.repo import Repo, author_of, labels_of
from shiftboss.model.text import first_line, plain, visible

_MOST_LISTED = 300
_BODY = 20_000
_LOG = 20_000


def headline(item: Json) -> str:
    marks = [*(["draft"] if item.get("draft") else []), *labels_of(item)]
    tags = f" [{', '.join(marks)}]" if marks else ""
    return plain(
        f"#{item['number']} ({item['state']}, by {author_of(item)}){tags}: {first_line(item['title'], 256)}"
    )


def listing(items: Iterable[Json]) -> str:
    lines = [f"> {headline(item)}" for item in islice(items, _MOST_LISTED + 1)]
    more = [f"Only the newest {_MOST_LISTED} are listed."] if len(lines) > _MOST_LISTED else []
    return "\n".join(lines[:_MOST_LISTED] + more) or "None is open."


def issue_text(repo: Repo, number: int) -> str:
    issue = repo.issue(number)
    return "\n\n".join([f"> {headline(issue)}", *_said(repo, [issue, *repo.comments(number)])])


def pull_text(repo: Repo, number: int) -> str:
    pull = repo.pull(number)
    state = "merged" if pull["merged"] else pull["mergeable_state"]
    branches = plain(
        f"> {pull['head']['label']} at {pull['head']['sha'][:10]} into {pull['base']['ref']}: {state}"
    )
    said = [pull, *repo.comments(number), *repo.reviews(number), *repo.review_comments(number)]
    return "\n\n".join([f"> {headline(pull)}\n{branches}", *_said(repo, said)])


def diff_text(repo: Repo, number: int) -> str:
    return visible(repo.pull_diff(number).replace("\r\n", "\n"))


def checks_text(repo: Repo, number: int | None, now: float) -> str:
    commit, checks = _checks(repo, number, now)
    lines = (
        plain(f"> {first_line(check.name)}: {check.state} {first_line(check.detail)}") for check in checks
    )
    return "\n".join([f"CI of {commit[:10]}: {overall(checks)}", *lines])


def log_text(repo: Repo, number: int | None, now: float) -> str:
    return (
        quoted(failure_report(repo, _checks(repo, number, now)[1], _LOG), 2 * _LOG) or "No check is failing."
    )


def _checks(repo: Repo, number: int | None, now: float) -> tuple[str, list[Check]]:
    commit = repo.pull(number)["head"]["sha"] if number else repo.tip(repo.about()["default_branch"])
    return commit, read_checks(repo, commit, now)


def _said(repo: Repo, remarks: list[Json]) -> Iterable[str]:
    for remark in remarks:
        if remark.get("body"):
            who = author_of(remark)
            where = (
                plain(f" on {first_line(remark['path'])}:{remark.get('line') or ''}")
                if "path" in remark
                else ""
            )
            standing = "write access" if repo.can_write(who) else "no write access"
            yield f"{who} ({standing}){where}:\n{quoted(remark['body'], _BODY)}"
