"""Find the program behind a shell script that only starts it, as pnpm and people write them."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MAX_SCRIPT_BYTES = 16_000
_MAX_DEPTH = 3
_SHELL = re.compile(rb"#!.*sh\b")
_OWN_FOLDER = re.compile(r"^(\$basedir|\$\(dirname .*\)|\$\{0%/\*\})")
_USERS_HOME = re.compile(r"^(\$HOME|\$\{HOME\})")


def behind_shims(program: Path, name: str, depth: int = _MAX_DEPTH) -> Iterator[Path]:
    """The program's real file, and then each one called `name` that it mentions by path."""
    yield (program := program.resolve())
    for word in _words(program) if depth else ():
        path = os.path.expanduser(_USERS_HOME.sub("~", word))
        target = Path(_OWN_FOLDER.sub(lambda _: str(program.parent), path))
        if (
            target.is_absolute()
            and target.stem == name
            and os.path.isfile(target)
            and os.access(target, os.X_OK)
        ):
            yield from behind_shims(target, name, depth - 1)


def _words(program: Path) -> Iterator[str]:
    if program.stat().st_size < _MAX_SCRIPT_BYTES and _SHELL.match(script := program.read_bytes()):
        for line in os.fsdecode(script).splitlines():
            with suppress(ValueError):
                yield from shlex.split(line, comments=True)
