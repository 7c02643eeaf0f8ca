"""What commits change: which files, in which modes, and whether a secret is among it."""

import re
from collections.abc import Iterator

from shiftboss.delivery.assessment import FoundSecret
from shiftboss.git.large_files import pointers
from shiftboss.git.mirror import Mirror
from shiftboss.model.secrets import find_secrets
from shiftboss.model.values import Value

_SYMLINK, _SUBMODULE, _ABSENT = "120000", "160000", "000000"
_STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}
_MAX_SECRETS = 50
_LARGE_FILE_BYTES_SCANNED = 32 * 1024 * 1024


class ChangedFile(Value):
    path: str
    # added, modified, deleted or renamed
    status: str
    # None for a binary file.
    added: int | None
    removed: int | None
    renamed_from: str | None
    old_mode: str | None
    new_mode: str | None
    # Where it points, if it is now a symbolic link.
    symlink: str | None = None
    submodule: bool = False


def changed_files(mirror: Mirror, base: str, commit: str) -> list[ChangedFile]:
    """Includes those inside submodules."""
    return [file for span in mirror.spans(base, commit) for file in _changed_in(mirror, *span)]


def _changed_in(mirror: Mirror, folder: str, base: str, commit: str) -> list[ChangedFile]:
    listed = mirror.git.raw("diff", "--raw", "-z", "--no-abbrev", "--find-renames", base, commit, "--")
    fields, files = iter(listed.decode(errors="replace").split("\0")[:-1]), []
    for about, change in zip(fields, mirror.changes(base, commit), strict=True):
        old_mode, new_mode, _, blob, status = about.removeprefix(":").split()
        for _ in range(2 if status[0] in "RC" else 1):
            next(fields)
        file = ChangedFile(
            path=folder + change.path,
            status=_STATUSES.get(status[0], "modified"),
            added=change.added,
            removed=change.removed,
            renamed_from=change.renamed_from and folder + change.renamed_from,
            old_mode=None if old_mode == _ABSENT else old_mode,
            new_mode=None if new_mode == _ABSENT else new_mode,
            submodule=_SUBMODULE in (old_mode, new_mode),
        )
        if new_mode == _SYMLINK:
            file.symlink = mirror.git.raw("cat-file", "blob", blob)[:4096].decode(errors="replace")
        files.append(file)
    return files


def paths_in_history(mirror: Mirror, published: str, commit: str) -> set[str]:
    """Also those that a later commit changed back, since a push carries every commit."""
    names = ("log", "--format=", "--cc", "--name-only", "--no-renames", "-z")
    return {
        folder + path
        for folder, old, new in mirror.spans(published, commit)
        for path in mirror.git.raw(*names, new, f"^{old}", "--").decode(errors="replace").split("\0")
        if path
    }


def secrets_in_history(mirror: Mirror, published: str, commit: str) -> list[FoundSecret]:
    """In the messages and added lines of every commit that a push would carry, and of its submodules."""
    spans = mirror.spans(published, commit)
    found = [secret for span in spans for secret in _secrets_in_log(mirror, *span)]
    return [*found, *_secrets_in_large_files(mirror, published, commit)][:_MAX_SECRETS]


def _secrets_in_large_files(mirror: Mirror, published: str, commit: str) -> Iterator[FoundSecret]:
    sizes = pointers(mirror.git, commit, f"^{published}") if mirror.large_files.exists() else {}
    left = _LARGE_FILE_BYTES_SCANNED
    for oid in sorted(sizes, key=sizes.__getitem__):
        for file in mirror.large_files.glob(f"{oid[:2]}/*/{oid}"):
            if (left := left - file.stat().st_size) < 0:
                return
            for kind, line in find_secrets(file.read_text("utf-8", "replace")):
                yield FoundSecret(kind=kind, commit=commit, path=f"the LFS object {oid[:10]}", line=line)


def _secrets_in_log(mirror: Mirror, folder: str, published: str, commit: str) -> list[FoundSecret]:
    """Binary files included."""
    log = mirror.git.raw(
        *("-c", "core.quotePath=false", "log", "--format=commit %H%n%w(0,1,1)%B", "--unified=0", "--text"),
        *(
            "--patch",
            "--cc",
            "--find-renames",
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
        ),
        *(commit, f"^{published}", "--"),
    )
    texts: list[str] = []
    places: list[tuple[str, str | None, int]] = []
    # In a hunk, each line begins with one mark for each parent. Outside one, `marks` is 0.
    current, path, number, marks = commit, None, 1, 0
    for line in log.decode(errors="replace").split("\n"):
        if line.startswith("commit "):
            current, path, number, marks = line.split()[1], None, 1, 0
        elif line.startswith("diff "):
            path, marks = "", 0
        elif line.startswith("@@") and (hunk := re.match(r"@(@+) [-\d, ]+\+(\d+)", line)):
            marks, number = len(hunk[1]), int(hunk[2])
        elif not marks and line.startswith("+++ "):
            path = folder + line[4:].rstrip("\t").strip('"').removeprefix("b/")
        elif path is None or (marks and line[:1] in " +" and "-" not in line[:marks]):
            if line.startswith("+" * marks):
                texts.append(line[marks:])
                places.append((current, path, number))
            number += 1
    return [
        FoundSecret(kind=kind, commit=place[0], path=place[1], line=place[2])
        for kind, line in find_secrets("\n".join(texts))[:_MAX_SECRETS]
        for place in [places[line - 1]]
    ]
