"""The demo's throwaway repository, home and script."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from shiftboss.git.command import Git

TASK = "Make greet.sh greet the name that it is given"

_FILES = {
    "README.md": "# greeter\n\nSays hello.\n",
    "greet.sh": '#!/bin/sh\necho "Hello, world!"\n',
    "cases.txt": "|Hello, world!\n",
    "test.sh": """set -e
while IFS="|" read -r name wanted; do
  echo "greet.sh $name: $(sh greet.sh $name)"
  [ "$(sh greet.sh $name)" = "$wanted" ]
done < cases.txt
""",
}
_SCRIPT = [
    {
        "when": "failed",
        "steps": [
            {"say": "The check shows that I broke the greeting without a name. I'll give it a default."},
            {"shell": "printf '%s\\n' '#!/bin/sh' 'echo \"Hello, ${1:-world}!\"' > greet.sh"},
            {"shell": "echo 'Ada|Hello, Ada!' >> cases.txt && sh test.sh"},
        ],
        "result": {
            "status": "done",
            "summary": "Greet the given name, or the world without one",
            "report": "greet.sh takes an optional name. The check covers both cases, and passes.",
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
    kept = {name: os.environ[name] for name in ("PATH", "TERM", "LANG", "PYTHONPATH") if name in os.environ}
    # The one diff is short, and a pager would hide the story so far.
    return kept | {"HOME": str(root / "user"), "SHIFTBOSS_HOME": str(root / "home"), "PAGER": "cat"}


def build(root: Path, later_turns: Sequence[object]) -> Path:
    """Returns the repository."""
    repository, account = root / "greeter", root / "account"
    account.mkdir()
    make_repository(repository, _FILES)
    (account / "script.json").write_text(json.dumps([*_SCRIPT, *later_turns]))
    home, path = (json.dumps(str(folder), ensure_ascii=False) for folder in (account, repository))
    with (root / "home" / "fleet.toml").open("a", encoding="utf-8") as config:
        config.write(
            f'\n[accounts.scripted]\nprovider = "scripted"\nhome = {home}\nstart_spacing = 0\n\n'
            f'[projects.greeter]\npath = {path}\ncheck = "sh test.sh"\n\n'
            '[agents.greeter-worker]\nrole = "worker"\nproject = "greeter"\naccounts = ["scripted"]\n'
        )
    return repository


def make_repository(path: Path, files: Mapping[str, str], changes: Sequence[str] = ()) -> None:
    """After the first commit, one for each of the changes, which adds it to the changelog."""
    for name, text in {"CHANGELOG.md": "# Changes\n\n", **files}.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text, encoding="utf-8")
    git = Git(path)
    git("init", "--initial-branch=main")
    git("config", "user.name", "Demo")
    git("config", "user.email", "demo@example.invalid")
    git("add", ".")
    git("commit", "-m", "Begin")
    for change in reversed(changes):
        with (path / "CHANGELOG.md").open("a", encoding="utf-8") as changelog:
            changelog.write(f"- {change}\n")
        git("commit", "--all", "-m", change)
