"""Jobs: confined commands that use no model, such as set-up and checks."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from shiftboss.model.files import read_tail, remove_tree
from shiftboss.model.home import Home
from shiftboss.model.specs import Limits, Workspace
from shiftboss.model.values import new_uid
from shiftboss.runner.process import Exit, Process
from shiftboss.sandbox.confine import confine_job
from shiftboss.sandbox.policy import Policy, network_variables, policy_for, private_temp

LOG_TAIL_BYTES = 16_000
_TRIES_WHEN_KILLED = 3


class JobResult(NamedTuple):
    passed: bool
    log: str


class Jobs:
    def __init__(self, home: Home, most_at_once: Callable[[], int]) -> None:
        self.home = home
        self._most_at_once = most_at_once
        self._running = Counter[bool]()
        self._changed = threading.Condition()

    def run(
        self,
        folder: Path,
        workspace: Workspace,
        command: str,
        *,
        timeout: float,
        network: bool = False,
        is_check: bool = False,
        env: dict[str, str] | None = None,
        adjust: Callable[[Policy], Policy] = lambda policy: policy,
    ) -> JobResult:
        """Run a shell command in the workspace. Called again with the same folder, it adopts that job."""
        for tries_left in reversed(range(_TRIES_WHEN_KILLED)):
            process = Process(folder)
            with self._slot(is_check), private_temp(f"{workspace.uid}-job") as temp:
                if not process.begun:
                    folder.mkdir(parents=True, exist_ok=True)
                    if process.stop_requested or Process(folder.parent).stop_requested:
                        return JobResult(False, "Stopped.")
                    policy = adjust(replace(policy_for(self.home, workspace, temp), open_network=network))
                    policy = replace(
                        policy, env={"CI": "true"} | network_variables(policy) | policy.env | (env or {})
                    )
                    launch = confine_job(policy, ["/bin/sh", "-c", 'exec /bin/sh -c "$0" 2>&1', command])
                    process.start(*launch, policy.directory, Limits(silence=timeout, total=timeout))
                ending = process.wait()
            # A reboot or a kill says nothing about the code.
            if ending.reason not in ("lost", "killed") or not tries_left:
                break
            remove_tree(folder.rename(folder.with_name(new_uid())))
        log = read_tail(process.output, LOG_TAIL_BYTES) + read_tail(process.errors, 2_000)
        return JobResult(ending == Exit(0, "exited"), log + _last_words(ending, timeout))

    @contextmanager
    def _slot(self, is_check: bool) -> Iterator[None]:
        """Checks take turns among themselves, so that a long one never keeps a run from its checkout."""
        with self._changed:
            self._changed.wait_for(lambda: self._running[is_check] < self._most_at_once())
            self._running[is_check] += 1
        try:
            yield
        finally:
            with self._changed:
                self._running[is_check] -= 1
                self._changed.notify_all()


def stop_jobs(folder: Path) -> None:
    """Stop the jobs that have their folders in this one, and start no more there."""
    Process(folder).stop()
    for step in filter(Path.is_dir, folder.iterdir()):
        Process(step).stop()


def _last_words(ending: Exit, timeout: float) -> str:
    if ending.reason == "exited":
        return f"\n[exit status {ending.code}]" if ending.code else ""
    if ending.reason in ("total", "silence"):
        return f"\n[ended after its time limit of {timeout:.0f} s]"
    return "\n[ended for writing too much]" if ending.reason == "output" else f"\n[{ending.reason}]"
