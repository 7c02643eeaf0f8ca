"""The proposals that finish a green pull request of ours: marking it ready, and merging it."""

from shiftboss.delivery.assessment import Assessment, Risk
from shiftboss.delivery.forge.pulls import name_of
from shiftboss.delivery.proposals import UNDECIDED, proposals_of, propose_for_thread
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.pulls import pulls
from shiftboss.store.tables.work import threads

_VERBS = {"merge": "Merge", "ready_pr": "Mark ready for review"}


def propose_once(tx: Tx, pull: Row, class_name: str, **more: str) -> None:
    for earlier in proposals_of(tx, pull.thread_id, *UNDECIDED, "approved", "performed", "rejected"):
        if earlier.class_name == class_name and earlier.payload["head"] == pull.head:
            if earlier.state != "open" or more.items() <= earlier.payload.items():
                return
            # Its method or its base branch has changed.
            tx.update(proposals, earlier.id, state="superseded")
    pushed = tx.get(proposals, pull.proposal_id)
    payload = {"repository": pull.repository, "number": pull.number, "head": pull.head, **more}
    payload |= {"approvedCommit": pushed.payload["commit"], "upstream": pushed.payload.get("upstream", False)}
    target, risk = pushed.payload["target"], Assessment.of(pushed).risk
    if (pushed.result["head"], target) != (pull.head, more.get("target", target)):
        risk = Risk(level="high", reasons=["Someone else has changed its commits or its base branch"])
    else:
        payload["base"] = pushed.payload["base"]
        if class_name == "merge" and _has_missed_ci(tx, pull):
            risk = Risk(level="high", reasons=["No CI ran for this commit, although it did for earlier ones"])
        elif class_name == "merge" and (doubted := _doubted_since(tx, pushed)):
            risk = Risk(
                level="high", reasons=[f"You {doubted.state} g{doubted.id}, and nothing was pushed since"]
            )
        elif pushed.payload.get("merge") and pushed.decided_by == "operator":
            payload["approvedWith"] = f"g{pushed.id}"
    propose_for_thread(
        tx,
        tx.get(threads, pull.thread_id),
        class_name,
        payload,
        title=f"{_VERBS[class_name]} {name_of(pull)}: {pull.title}",
        summary="Its CI is green." if pull.ci == "green" else "It has no CI.",
        assessment=Assessment(risk=risk),
    )


def _doubted_since(tx: Tx, pushed: Row) -> Row | None:
    """A repair that was turned down leaves unmended what it was for, and a merge that was sent back is a no."""
    later = (
        each for each in proposals_of(tx, pushed.thread_id, "rejected", "revised") if each.id > pushed.id
    )
    return next((each for each in later if each.class_name in ("pr_maintain", "merge")), None)


def _has_missed_ci(tx: Tx, pull: Row) -> bool:
    if pull.ci != "none":
        return False
    earlier = pulls.select().where(pulls.c.repository == pull.repository, pulls.c.id < pull.id)
    recent = tx.all(earlier.order_by(pulls.c.id.desc()).limit(5))
    return "ci_failed" in pull.sent_back or any(each.ci in ("green", "red") for each in recent)
