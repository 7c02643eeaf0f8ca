"""Our pull requests as rows. A thread stays open for as long as its pull request does."""

from collections.abc import Iterator

from shiftboss.delivery.proposals import UNDECIDED, is_called_off, proposals_of, supersede
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.takeover import is_taken_over
from shiftboss.fleet.threads import finish, live_run
from shiftboss.model.clock import DAY
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.pulls import pulls
from shiftboss.store.tables.work import threads, wakes

OPEN_PULLS = pulls.select().where(pulls.c.state == "open").order_by(pulls.c.id)
_CALLED_OFF = "the work on it was called off, so it is yours to merge or close"
_WAITS = {
    "changes_requested": "a reviewer has requested changes",
    "protected": "its branch protection is not met yet",
    "stacked": "the pull request that it stands on is not merged yet",
    "stranded": "the work that it stands on was not merged as Shiftboss pushed it",
    "draft": "someone has made it a draft",
    "unstable": "GitHub counts a check that has not passed",
    "pending": "its CI is running",
    "awaiting": "its CI awaits a maintainer's approval",
}


def name_of(pull: Row) -> str:
    return f"{pull.repository}#{pull.number}"


def adopt(tx: Tx, proposal: Row) -> None:
    payload, result = proposal.payload, proposal.result
    about = {"project": proposal.project, "repository": payload["repository"], "number": result["number"]}
    tx.change(pulls.delete().filter_by(**about))
    pull = tx.insert(
        pulls,
        **about,
        url=result["url"],
        title=payload["title"],
        thread_id=proposal.thread_id,
        proposal_id=proposal.id,
        branch=payload["branch"],
        head=result["head"],
        pushed_at=tx.now,
    )
    tell(tx, pull, "opened", "Opened")


def await_ci(tx: Tx, pull: Row) -> None:
    """Some workflows start only when a draft is marked ready."""
    tx.update(pulls, pull.id, ci="pending", ci_detail="", pushed_at=tx.now)


def pull_of(tx: Tx, proposal: Row) -> Row | None:
    about = {key: proposal.payload[key] for key in ("repository", "number")}
    return tx.find(pulls, project=proposal.project, **about)


def is_our_draft(tx: Tx, pull: Row) -> bool:
    """We opened it as one and never marked it ready. Any other draft is somebody's way of saying wait."""
    done = proposals_of(tx, pull.thread_id, "performed")
    readied = any(each.class_name == "ready_pr" and each.payload["number"] == pull.number for each in done)
    return not readied and any(each.class_name == "implement" and each.payload.get("draft") for each in done)


def note_push(tx: Tx, proposal: Row) -> None:
    afresh = {"ci": "pending", "ci_detail": "", "hindrance": None, "foreign_head": None}
    pushed = {"proposal_id": proposal.id, "head": proposal.result["head"], "pushed_at": tx.now}
    tx.change(pulls.update().where(pulls.c.thread_id == proposal.thread_id).values(pushed | afresh))


def close(tx: Tx, pull: Row, *, merged: bool) -> None:
    state = "merged" if merged else "closed"
    if not tx.change(
        pulls.update().where(pulls.c.id == pull.id, pulls.c.state == "open").values(state=state)
    ):
        return
    tell(tx, pull, state, "Merged" if merged else "Closed without merging")
    if pull.thread_id:
        supersede(tx, pull.thread_id)
        if (thread := tx.get(threads, pull.thread_id)).state in ("active", "stuck"):
            finish(tx, thread, "merged" if merged else "reopened")


def tell(tx: Tx, pull: Row, kind: str, what: str) -> None:
    thread = tx.get(threads, pull.thread_id) if pull.thread_id else None
    headline = f"{what}: {name_of(pull)} {pull.title}"
    tx.record(f"pull.{kind}", headline, thread, project=pull.project, url=pull.url, head=pull.head)


def is_busy(tx: Tx, pull: Row) -> bool:
    """Its thread is at work, or has a further commit on the way, or needs the operator first."""
    if not pull.thread_id:
        return False
    on_the_way = proposals_of(tx, pull.thread_id, *UNDECIDED, "approved")
    return bool(
        (thread := tx.get(threads, pull.thread_id)).state == "stuck"
        or is_taken_over(thread)
        or live_run(tx, pull.thread_id)
        or tx.find(wakes, thread_id=pull.thread_id)
        or any("commit" in proposal.payload for proposal in on_the_way)
    )


