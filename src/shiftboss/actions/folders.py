"""Look for a repository among the operator's folders."""

import os
from pathlib import Path

from pydantic import Field

from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput, Unavailable, UnknownTarget
from shiftboss.model.text import storable
from shiftboss.model.values import Value

_MOST_FOLDERS = 500


class Place(Value):
    # Without one, the first of the roots.
    path: str | None = Field(None, max_length=4096, pattern=r"^[^\x00]*$")


class Folder(Value):
    name: str
    path: str
    is_repository: bool
    # Its name in fleet.toml, if it is there.
    project: str | None


class Listing(Value):
    roots: list[str]
    here: Folder
    parent: str | None
    # Repositories first.
    folders: list[Folder]
    left_out: int


@action("folders.list", callers=[OPERATOR], writes=False)
def list_folders(fleet: Fleet, caller: Caller, params: Place) -> Listing:
    """The folders in one folder, within `browse_roots`, and which of them are git repositories."""
    roots = [Path(root) for root in fleet.config.browse_roots] or [Path.home().resolve()]
    projects = {project.path: name for name, project in fleet.config.projects.items()}

    def is_allowed(path: Path) -> bool:
        return any(path.is_relative_to(root) for root in roots)

    def describe(path: Path) -> Folder:
        real = os.path.realpath(path)
        is_repository = os.path.exists(os.path.join(real, ".git"))
        return Folder(
            name=path.name or "/", path=real, is_repository=is_repository, project=projects.get(real)
        )

    here = Path(os.path.realpath(roots[0] / os.path.expanduser((params.path or "").strip())))
    if not is_allowed(here):
        raise InvalidInput(
            f"{here} is outside {', '.join(map(str, roots))}. Add it to browse_roots in fleet.toml."
        )
    try:
        inside = [path for path in here.iterdir() if not path.name.startswith(".") and os.path.isdir(path)]
    except (FileNotFoundError, NotADirectoryError):
        raise UnknownTarget(f"There is no folder {here}.") from None
    except OSError as error:
        raise Unavailable(f"{here} cannot be read: {error.strerror}") from None
    # fleet.toml cannot hold a name that is not UTF-8.
    usable = [describe(path) for path in inside if storable(path.name) == path.name]
    folders = [folder for folder in usable if is_allowed(Path(folder.path))]
    folders.sort(key=lambda folder: (not folder.is_repository, folder.name.casefold()))
    return Listing(
        roots=list(map(str, roots)),
        here=describe(here),
        parent=str(here.parent) if here != here.parent and is_allowed(here.parent) else None,
        folders=folders[:_MOST_FOLDERS],
        left_out=max(0, len(folders) - _MOST_FOLDERS),
    )
