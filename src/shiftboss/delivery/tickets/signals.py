"""What about a backlog needs the operator."""

from collections.abc import Iterator, Mapping

import sqlalchemy as sa

from shiftboss.backlog import claims, queue, tickets
from shiftboss.backlog.merging import conflicting_path
from shiftboss.config.project import Project
from shiftboss.delivery.tickets.backlogs import remembered
from shiftboss.delivery.tickets.index import Index
from shiftboss.fleet.core import Fleet
from shiftboss.model.signals import Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables import backlog as tables

_MOST_OF_A_KIND = 20


def backlog_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    names = {project.path: name for name, project in fleet.config.projects.items()}
    unreadable = sa.select(*tables.tickets.c["path", "problem"], tables.backlogs.c.repository).join(
        tables.backlogs
    )
    unreadable = unreadable.where(
        tables.tickets.c.problem.is_not(None), tables.backlogs.c.repository.in_(names)
    )
    for row in tx.all(unreadable.order_by(tables.tickets.c.path).limit(_MOST_OF_A_KIND)):
        headline = f"Correct {row.path}: {row.problem}"
        yield _signal("unreadable_ticket", names[row.repository], row.path, headline, "Other tickets go on.")
    for repository, copies in tx.all(sa.select(*tables.backlogs.c["repository", "conflicts"])):
        if project := names.get(repository):
            yield from (_conflict(project, copy) for copy in copies[:_MOST_OF_A_KIND])
    for name in names.values():
        yield from remembered(fleet, name).signals[:_MOST_OF_A_KIND]


def queue_signals(
    project: Project, index: Index, entries: Mapping[str, queue.Entry], threads: Mapping[str, Row], now: float
) -> Iterator[Signal]:
    """Entries that would wait for ever."""
    name, at_work = project.name, {key for key, thread in threads.items() if thread.state != "done"}
    if problem := queue.problem(index.snapshot):
        yield _signal("unreadable_queue", name, queue.PATH, f"Correct {queue.PATH}: {problem}")
    for key, thread in threads.items():
        if thread.state == "done" or key not in entries:
            continue
        hold, subject = thread.data["hold"] or {}, f"t{thread.id}"
        if hold.get("kind") == "missing" or (hold.get("kind") == "unreadable" and not thread.data["ticket"]):
            params, command = {"thread": subject}, f"shiftboss dismiss {subject}"
            dismiss = Remedy(label="Dismiss", action="threads.dismiss", params=params, command=command)
            yield _signal(
                "broken_entry", name, subject, f"Correct the backlog: {hold['reason']}", "", dismiss
            )
        for parent in thread.data["after"]:
            path, stem = parent["ticket"], tickets.stem(parent["ticket"])
            is_in_hand = tickets.queue_key(path) in entries or tickets.queue_key(path) in at_work
            if not (is_in_hand or parent["delivered"] or index.live_claim(claims.path_for(path), now)):
                params, command = (
                    {"project": name, "ticket": path},
                    f"shiftboss queue add --project {name} {stem}",
                )
                yield _signal(
                    "parent_not_queued",
                    name,
                    subject,
                    f"Queue or close {stem}: {thread.title} waits on it",
                    "Once it is closed, what waits on it starts from the default branch.",
                    Remedy(label="Queue it", action="queue.add", params=params, command=command),
                )


def _conflict(project: str, copy: str) -> Signal:
    path = conflicting_path(copy)
    remedies = (
        Remedy(
            label=label,
            action="backlog.resolve",
            params={"project": project, "path": copy, "keep": keep},
            command=f"shiftboss backlog resolve --project {project} --keep {keep} {copy}",
        )
        for label, keep in (("Keep the current one", "current"), ("Take the other", "other"))
    )
    headline = f"Choose between two versions of {path}"
    return _signal(
        "backlog_conflict", project, copy, headline, f"The other one is kept as {copy}.", *remedies
    )


def _signal(
    kind: str, project: str, subject: str, headline: str, detail: str = "", *remedies: Remedy
) -> Signal:
    about = {"subject": subject, "project": project, "headline": headline, "detail": detail}
    return Signal.model_validate({"kind": kind, "group": "needs_you", "remedies": list(remedies), **about})
