"""Where features plug into the one path. `daemon/wiring.py` lists every part."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from shiftboss.config.account import Account
from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.model.errors import Unavailable
from shiftboss.model.findings import Finding
from shiftboss.model.results import RESULT_SCHEMA
from shiftboss.model.runs import Outcome, Tally
from shiftboss.model.signals import Hold, Signal
from shiftboss.model.specs import RunSpec, Workspace
from shiftboss.runner.machine import Machine
from shiftboss.store.database import Row, Tx

if TYPE_CHECKING:
    from shiftboss.fleet.core import Fleet


class Brief(NamedTuple):
    """What a thread kind hands to a run. The task is sent once per session; after that, only notes are."""

    instructions: str
    task: str
    workspace: Workspace
    result_schema: dict[str, Any] | None = RESULT_SCHEMA
    errand: dict[str, Any] | None = None


class Withdrawn(Unavailable):
    """Raised by `prepare` when the work is gone after all. No run is counted, and the thread ends."""


class ThreadKind(Protocol):
    name: str

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        """Who may take a thread that has no agent yet, best first. Pure."""

    def prepare(self, fleet: "Fleet", thread: Row, agent: Agent) -> Brief:
        """May be slow, and is called again after a crash."""

    def conclude(self, fleet: "Fleet", tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
        """Write what follows from a run that succeeded. Rows only. Failures are handled elsewhere."""

    def tidy(self, fleet: "Fleet", thread: Row) -> None:
        """Slow work after the thread has ended and before it closes. Called again after a crash."""


class Performer(Protocol):
    """One class of proposal."""

    class_name: str

    def effect(self, fleet: "Fleet", proposal: Row) -> str:
        """Exactly what approving will do."""

    def perform(self, fleet: "Fleet", proposal: Row) -> dict[str, Any]:
        """Do the write, unless it turns out to be done already. Returns what to record."""

    def performed(self, fleet: "Fleet", tx: Tx, proposal: Row) -> None:
        """Write what follows, in the transaction that records the result."""


class Candidate(NamedTuple):
    """One way to start a wake. `wake` has the thread's columns, and the wake's as `wake_id`, `attended`..."""

    wake: Row
    agent: Agent
    account: Account


Judge: TypeAlias = Callable[[Candidate], Hold | None]
# Reads its facts once, and returns a pure function of them.
HoldRule: TypeAlias = Callable[["Fleet", Tx], Judge]
# Reads its facts once, and returns a function that orders the accounts for a new thread.
Router: TypeAlias = Callable[["Fleet", Tx], Callable[[Agent, list[Account]], list[Account]]]
# Brings rows and background tasks in line with each other, quickly. Returns when it is next due.
Reconciler: TypeAlias = Callable[["Fleet"], float | None]
# Called every second, so only a few `stat`s. A different answer starts a pass of the reconcilers.
Watch: TypeAlias = Callable[["Fleet"], object]
SignalSource: TypeAlias = Callable[["Fleet", Tx], Iterable[Signal]]
# For `why`: what holds a thread that has no wake.
Explainer: TypeAlias = Callable[["Fleet", Tx], Iterable[tuple[Row, Hold]]]
# The same for what has a name and no thread: an agent, a routine, a sensor, a queue.
SubjectExplainer: TypeAlias = Callable[["Fleet", Tx], Iterable[tuple[str, Hold]]]
# For `doctor`. May be slow.
Examiner: TypeAlias = Callable[["Fleet"], Iterable[Finding]]
# Adds to every run's spec, given the thread and the run. May be slow, and is called again after a crash.
SpecEditor: TypeAlias = Callable[["Fleet", Row, Row, RunSpec], None]
# Sees each live run's tally as it grows. Rows only.
ProgressObserver: TypeAlias = Callable[["Fleet", Tx, Row, Tally], None]
# Sees every run's outcome, in the transaction that closes the run. Rows only.
# True parks the thread: it is neither concluded nor retried.
RunObserver: TypeAlias = Callable[["Fleet", Tx, Row, Outcome], bool | None]
# Sees a decision ("approved", "revised", "rejected") on a gate before it is stored, and may refuse it.
DecisionObserver: TypeAlias = Callable[["Fleet", Tx, Row, str], None]
# Sees each new run, in the transaction that admits it. Rows only.
StartObserver: TypeAlias = Callable[["Fleet", Tx, Row], None]
# The way to another machine, by its name.
Transport: TypeAlias = Callable[["Fleet", str], Machine]


@dataclass(frozen=True)
class Parts:
    thread_kinds: Sequence[ThreadKind] = ()
    performers: Sequence[Performer] = ()
    hold_rules: Sequence[HoldRule] = ()
    routers: Sequence[Router] = ()
    reconcilers: Sequence[Reconciler] = ()
    watches: Sequence[Watch] = ()
    signal_sources: Sequence[SignalSource] = ()
    explainers: Sequence[Explainer] = ()
    subject_explainers: Sequence[SubjectExplainer] = ()
    examiners: Sequence[Examiner] = ()
    spec_editors: Sequence[SpecEditor] = ()
    transports: Sequence[Transport] = ()
    start_observers: Sequence[StartObserver] = ()
    progress_observers: Sequence[ProgressObserver] = ()
    run_observers: Sequence[RunObserver] = ()
    decision_observers: Sequence[DecisionObserver] = ()

    @classmethod
    def join(cls, *features: "Parts") -> "Parts":
        return cls(
            **{f.name: [part for each in features for part in getattr(each, f.name)] for f in fields(cls)}
        )
