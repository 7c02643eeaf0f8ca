"""Turn what an agent asks to write on GitHub into a proposal. Its class, place and risk are ours to say."""

from contextlib import suppress
from typing import Any, Literal

from shiftboss.config.project import Project
from shiftboss.delivery.assessment import Assessment, Risk
from shiftboss.delivery.authority import present
from shiftboss.delivery.forge.access import place_of, repo_of
from shiftboss.delivery.grants import refuse
from shiftboss.delivery.proposals import grant_of, propose
from shiftboss.delivery.risk import raised, risk_of
from shiftboss.fleet.core import Fleet
from shiftboss.github.client import Json
from shiftboss.github.references import parse_reference
from shiftboss.github.repo import Repo, author_of
from shiftboss.model.errors import InvalidInput
from shiftboss.model.secrets import find_secrets
from shiftboss.model.text import count, first_line, visible
from shiftboss.store.database import Row
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.pulls import pulls
from shiftboss.store.tables.work import threads

Write = Literal["comment", "issues", "review", "approve", "request_changes", "ready", "merge"]

MAX_PER_RUN = 20
_REVIEW_EVENTS = {"review": "COMMENT", "approve": "APPROVE", "request_changes": "REQUEST_CHANGES"}
_CLASSES = {"comment": "comment", "issues": "file_issue", "ready": "ready_pr", "merge": "merge"}
_VERBS = {"comment": "Comment on", "review": "Review", "ready_pr": "Mark ready for review", "merge": "Merge"}


def number_in_scope(fleet: Fleet, run: Row, repo: Repo, target: str | int, what: str) -> int:
    reference = parse_reference(target)
    if not reference.is_in(fleet.config.github.host, repo.name):
        refuse(fleet, run, what, f"{first_line(str(target))} is outside {repo.name}")
    return reference.number


def request_write(
    fleet: Fleet,
    project: Project,
    run: Row,
    write: Write,
    target: str | int | None,
    text: str,
    issues: list[Json],
) -> Row:
    repo, class_name = repo_of(fleet, project), _CLASSES.get(write, "review")
    payload: dict[str, Any] = {"repository": repo.name, "upstream": place_of(fleet, project).is_fork}
    _require_allowed(
        fleet, project, run, class_name, [text, *(str(part) for i in issues for part in i.values())]
    )
    if class_name == "file_issue":
        payload["issues"], risk = _distinct(issues), Risk()
        title = f"Open {count(len(payload['issues']), 'issue')}: {first_line(issues[0]['title'], 80)}"
    else:
        if target is None:
            raise InvalidInput("target: is required")
        number = number_in_scope(fleet, run, repo, target, f"a {class_name}")
        subject = _subject(fleet, run, repo, class_name, number)
        payload |= {"number": number, **_particulars(project, repo, write, subject, text)}
        risk = _risk(fleet, project, run, repo, write, subject)
        title = f"{_VERBS[class_name]} {repo.name}#{number}: {first_line(subject['title'], 80)}"
    summary = f"{run.agent} proposes this." if "body" in payload else text
    with fleet.store.write() as tx:
        own = tx.all(
            proposals.select().where(proposals.c.thread_id == run.thread_id).order_by(proposals.c.id)
        )
        # A call that is repeated, perhaps by the run that takes over after a crash, is the same proposal.
        standing = (p for p in own if p.run_id == run.id or p.state in ("assessing", "open", "approved"))
        proposal = next((p for p in standing if (p.class_name, p.payload) == (class_name, payload)), None)
        if not proposal and sum(p.run_id == run.id for p in own) < MAX_PER_RUN:
            assessment = Assessment(risk=risk)
            proposal = propose(
                tx, run, class_name, payload, title=title, summary=summary, assessment=assessment
            )
    if not proposal:
        refuse(fleet, run, f"a {class_name}", f"one run may make {MAX_PER_RUN} proposals")
    present(fleet, proposal.id)
    with fleet.store.read() as tx:
        return tx.get(proposals, proposal.id)


def _require_allowed(fleet: Fleet, project: Project, run: Row, class_name: str, texts: list[str]) -> None:
    with fleet.store.read() as tx:
        grant = grant_of(tx, run)
    if grant and class_name not in (grant.payload["class"], *project.auto_approve):
        refuse(fleet, run, f"a {class_name}", f"the grant g{grant.id} is for {grant.payload['class']}")
    if secrets := find_secrets("\n".join(texts)):
        refuse(fleet, run, f"a {class_name}", f"its text holds what looks like a secret ({secrets[0].kind})")


def _distinct(issues: list[Json]) -> list[Json]:
    if not issues:
        raise InvalidInput("issues: is empty")
    entries = [issue | {"title": " ".join(issue["title"].split())} for issue in issues]
    if len({entry["title"] for entry in entries}) < len(entries):
        raise InvalidInput("issues: two have the same title")
    return entries


def _subject(fleet: Fleet, run: Row, repo: Repo, class_name: str, number: int) -> Json:
    with fleet.store.read() as tx:
        disowned = tx.find(pulls, project=run.project, repository=repo.name, number=number, disowned=True)
    if disowned:
        refuse(fleet, run, f"a {class_name}", f"the operator has disowned #{number}")
    subject = repo.issue(number) if class_name == "comment" else repo.pull(number)
    # GitHub follows an issue that was transferred to another repository.
    if subject["number"] != number:
        refuse(fleet, run, f"a {class_name}", f"#{number} has moved out of {repo.name}")
    if class_name != "comment" and subject["state"] != "open":
        raise InvalidInput(f"#{number} is no longer open.")
    return subject


def _particulars(project: Project, repo: Repo, write: Write, subject: Json, text: str) -> dict[str, str]:
    if write == "merge":
        method = project.merge_method or repo.merge_method(subject["base"]["ref"])
        return {"head": subject["head"]["sha"], "method": method, "target": subject["base"]["ref"]}
    if write == "ready":
        return {"head": subject["head"]["sha"]}
    if not text:
        raise InvalidInput("text: is required")
    review = {"head": subject["head"]["sha"], "event": _REVIEW_EVENTS[write]} if write != "comment" else {}
    return {"body": text, **review}


def _risk(fleet: Fleet, project: Project, run: Row, repo: Repo, write: Write, subject: Json) -> Risk:
    risk, number = Risk(), subject["number"]
    if write in ("approve", "ready", "merge"):
        files = repo.pull_files(number)
        risk = risk_of(
            (name for f in files for name in (f["filename"], f.get("previous_filename")) if name), project
        )
        if (
            len(files) != subject["changed_files"]
            or repo.pull(number)["head"]["sha"] != subject["head"]["sha"]
        ):
            risk = raised(risk, "high", "Its changed files could not all be read")
        if not repo.can_write(author_of(subject)):
            risk = raised(risk, "high", f"Its author, {visible(author_of(subject))}, has no write access")
    with fleet.store.read() as tx:
        thread, own_pull = tx.get(threads, run.thread_id), tx.find(pulls, thread_id=run.thread_id)
        watched = tx.find(pulls, project=project.name, repository=repo.name, number=number)
    # Otherwise asking would turn the approval of a pull request into that of its merge.
    if write == "merge" and watched:
        risk = raised(
            risk, "high", "Whether the fleet's own pull requests are merged is decided with their commits"
        )
    own = [own_pull.number] if own_pull else []
    with suppress(InvalidInput):
        own.append(parse_reference(thread.data.get("issue") or "").number)
    if thread.kind == "ticket" and number not in own:
        risk = raised(risk, "high", f"#{number} is neither this ticket's issue nor its pull request")
    return risk
