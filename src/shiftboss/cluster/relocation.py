"""A fleet's data as a whole: move it to another database, back it up, restore it."""

import os
import shutil
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import tomlkit

from shiftboss.cluster.ownership import claim_database
from shiftboss.config.file import ConfigFile
from shiftboss.config.fleet import Config
from shiftboss.model.errors import InvalidInput
from shiftboss.model.files import write_atomically
from shiftboss.model.home import Home
from shiftboss.store.database import Store
from shiftboss.store.transfer import copy_rows, is_empty

_ROWS = "rows.db"
# An allow-list: the home also holds accounts' logins and our own secrets, which no backup may.
_KEPT = ("mirrors", "runs", "projects", "documents", "notebooks", "roles", "routines", "workflows")
# Of a run, what is needed to read it and to see how it ended. Its other files may hold its token.
_KEPT_OF_RUN = ("input", "output", "errors", "started", "exit.json")


def open_store(home: Home, database: str | None) -> closing[Store]:
    home.create()
    return closing(Store(database or home.database, time.time))


def move_database(home: Home, url: str) -> int:
    """With no daemon running. The original stays as it is. Returns how many rows were copied."""
    file = ConfigFile(home)
    if urlsplit(url).password or "password=" in url:
        raise InvalidInput(
            "fleet.toml holds no secret. Put the password in ~/.pgpass or PGPASSWORD, not in the URL."
        )
    if file.error:
        raise InvalidInput(file.error)
    with open_store(home, file.current.database) as source, open_store(home, url) as target:
        if not is_empty(target):
            raise InvalidInput("That database holds a fleet already. Name an empty one.")
        claim_database(home, target)
        copied = copy_rows(source, target)
    with file.edit() as document:
        document["database"] = url
    return copied


def back_up(home: Home, archive: Path) -> int:
    """While the fleet runs. Rows come first, so every commit and transcript that they name is in the files."""
    config = ConfigFile(home).current
    with tempfile.TemporaryDirectory(dir=archive.parent, prefix=".shiftboss-") as scratch:
        rows, draft = Path(scratch, _ROWS), Path(scratch, "draft")
        with open_store(home, config.database) as source, closing(Store(rows, time.time)) as target:
            copied = copy_rows(source, target)
        draft.touch(0o600)
        with tarfile.open(draft, "w:gz", compresslevel=1) as tar:
            tar.add(rows, _ROWS)
            if home.config.exists():
                tar.add(home.config.resolve(), home.config.name)
            for path in _kept_paths(home, config):
                with suppress(FileNotFoundError):
                    tar.add(path, str(path.relative_to(home.root)), recursive=False)
        os.replace(draft, archive)
    return copied


def restore(home: Home, archive: Path) -> int:
    """With no daemon running. Rows are replaced; files are added to, so no commit made since is lost."""
    home.create()
    with tempfile.TemporaryDirectory(dir=home.root, prefix=".restore-") as scratch:
        unpacked = Path(scratch)
        try:
            with tarfile.open(archive, "r:gz") as tar:
                tar.getmember(_ROWS)
                tar.extractall(unpacked, filter="data")
        except (tarfile.TarError, KeyError, EOFError, zlib.error) as error:
            raise InvalidInput(f"{archive} is not a whole Shiftboss backup: {error}") from None
        database = ConfigFile(home).current.database
        with closing(Store(unpacked / _ROWS, time.time)) as source, open_store(home, database) as target:
            claim_database(home, target)
            for name in _KEPT:
                if (unpacked / name).exists():
                    _put_back(unpacked / name, home.root / name)
            copied = copy_rows(source, target)
        theirs = unpacked / home.config.name
        text = theirs.read_text(encoding="utf-8-sig") if theirs.exists() else ""
    # The rows went into this home's database, whichever one the backup came from.
    document = tomlkit.parse(text)
    document.pop("database", None)
    document.update({"database": database} if database else {})
    write_atomically(home.config.resolve(), tomlkit.dumps(document), durable=True)
    return copied


def _kept_paths(home: Home, config: Config) -> Iterator[Path]:
    logins = {Path(account.home) for account in config.accounts.values() if account.home}
    for top in _KEPT:
        for parent, folders, files in os.walk(home.root / top):
            # Refs before objects: nothing is pruned, so what a ref names is then sure to be there.
            folders[:] = sorted(
                (f for f in folders if Path(parent, f) not in logins), key=lambda f: f == "objects"
            )
            yield Path(parent)
            wanted = (
                name
                for name in files
                if not name.endswith(".lock") and (top != "runs" or name in _KEPT_OF_RUN)
            )
            yield from (path for name in wanted if not (path := Path(parent, name)).is_symlink())


def _put_back(source: Path, target: Path) -> None:
    def copy(old: str, new: str) -> None:
        # Objects and transcripts only ever grow, and a mirror's refs keep later work from being lost.
        if not (os.path.exists(new) and target.name in ("mirrors", "runs", "projects")):
            os.replace(old, new)

    shutil.copytree(source, target, copy_function=copy, dirs_exist_ok=True)
