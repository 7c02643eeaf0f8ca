"""The files of one root. Every step is taken from an open directory, and none follows a link."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from shiftboss.config.team import MAX_PATH_PARTS, check_document_path
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.values import new_uid

MAX_BYTES = 64 * 1024
MAX_ENTRIES = 5_000
_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def revision_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def check_size(path: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InvalidInput(f"{path} is too large: a document has at most {MAX_BYTES:,} bytes.")


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def read(self, path: str) -> str | None:
        """None if there is no such document."""
        with suppress(FileNotFoundError), self._parent(path) as (parent, name):
            # Without O_NONBLOCK, opening a named pipe would never return.
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
            try:
                if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                    raise InvalidInput(f"{path} is not an ordinary file.")
                content = os.read(descriptor, MAX_BYTES + 1)
            finally:
                os.close(descriptor)
            check_size(path, len(content))
            try:
                return content.decode("utf-8-sig")
            except UnicodeDecodeError as error:
                raise InvalidInput(f"{path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
        return None

    def write(self, path: str, text: str, *, new: bool) -> None:
        """Readers see the old text or the new one. A new document never replaces a file."""
        with self._parent(path, create=True) as (parent, name):
            draft = f".{new_uid()}.draft"
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent)
            try:
                with open(descriptor, "wb") as file:
                    if not new:
                        os.fchmod(descriptor, stat.S_IMODE(os.lstat(name, dir_fd=parent).st_mode))
                    file.write(text.encode())
                    file.flush()
                    os.fsync(descriptor)
                (os.link if new else os.replace)(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=parent)

    def paths(self) -> list[str]:
        found, seen = [], 0
        for directory, folders, files in os.walk(self.root) if not self.root.is_symlink() else ():
            inside = Path(directory).relative_to(self.root)
            folders[:] = [f for f in folders if f[0] != "." and len(inside.parts) + 1 < MAX_PATH_PARTS]
            seen += len(folders) + len(files)
            if seen > MAX_ENTRIES:
                raise Unavailable(f"A root has at most {MAX_ENTRIES:,} entries. Choose a smaller folder.")
            for name in files:
                with suppress(ValueError, OSError):
                    if stat.S_ISREG(Path(directory, name).lstat().st_mode):
                        found.append(check_document_path((inside / name).as_posix()))
        return sorted(found)

    @contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        *folders, name = check_document_path(path).split("/")
        try:
            with ExitStack() as opened:
                if create:
                    self.root.mkdir(parents=True, exist_ok=True)
                parent = os.open(self.root, _DIRECTORY)
                opened.callback(os.close, parent)
                for folder in folders:
                    if create:
                        with suppress(FileExistsError):
                            os.mkdir(folder, dir_fd=parent)
                    parent = os.open(folder, _DIRECTORY, dir_fd=parent)
                    opened.callback(os.close, parent)
                yield parent, name
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.ENOTDIR):
                raise InvalidInput(
                    f"{path} leads through a link or a file. Links are not followed."
                ) from None
            if error.errno == errno.ENOENT and not create:
                raise
            raise Unavailable(f"{path} cannot be used: {error.strerror}.") from None
