"""A second opinion: a read-only review of a commit by the other provider, made once for each commit."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.delivery.assessment import Opinion
from shiftboss.delivery.proposals import UNDECIDED, proposals_of
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import project_named
from shiftboss.fleet.prompts import packaged
from shiftboss.fleet.seams import Brief, Withdrawn
from shiftboss.fleet.threads import finish, open_thread, wake
from shiftboss.fleet.workspaces import project_workspace
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.runs import Outcome
from shiftboss.model.specs import RunSpec, Workspace
from shiftboss.model.text import clip, storable
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import opinions, proposals
from shiftboss.store.tables.work import runs, threads

KIND = "opinion"
# A gate is not kept from the operator for longer than this because the other provider has no quota.
MUST_START_WITHIN = HOUR
_LONGEST_RUN = 15 * MINUTE
_MAX_FINDINGS = 30


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


_FINDING = _object(
    severity={"type": "string", "enum": ["block", "warn", "nit"]},
    path={"type": ["string", "null"]},
    line={"type": ["integer", "null"]},
    text={"type": "string"},
)
_SCHEMA = _object(
    verdict={"type": "string", "enum": ["pass", "concerns", "block"]},
    summary={"type": "string"},
    findings={"type": "array", "items": _FINDING},
)


class OpinionKind:
    name = KIND
    has_tools = False

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        """The author's agent bears the cost, on whichever accounts belong to another provider."""
        author, others = (
            config.agents.get(thread.data["agent"]),
            _other_accounts(config, thread.data["provider"]),
        )
        return [author.model_copy(update={"accounts": others})] if author and others else []

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        data = thread.data
        with fleet.store.read() as tx:
            # A revision that changes nothing brings the same commit to another gate.
            undecided = proposals_of(tx, tx.get(proposals, data["proposal"]).thread_id, *UNDECIDED)
        if not (proposal := next((p for p in undecided if p.payload.get("commit") == data["commit"]), None)):
            raise Withdrawn("its gate was decided")
        project = project_named(fleet, thread.project)
        return Brief(
            instructions=packaged("second-opinion.md"),
            task=(
                f"Review `git diff {data['base']} HEAD`.\n\nThe task was: {proposal.title}\n\n"
                f"Its author says, which may be wrong:\n{proposal.summary}\n{proposal.report}"
            ),
            workspace=_without_setup(project_workspace(fleet, project, thread.uid, data["commit"], "review")),
            result_schema=_SCHEMA,
        )

    def conclude(self, fleet: Fleet, tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
        try:
            given = dict(outcome.tally.result)
            opinion = Opinion.model_validate(given | {"status": "done", "provider": run.provider})
        except (ValidationError, TypeError, ValueError):
            finish(tx, thread, "unreadable")
            return
        findings = [
            finding.model_dump() | {"text": storable(clip(finding.text, 2_000))}
            for finding in opinion.findings[:_MAX_FINDINGS]
        ]
        blocks = any(finding.severity == "block" for finding in opinion.findings)
        verdict = "block" if blocks or not opinion.verdict else opinion.verdict
        summary = clip(opinion.summary, 2_000)
        _store(
            tx,
            thread,
            status="done",
            provider=run.provider,
            verdict=verdict,
            summary=summary,
            findings=findings,
        )
        tx.record("opinion.given", f"{thread.title}: {verdict}", thread, verdict=verdict)
        finish(tx, thread, "done")

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        why = {
            "expired": "No account of another provider was free within an hour.",
            "withdrawn": "The gate was decided first.",
        }
        with fleet.store.write() as tx:
            summary = why.get(
                thread.reason, f"The review did not finish ({thread.reason.replace('_', ' ')})."
            )
            _store(tx, thread, status="unavailable", summary=summary)


def ask_for_opinion(fleet: Fleet, tx: Tx, proposal: Row, base: str) -> None:
    commit = proposal.payload["commit"]
    run = tx.all(runs.select().where(runs.c.thread_id == proposal.thread_id).order_by(runs.c.id))[-1]
    about = {"project": proposal.project, "commit_id": commit}
    tx.change(opinions.delete().filter_by(**about, status="unavailable"))
    if tx.find(opinions, **about):
        return
    if not _other_accounts(fleet.config, run.provider):
        tx.insert(
            opinions, **about, status="unavailable", summary=f"Every account belongs to {run.provider}."
        )
        return
    tx.insert(opinions, **about, status="pending")
    data = {
        "proposal": proposal.id,
        "commit": commit,
        "base": base,
        "agent": run.agent,
        "provider": run.provider,
    }
    key, title = f"{KIND}:{proposal.project}:{commit}", f"Second opinion on {proposal.title}"
    thread = open_thread(tx, KIND, key, title, project=proposal.project, data=data)
    wake(tx, thread.id, "second_opinion", not_after=tx.now + MUST_START_WITHIN, attended=run.attended)


def confine_reviewer(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    if thread.kind == KIND:
        # The author's model means nothing to another provider.
        spec.read_only, spec.model, spec.effort = True, None, None
        spec.limits.total = min(spec.limits.total, _LONGEST_RUN)


def give_up_quietly(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    """An opinion is advice. One that fails is missing from its gate, and is neither retried nor a stuck thread."""
    if run.reason == "second_opinion" and outcome.status != "succeeded":
        finish(tx, tx.get(threads, run.thread_id), outcome.failure or outcome.status)


def _other_accounts(config: Config, provider: str) -> list[str]:
    return [name for name, account in config.accounts.items() if account.provider != provider]


def _without_setup(workspace: Workspace) -> Workspace:
    """Set-up has the network, which an agent's commit must never get."""
    assert workspace.source
    return workspace.model_copy(update={"source": workspace.source.model_copy(update={"setup": None})})


def _store(tx: Tx, thread: Row, **values: Any) -> None:
    pending = {"project": thread.project, "commit_id": thread.data["commit"], "status": "pending"}
    tx.change(opinions.update().filter_by(**pending).values(values))
