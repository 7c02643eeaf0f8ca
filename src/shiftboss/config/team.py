"""The keys of fleet.toml for the team: who may delegate, who may message whom, and subject documents."""

from typing import Annotated

from pydantic import AfterValidator

from shiftboss.config.fields import AbsolutePath, Name, OneOrMore, Table, check_name

EVERYTHING = "*"
MAX_PATH_BYTES = 200
MAX_PATH_PARTS = 8


def check_document_path(path: str) -> str:
    parts = path.split("/")
    if len(path.encode(errors="replace")) > MAX_PATH_BYTES or len(parts) > MAX_PATH_PARTS:
        raise ValueError(f"a path has at most {MAX_PATH_BYTES} bytes and {MAX_PATH_PARTS} parts")
    if not path.isprintable() or set(path) & set("\\*") or any(part[:1] in ("", ".") for part in parts):
        raise ValueError(f"{path!r} must be a plain relative path, with no part that starts with a dot")
    if not path.endswith(".md"):
        raise ValueError(f"{path!r} must end in .md")
    return path


def _granted_path(entry: str) -> str:
    try:
        if entry != EVERYTHING:
            check_document_path(f"{entry}a.md" if entry.endswith("/") else entry)
    except ValueError:
        raise ValueError(f'{entry!r} must be a file ("plan.md"), a folder ("notes/") or "*"') from None
    return entry


def _peer(name: str) -> str:
    return name if name == EVERYTHING else check_name(name)


Paths = Annotated[list[Annotated[str, AfterValidator(_granted_path)]], OneOrMore]


class DocumentAccess(Table):
    """What one agent may do in one root. Whatever it may change, it may also read."""

    read: Paths = []
    create: Paths = []
    propose: Paths = []
    write: Paths = []


class DocumentRoot(Table):
    # By default, a folder in the home.
    path: AbsolutePath | None = None
    agents: dict[Name, DocumentAccess] = {}


class Teamwork(Table):
    """The keys of [agents.NAME]."""

    delegate: bool = False
    # Whom it may send a message. Anyone may reply to one.
    peers: Annotated[list[Annotated[str, AfterValidator(_peer)]], OneOrMore] = []


class Team(Table):
    advisors: bool = True
    documents: dict[Name, DocumentRoot] = {}
