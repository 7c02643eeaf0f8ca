"""Watches one command on behalf of a daemon that may die: `supervisor.py FOLDER LOCK_FD COMMAND...`

It inherits FOLDER/lock, so the lock is held exactly as long as it lives. In FOLDER it reads `input`,
`limits.json` and `stop`, and writes `started`, `output`, `errors` and `exit.json`.
Standard library only, and the command starts before anything slow is imported.
"""

import os
import sys
import time

POLL = 0.2
GRACE = 5
MAX_OUTPUT_BYTES = 2**30
_PR_SET_CHILD_SUBREAPER = 36
_SIGPIPE, _SIGXFSZ = 13, 25


def spawn(folder: str, argv: list[str]) -> int:
    appending = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, f"{folder}/input", os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, f"{folder}/output", appending, 0o600),
        (os.POSIX_SPAWN_OPEN, 2, f"{folder}/errors", appending, 0o600),
    ]
    # Python ignores these two signals, and a child would inherit that.
    return os.posix_spawnp(
        argv[0], argv, os.environ, file_actions=streams, setpgroup=0, setsigdef=(_SIGPIPE, _SIGXFSZ)
    )


def adopt_orphans() -> bool:
    """Make every descendant ours to find, however it detaches itself."""
    if sys.platform != "linux":
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


class Deadlines:
    """Counts only the time in which the machine is awake and online."""

    def __init__(self, folder: str) -> None:
        import json

        with open(f"{folder}/limits.json", encoding="utf-8") as file:
            self.limits = json.load(file)
        self.folder = folder
        self.total = self.silence = 0.0
        self.since_result: float | None = None
        self.offline = False
        self.size = self.offset = 0

    def advance(self, seconds: float) -> str | None:
        """The deadline that has passed, if one has."""
        # A long gap between two looks is a suspension that the clock counted after all.
        seconds = min(seconds, 10 * POLL)
        self.total += 0 if self.offline else seconds
        self.silence += seconds
        if self.since_result is not None:
            self.since_result += seconds
        size = os.stat(f"{self.folder}/output").st_size
        if size + os.stat(f"{self.folder}/errors").st_size > MAX_OUTPUT_BYTES:
            return "output"
        if size != self.size:
            self.size, self.silence = size, 0
            self._read_new_lines()
        if self.since_result is not None:
            return "linger" if self.since_result > self.limits["linger"] else None
        if self.total > self.limits["total"]:
            return "total"
        return "silence" if self.silence > self.limits["silence"] else None

    def _read_new_lines(self) -> None:
        if not self.limits["result_line"]:
            return
        with open(f"{self.folder}/output", "rb") as output:
            output.seek(self.offset)
            for line in output:
                if not line.endswith(b"\n"):
                    return
                self.offset += len(line)
                self.offline = _matches(line, self.limits["offline_line"])
                if self.since_result is None and _matches(line, self.limits["result_line"]):
                    self.since_result = 0


def _matches(line: bytes, wanted: dict[str, object] | None) -> bool:
    import json

    if not wanted or not all(json.dumps(value).encode() in line for value in wanted.values()):
        return False
    try:
        return bool(wanted.items() <= json.loads(line.decode(errors="replace")).items())
    except (ValueError, AttributeError, RecursionError):
        return False


def watch(folder: str, child: int) -> tuple[int, str]:
    """Wait for the child's end, bringing it about if need be. Returns its status, and why it ended."""
    import select
    import signal

    wakeups, notifier = os.pipe()
    os.set_blocking(notifier, False)
    signal.set_wakeup_fd(notifier, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    deadlines, last_look = Deadlines(folder), time.monotonic()
    reason, kill_at = None, 0.0
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == child:
            return os.waitstatus_to_exitcode(status), reason or "exited"
        if ended:
            continue
        signals = os.read(wakeups, 256) if select.select([wakeups], [], [], POLL)[0] else b""
        now = time.monotonic()
        if reason is None:
            if os.path.exists(f"{folder}/stop"):
                reason = "stopped"
            elif set(signals) - {signal.SIGCHLD}:
                reason = "killed"
            else:
                reason, last_look = deadlines.advance(now - last_look), now
            if reason:
                kill_at = now + GRACE
                _signal(-child, signal.SIGTERM)
        elif now > kill_at:
            _signal(-child, signal.SIGKILL)


def end_descendants() -> None:
    """Each killed process hands its own children up to us, until there are none."""
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                with open(f"/proc/{pid}/stat", "rb") as file:
                    parent = int(file.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                continue
            if parent == os.getpid():
                _signal(int(pid), 9)
        time.sleep(0.005)


def _signal(target: int, number: int) -> None:
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return


def main(folder: str, lock: str, *argv: str) -> None:
    os.set_inheritable(int(lock), False)
    # Fails if the command was ever started, so that it cannot run twice.
    os.close(os.open(f"{folder}/started", os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    reaped = adopt_orphans()
    try:
        child = spawn(folder, list(argv))
    except OSError as error:
        with open(f"{folder}/errors", "a", encoding="utf-8") as errors:
            print(f"{argv[0]}: {error.strerror}", file=errors)
        code, reason = 127, "exited"
    else:
        code, reason = watch(folder, child)
        if reaped:
            end_descendants()
        else:
            _signal(-child, 9)
    with open(f"{folder}/exit.draft", "w", encoding="utf-8") as file:
        file.write(f'{{"code": {code}, "reason": "{reason}", "reaped": {int(reaped)}}}')
    os.replace(f"{folder}/exit.draft", f"{folder}/exit.json")


if __name__ == "__main__":
    main(*sys.argv[1:])
    # Skip the interpreter's clean-up: the daemon is waiting for the lock.
    os._exit(0)
