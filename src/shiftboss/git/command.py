"""Run git."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from shiftboss.model.errors import Refusal
from shiftboss.model.text import clip

# A shell inside a hook or a rebase would otherwise point us at another repository.
_REDIRECTS = frozenset(
    {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"}
)
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_NO_SIDE_EFFECTS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
# For our own repositories: the operator's filters, templates and aliases have no business there.
NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class GitError(Refusal):
    pass


class Git:
    """Git in one directory. Never point it at a checkout that an agent has used."""

    def __init__(self, directory: Path, env: Mapping[str, str] | None = None) -> None:
        self.directory = directory
        self.env = dict(env or {})

    def __call__(self, *args: str, stdin: bytes = b"", timeout: float = 600) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, timeout=timeout)).rstrip("\n")

    def attempt(self, *args: str, timeout: float = 600) -> str | None:
        """The output, or None if git says no."""
        try:
            return self(*args, timeout=timeout)
        except GitError:
            return None

    def raw(self, *args: str, stdin: bytes = b"", timeout: float = 600, prefix: Sequence[str] = ()) -> bytes:
        verb = next((arg for arg in args if not arg.startswith("-") and "=" not in arg), args[0])
        settings = [part for setting in _NO_SIDE_EFFECTS for part in ("-c", setting)]
        inherited = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
        try:
            process = subprocess.Popen(
                [*prefix, "git", "-C", str(self.directory), *settings, *args],
                env=inherited | _UNATTENDED | self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # No terminal for ssh to prompt on, and one group to end.
                start_new_session=True,
            )
        except FileNotFoundError:
            raise GitError("git is not installed, or not on PATH") from None
        with process:
            try:
                output, errors = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise GitError(f"git {verb} took more than {timeout:.0f} s in {self.directory}") from None
        if process.returncode:
            raise GitError(f"git {verb} failed: {clip(errors.decode(errors='replace').strip(), 1000)}")
        return output

    def resolve(self, revision: str) -> str | None:
        return self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def common_directory(self) -> Path:
        if (usual := self.directory / ".git").is_dir():
            return usual
        return Path(self("rev-parse", "--path-format=absolute", "--git-common-dir"))

    def read_files(self, commit: str, paths: Sequence[str]) -> dict[str, bytes]:
        """The files that exist among these, read by one process."""
        paths = [path for path in paths if "\n" not in path]
        request = b"".join(os.fsencode(f"{commit}:{path}\n") for path in paths)
        output, files, position = self.raw("cat-file", "--batch", stdin=request), {}, 0
        for path in paths:
            end = output.index(b"\n", position)
            *_, kind, size = output[position:end].split()
            position = end + 1
            if size.isdigit():
                if kind == b"blob":
                    files[path] = output[position : position + int(size)]
                position += int(size) + 1
        return files