def is_ours(tx: Tx, pull: Row) -> bool:
    """Only then do we repair or merge it."""
    if pull.disowned or pull.foreign_head or not pull.thread_id or is_called_off(tx, pull.thread_id):
        return False
    return tx.get(threads, pull.thread_id).state in ("active", "stuck")


def pull_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    blocked = set()
    for pull in (pull for pull in tx.all(OPEN_PULLS) if pull.project in fleet.config.projects):
        name, busy = name_of(pull), is_busy(tx, pull)
        if pull.ci == "blocked" and pull.repository not in blocked:
            blocked.add(pull.repository)
            headline = f"Get CI working again for {pull.repository}: {pull.ci_detail}"
            yield _signal(pull, "ci_infrastructure", headline, subject=pull.repository)
        elif pull.disowned:
            if pull.ci == "red":
                yield _signal(pull, "disowned_check", f"{name} is failing, and no agent has it", "reclaim")
        elif pull.foreign_head:
            headline = f"Someone else pushed to {name}, so Shiftboss neither repairs nor merges it"
            yield _signal(pull, "head_moved", headline, "reclaim", "disown")
        elif not is_ours(tx, pull):
            yield _signal(pull, "pull_open", f"{name} {pull.title}: {_CALLED_OFF}", group="watching")
        elif pull.ci == "red" and busy:
            yield _signal(pull, "red_check", f"Repairing {name}: {pull.ci_detail}", group="watching")
        elif pull.ci == "red":
            headline = f"{name} still fails after its repairs: {pull.ci_detail}"
            yield _signal(pull, "ci_failing", headline, "reclaim", "disown")
        elif pull.hindrance in ("conflict", "behind") and not busy:
            headline = f"{name} cannot be merged until it is brought up to date with its base"
            yield _signal(pull, "pull_conflict", headline, "reclaim", "disown")
        elif pull.hindrance == "stranded" and not busy:
            headline = f"Merge or close {name} yourself: {_WAITS['stranded']}"
            yield _signal(pull, "pull_stranded", headline, "disown")
        elif not busy and _is_overdue(tx, pull):
            headline = f"{name} has waited a day to be merged: {_waiting_for(pull)}"
            yield _signal(pull, "pull_overdue", headline, "disown")
        elif not busy:
            yield _signal(pull, "pull_open", f"{name} {pull.title}: {_waiting_for(pull)}", group="watching")


def explain_pulls(fleet: Fleet, tx: Tx) -> Iterator[tuple[Row, Hold]]:
    for pull in tx.all(OPEN_PULLS):
        if pull.thread_id and not is_busy(tx, pull):
            why = _CALLED_OFF if is_called_off(tx, pull.thread_id) else _waiting_for(pull)
            hold = Hold(kind="pull_request", reason=f"{name_of(pull)} is open: {why}")
            yield tx.get(threads, pull.thread_id), hold


def _is_overdue(tx: Tx, pull: Row) -> bool:
    is_held = pull.ci in ("pending", "awaiting") or pull.hindrance in ("protected", "unstable")
    if not is_held or not pull.proposal_id or tx.now - pull.pushed_at <= DAY:
        return False
    return bool(tx.get(proposals, pull.proposal_id).payload.get("merge"))


def _waiting_for(pull: Row) -> str:
    if pull.disowned or pull.foreign_head:
        return "it is left to you"
    if pull.ci in ("red", "blocked"):
        return f"its CI {'fails' if pull.ci == 'red' else 'cannot run'} ({pull.ci_detail})"
    if pull.hindrance in ("conflict", "behind"):
        return "it is not up to date with its base"
    return _WAITS.get(pull.ci) or _WAITS.get(pull.hindrance) or "it is waiting to be merged"


def _signal(pull: Row, kind: str, headline: str, *verbs: str, **fields: str) -> Signal:
    remedies = [
        Remedy(
            label=verb.title(),
            action=f"pulls.{verb}",
            params={"project": pull.project, "number": pull.number},
            command=f"shiftboss {verb} {pull.number} --project {pull.project}",
        )
        for verb in verbs
    ]
    usual = {"group": "needs_you", "subject": name_of(pull), "detail": pull.url, "project": pull.project}
    return Signal.model_validate(
        usual | fields | {"kind": kind, "headline": headline, "since": pull.pushed_at, "remedies": remedies}
    )
