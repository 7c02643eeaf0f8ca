"""Roles: Markdown files whose body is an agent's instructions, and whose front matter is its defaults."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from shiftboss.config import front_matter
from shiftboss.config.fields import Duration, Name
from shiftboss.config.rails import Count, DailyRails, Dollars
from shiftboss.config.triggers import Names
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.files import fingerprint
from shiftboss.model.home import Home
from shiftboss.model.values import explain

PROMPTS = Path(__file__).parents[1] / "prompts"
LEAST_PRIVILEGED = "assistant"

# It becomes an argument of the CLI.
Word = Annotated[str, Field(pattern=r"^[^\s-]\S*$", max_length=200)]


class RoleDefaults(DailyRails):
    """What a role sets and an agent may override."""

    model: Word | None = None
    # By provider, where `model` is not set.
    models: dict[Literal["claude", "codex", "scripted"], Word] = {}
    effort: Word | None = None
    routines: Names = []
    read_only: bool = False
    on_note: Literal["beat", "ignore"] = "beat"
    timeout: Duration = 2 * HOUR
    silence_timeout: Duration = 20 * MINUTE
    max_dollars: Dollars = None
    max_turns: Count = None
    min_beat: Duration = 5 * MINUTE
    max_beat: Duration = 24 * HOUR
    # This many beats in a row with nothing to show, within the window, pause the agent.
    breaker: Count = 12
    breaker_window: Duration = 6 * HOUR


class Role(RoleDefaults):
    name: str
    description: str = ""
    # The built-in role whose tools it has, and whose defaults it starts from.
    extends: Name
    body: str
    path: str
    built_in: bool


def roles_folder(home: Home) -> Path:
    return home.root / "roles"


def roles_fingerprint(home: Home) -> object:
    return [(path, fingerprint(path)) for path in _files(roles_folder(home)).values()]


def role_names(home: Home) -> list[str]:
    return sorted({*_built_in_files(), *_files(roles_folder(home))})


def load_role(home: Home, name: str) -> Role:
    """The operator's own, or else the built-in one. Raises ValueError."""
    if path := _files(roles_folder(home)).get(name):
        return _read(name, path, built_in=False)
    if name in _built_in_files():
        return _built_in(name)
    raise ValueError(
        f"there is no role {name!r}. Use one of {', '.join(role_names(home))}, "
        f"or write {roles_folder(home) / name}.md"
    )


@cache
def ground_rules() -> str:
    return (PROMPTS / "rules.md").read_text(encoding="utf-8").strip()


def _files(folder: Path) -> dict[str, Path]:
    with suppress(OSError):
        paths = sorted(folder.iterdir())
        return {path.stem: path for path in paths if path.suffix.lower() == ".md" and path.name[0] != "."}
    return {}


@cache
def _built_in_files() -> dict[str, Path]:
    return _files(PROMPTS / "roles")


@cache
def _built_in(name: str) -> Role:
    return _read(name, _built_in_files()[name], built_in=True)


def _read(name: str, path: Path, *, built_in: bool) -> Role:
    try:
        keys, body = front_matter.split(front_matter.read_limited(path))
        extends = str(keys.get("extends", name if name in _built_in_files() else LEAST_PRIVILEGED))
        if extends not in _built_in_files():
            raise ValueError(f"extends: use one of {', '.join(_built_in_files())}")
        if not built_in:
            base = _built_in(extends)
            inherited = base.model_dump(include=set(RoleDefaults.model_fields), exclude_unset=True)
            keys, body = inherited | keys, body or base.body
        own = {"name": name, "extends": extends, "body": body, "path": str(path), "built_in": built_in}
        return Role.model_validate(keys | own)
    except ValidationError as error:
        raise ValueError(f"{path}: {explain(error)}") from None
    except (ValueError, OSError) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', error)}") from None
