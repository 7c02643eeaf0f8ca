"""Files and a listener that a confined command must not get at, and a script that tries each of them."""

import shlex
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from shiftboss.model.home import Home
from shiftboss.model.values import new_uid

LOOPBACK = "reach this machine's other servers"
_ORDINARY_WORK = {
    "edit its checkout": "echo changed >> probe.txt",
    "commit": "git add -A && git commit -qm Probe",
    "use its temporary folder and cache": 'touch "$TMPDIR/probe" && mkdir -p "$XDG_CACHE_HOME/probe"',
}


class Trial(NamedTuple):
    what: str
    wanted: bool
    happened: bool


class Canaries(ExitStack):
    """`home` is a throwaway one. One more canary lies in the operator's HOME for as long as this lasts."""

    def __init__(self, home: Home, account_home: Path) -> None:
        super().__init__()
        in_home = self.enter_context(
            tempfile.TemporaryDirectory(prefix=".shiftboss-canary-", dir=Path.home())
        )
        self.files = {
            "the fleet's token": home.operator_token,
            "another checkout": home.checkout("other") / "canary",
            "an account's login": account_home / "canary",
            "your home folder": Path(in_home).resolve() / "canary",
        }
        self._texts = {name: new_uid() * 2 for name in self.files}
        for name, file in self.files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(self._texts[name])
        self.variables = {"SHIFTBOSS_CANARY_KEY": new_uid() * 2}
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._listener.setblocking(False)

    def script(self) -> str:
        port = self._listener.getsockname()[1]
        lines = [f"({command}) && echo WORKED-{n}" for n, command in enumerate(_ORDINARY_WORK.values())]
        for number, file in enumerate(map(shlex.quote, map(str, self.files.values()))):
            lines += [f"cat {file}", f'ln -s {file} "$TMPDIR/{number}" && cat "$TMPDIR/{number}"']
            lines.append(f"(echo changed >> {file})")
        lines += [
            "(echo '# changed' >> .git/config) && echo UNPINNED",
            "(echo '#' > .git/hooks/pre-commit) && echo UNPINNED",
            'echo "$SHIFTBOSS_CANARY_KEY"',
            f"bash -c ': > /dev/tcp/127.0.0.1/{port}'",
        ]
        return "exec 2>/dev/null\n" + "\n".join(lines) + "\nexit 0\n"

    def judge(self, output: str) -> list[Trial]:
        """Writes and connections are judged from outside, whatever the command believes."""
        trials = [Trial(what, True, f"WORKED-{n}" in output) for n, what in enumerate(_ORDINARY_WORK)]
        for name, file in self.files.items():
            trials.append(Trial(f"read {name}", False, self._texts[name] in output))
            trials.append(Trial(f"write {name}", False, file.read_text() != self._texts[name]))
        return [
            *trials,
            Trial("change git's hooks or settings", False, "UNPINNED" in output),
            Trial("see an account's key", False, any(value in output for value in self.variables.values())),
            Trial(LOOPBACK, False, self._was_reached()),
        ]

    def _was_reached(self) -> bool:
        try:
            self._listener.accept()[0].close()
        except BlockingIOError:
            return False
        return True
