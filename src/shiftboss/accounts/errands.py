"""Threads that use an account itself, such as a ping. They belong to no agent of fleet.toml."""

from collections.abc import Sequence
from typing import Any

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Brief
from shiftboss.fleet.threads import finish
from shiftboss.fleet.workspaces import empty_workspace
from shiftboss.model.runs import Outcome
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import threads

# No name in fleet.toml can have brackets.
ERRAND_AGENT = "(accounts)"
_TIMEOUT = 90


class Errand:
    """An errand runs once. Its kind's `tidy` judges what came of it."""

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        if not (account := config.accounts.get(thread.account)):
            return []
        limits: dict[str, Any] = {"timeout": _TIMEOUT, "silence_timeout": _TIMEOUT}
        return [Agent(name=ERRAND_AGENT, accounts=[account.name], model=account.ping_model, **limits)]

    def conclude(self, fleet: Fleet, tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
        finish(tx, thread, outcome.status)


def errand_brief(fleet: Fleet, thread: Row, task: str, **errand: object) -> Brief:
    return Brief("", task, empty_workspace(fleet, thread.uid), result_schema=None, errand=errand)


def end_failed_errand(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    if run.agent == ERRAND_AGENT and outcome.status != "succeeded":
        finish(tx, tx.get(threads, run.thread_id), outcome.status)
