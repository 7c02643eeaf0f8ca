"""Workflow files: the built-in ones, and the operator's in the home's `workflows` folder."""

from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from shiftboss.config.fields import Name, OneOrMore, Table
from shiftboss.config.toml_text import read_toml
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.home import Home
from shiftboss.model.values import Text, explain

MAX_BYTES = 100_000
MAX_NODES = 25


class Stage(Table):
    name: Name
    prompt: Text
    # One node for each of these. With neither this nor `each`, the stage is one node.
    focuses: Annotated[list[Text], OneOrMore] = Field([], max_length=MAX_NODES)
    # One node for each item of the stage before, up to `max_items`.
    each: bool = False
    max_items: int = Field(10, ge=1, le=MAX_NODES)
    # Its nodes are shown the titles of the project's open tickets.
    sees_backlog: bool = False

    @property
    def most_nodes(self) -> int:
        return self.max_items if self.each else len(self.focuses) or 1


class Definition(Table):
    description: Text
    # What the launch has to be told, as a question. Without it, an input is optional.
    input: Text | None = None
    output: Literal["report", "tickets"] = "report"
    max_usd: float = Field(20, gt=0, allow_inf_nan=False)
    max_tokens: int = Field(4_000_000, gt=0)
    stages: list[Stage] = Field(min_length=1, max_length=12)

    @model_validator(mode="after")
    def _runnable(self) -> Self:
        if self.stages[0].each:
            raise ValueError("the first stage has no items to fan out over: remove its `each`")
        if both := next((stage for stage in self.stages if stage.each and stage.focuses), None):
            raise ValueError(f"the stage {both.name} has both `each` and `focuses`")
        if len({stage.name for stage in self.stages}) < len(self.stages):
            raise ValueError("two stages have the same name")
        last = self.stages[-1]
        if self.output == "tickets" and (last.each or last.most_nodes > 1):
            raise ValueError('with output = "tickets", the last stage must be one node')
        return self


def definition_files(home: Home) -> dict[str, Traversable]:
    """By name. The operator's file replaces a built-in one."""
    folders: list[Traversable] = [files("shiftboss") / "prompts" / "workflows", home.root / "workflows"]
    found = (file for folder in folders if folder.is_dir() for file in folder.iterdir() if file.is_file())
    named = {f.name[:-5]: f for f in found if f.name.lower().endswith(".toml") and f.name[0] != "."}
    return dict(sorted(named.items()))


def load(home: Home, name: str) -> Definition:
    known = definition_files(home)
    if name not in known:
        raise UnknownTarget(f"There is no workflow {name[:80]!r}. Workflows: {', '.join(known)}.")
    file = known[name]
    try:
        with file.open("rb") as opened:
            content = opened.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InvalidInput(f"{file} is larger than {MAX_BYTES:,} bytes.")
        return Definition.model_validate(read_toml(content.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{file} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except ValidationError as error:
        raise InvalidInput(f"{file}: {explain(error)}") from None
    except ValueError as error:
        raise InvalidInput(f"{file} is not valid TOML: {error}") from None
    except OSError as error:
        raise InvalidInput(f"{file} cannot be read: {error.strerror}") from None
