"""A supervised command, known only by its folder, so that any daemon can pick it up."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from shiftboss.model.files import is_locked, locked, read_tail, write_atomically
from shiftboss.model.specs import Limits

_SUPERVISOR = str(Path(__file__).with_name("supervisor.py"))
# In the environment of the whole tree: the identity by which strays are found.
_MARK = "SHIFTBOSS_PROCESS"
_FOLLOW_EVERY = 0.25


class Exit(NamedTuple):
    code: int | None
    # `lost`: the supervisor itself was killed.
    reason: Literal["exited", "stopped", "killed", "lost", "silence", "total", "linger", "output"]


class Process:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.output = folder / "output"
        self.errors = folder / "errors"
        self._lock = folder / "lock"
        self._supervisor: subprocess.Popen[bytes] | None = None

    @property
    def begun(self) -> bool:
        return is_locked(self._lock) or (self.folder / "started").exists()

    @property
    def stop_requested(self) -> bool:
        return (self.folder / "stop").exists()

    def start(
        self,
        argv: list[str],
        env: Mapping[str, str],
        directory: Path,
        limits: Limits,
        *,
        stdin: str = "",
        result_line: Mapping[str, Any] | None = None,
        offline_line: Mapping[str, Any] | None = None,
    ) -> None:
        lines = {"result_line": dict(result_line or {}), "offline_line": dict(offline_line or {})}
        # Taken here and handed down, so there is no moment when the supervisor lives without it.
        with locked(self._lock) as lock:
            write_atomically(self.folder / "input", stdin)
            write_atomically(self.folder / "limits.json", json.dumps(limits.model_dump() | lines))
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", _SUPERVISOR, str(self.folder), str(lock), *argv],
                env={**env, _MARK: str(self.folder)},
                cwd=directory,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock],
                start_new_session=True,
            )

    def stop(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "stop").touch()

    def wait(self, meanwhile: Callable[[], None] | None = None) -> Exit:
        """Block until the whole tree has ended, calling `meanwhile` a few times a second."""
        waiter = threading.Thread(target=self._await_lock, daemon=True)
        waiter.start()
        waiter.join(_FOLLOW_EVERY if meanwhile else None)
        while meanwhile and waiter.is_alive():
            meanwhile()
            waiter.join(_FOLLOW_EVERY)
        record = json.loads(read_tail(self.folder / "exit.json", 1000) or "{}")
        if not record.get("reaped"):
            self._end_strays()
        return Exit(record.get("code"), record.get("reason", "stopped" if self.stop_requested else "lost"))

    def _await_lock(self) -> None:
        with locked(self._lock):
            if self._supervisor:
                self._supervisor.wait()

    def _end_strays(self) -> None:
        import psutil

        def is_ours(process: psutil.Process) -> bool:
            try:
                return process.environ().get(_MARK) == str(self.folder)
            except (psutil.Error, OSError):
                return False

        while marked := list(filter(is_ours, psutil.process_iter())):
            for process in marked:
                with suppress(psutil.Error):
                    for member in (process, *process.children(recursive=True)):
                        with suppress(psutil.Error):
                            member.kill()
