"""The demo's throwaway repository, home and script."""

import json
import os
from pathlib import Path

from shiftboss.git.command import Git

TASK = "Make greet.sh greet the name that it is given"

_FILES = {
    "README.md": "# greeter\n\nSays hello.\n",
    "greet.sh": '#!/bin/sh\necho "Hello, world!"\n',
    "test.sh": 'set -ex\n[ "$(sh greet.sh)" = "Hello, world!" ]\n',
}
_SCRIPT = [
    {
        "when": "failed",
        "steps": [
            {"say": "The check shows that I broke the greeting without a name. I'll give it a default."},
            {"shell": "printf '%s\\n' '#!/bin/sh' 'echo \"Hello, ${1:-world}!\"' > greet.sh"},
            {"shell": 'echo \'[ "$(sh greet.sh Ada)" = "Hello, Ada!" ]\' >> test.sh && sh test.sh'},
        ],
        "result": {
            "status": "done",
            "summary": "Greet the given name, or the world without one",
            "report": "greet.sh takes an optional name. test.sh covers both cases, and passes.",
        },
    },
    {
        "steps": [
            {"say": "I'll look at the script first."},
            {"shell": "cat greet.sh"},
            {"shell": "printf '%s\\n' '#!/bin/sh' 'echo \"Hello, $1!\"' > greet.sh"},
        ],
        "result": {"status": "done", "summary": "Greet the given name", "report": ""},
    },
]


def environment(root: Path) -> dict[str, str]:
    """From scratch, so that the demo can reach none of the operator's logins or settings."""
    return {"PATH": os.environ["PATH"], "HOME": str(root / "user"), "SHIFTBOSS_HOME": str(root / "home")} | {
        name: os.environ[name] for name in ("TERM", "LANG", "PYTHONPATH") if name in os.environ
    }


def build(root: Path) -> Path:
    """Returns the repository."""
    repository, account = root / "greeter", root / "account"
    for folder in (repository, account, root / "user", root / "home"):
        folder.mkdir()
    for name, text in _FILES.items():
        (repository / name).write_text(text)
    git = Git(repository)
    git("init", "--initial-branch=main")
    git("add", ".")
    git("-c", "user.name=Demo", "-c", "user.email=demo@example.invalid", "commit", "-m", "Say hello")
    (account / "script.json").write_text(json.dumps(_SCRIPT))
    (root / "home" / "fleet.toml").write_text(
        f'[accounts.scripted]\nprovider = "scripted"\nhome = {json.dumps(str(account))}\n\n'
        f'[projects.greeter]\npath = {json.dumps(str(repository))}\ncheck = "sh test.sh"\n'
    )
    return repository
