"""The backlog's files at one commit, and the commit that follows from changing them."""

import os
import socket
import time
from collections.abc import Iterable, Sequence

from shiftboss.git.repository import Repository
from shiftboss.model.text import first_line

_MOST_REMEMBERED = 1_000
_MOST_READ_BY_PATH = 16
# Never written: fast-import needs a ref's name even for a commit that is to have none yet.
_NO_REF = "refs/shiftboss/draft"
_once_had: set[object] = set()


def decode(content: bytes) -> str:
    """Lossless, so that an edit keeps every byte of the lines that it does not change."""
    return content.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class Snapshot:
    def __init__(
        self, repository: Repository, tip: str | None, stored: dict[str, str | None] | None = None
    ) -> None:
        self.repository = repository
        self.tip = tip
        # None deletes a file.
        self.changes: dict[str, str | None] = {}
        # Snapshots of one tip share this, so that no file is read twice.
        self.stored = {} if stored is None else stored
        self._listed: set[str] = set()
        self._listing: dict[str, str] = {}

    def load(self, *paths: str) -> None:
        """Fetch several files at once, ahead of reading them."""
        if missing := [path for path in paths if path not in self.stored]:
            self.stored.update(dict.fromkeys(missing) | self.read_all(missing))

    def read(self, path: str) -> str | None:
        if path in self.changes:
            return self.changes[path]
        self.load(path)
        return self.stored[path]

    def read_all(self, paths: Sequence[str]) -> dict[str, str]:
        """Those that exist at the tip. They are not remembered, as there may be thousands."""
        if not self.tip or not paths:
            return {}
        if len(paths) <= _MOST_READ_BY_PATH:
            found = self.repository.git.read_files(self.tip, paths)
        else:
            # For each path git would search its folder again, which is quadratic.
            objects = self._objects({path.partition("/")[0] for path in paths})
            found = self.repository.read_blobs({path: objects[path] for path in paths if path in objects})
        return {path: decode(content) for path, content in found.items()}

    def write(self, path: str, text: str | None) -> None:
        if text != self.read(path):
            self.changes[path] = text

    def names(self, *folders: str) -> list[str]:
        """The paths of all files below these folders."""
        inside = tuple(f"{folder}/" for folder in folders)
        paths = dict.fromkeys((*self._objects(folders), *self.changes))
        return [p for p in paths if p.startswith(inside) and self.changes.get(p, "") is not None]

    def once_had(self, *patterns: str) -> bool:
        """What was once true stays so, and is asked of git only once."""
        key = (self.repository.path, patterns)
        paths = (f":(icase){pattern}" for pattern in patterns)
        if (
            key not in _once_had
            and self.tip
            and self.repository.git("rev-list", "-1", "--full-history", self.tip, "--", *paths)
        ):
            _once_had.add(key)
        return key in _once_had

    def last_changed(self, path: str) -> float:
        return float(
            self.repository.git(
                "log", "-1", "--no-show-signature", "--format=%ct", self.tip or "", "--", path
            )
            or 0
        )

    def after(self, tip: str) -> "Snapshot":
        """The snapshot of the commit that holds these changes."""
        kept = self.stored if len(self.stored) < _MOST_REMEMBERED else {}
        return Snapshot(self.repository, tip, kept | self.changes)

    def commit(
        self,
        ref: str | None,
        subject: str,
        *,
        automatic: bool,
        merging: str | None = None,
        entries: Iterable[tuple[str, str, str]] = (),
    ) -> str:
        """`entries` are (path, mode, object) to take as they are. A ref only ever moves forwards."""
        settings = self.repository.settings()
        name, email = (
            "".join(c for c in text if c not in "<>\n")
            for text in (settings.author_name, settings.author_email)
        )
        message = first_line(subject, 200) + (f"\n\nDaemon: {socket.gethostname()}" if automatic else "")
        stream = [
            encode(
                f"commit {ref or _NO_REF}\nmark :1\ncommitter {name} <{email}> {int(time.time())} +0000\n"
            ),
            _data(f"{message}\n"),
            *(f"{word} {c}\n".encode() for word, c in (("from", self.tip), ("merge", merging)) if c),
            *(b"M %b %b %b\n" % (mode.encode(), oid.encode(), _quoted(path)) for path, mode, oid in entries),
        ]
        for path, text in self.changes.items():
            quoted = _quoted(path)
            stream.append(
                b"D %b\n" % quoted if text is None else b"M 100644 inline %b\n%b" % (quoted, _data(text))
            )
        stream.append(b"\nget-mark :1\n" + (b"" if ref else f"reset {_NO_REF}\n\n".encode()) + b"done\n")
        # Refusing whatever is no fast-forward makes fast-import a compare-and-swap.
        return self.repository.git("fast-import", "--quiet", "--done", stdin=b"".join(stream))

    def _objects(self, folders: Iterable[str]) -> dict[str, str]:
        """At least those below these folders."""
        if self.tip and (unlisted := set(folders) - self._listed):
            self._listing |= self.repository.blobs(self.tip, *unlisted)
            self._listed |= unlisted
        return self._listing


def _data(text: str) -> bytes:
    content = encode(text)
    return b"data %d\n%b\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    return b'"%b"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
