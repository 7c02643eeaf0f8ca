"""Back a fleet up to one file, and restore it."""

import os
import shutil
import sqlite3
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import tomlkit

from shiftboss.cluster.archives import extract_plain
from shiftboss.cluster.dockets import end_if_unknown
from shiftboss.cluster.ownership import claim_database
from shiftboss.cluster.relocation import open_store
from shiftboss.config.file import ConfigFile
from shiftboss.config.fleet import Config
from shiftboss.git.command import Git
from shiftboss.model.errors import InvalidInput
from shiftboss.model.files import locked, write_atomically
from shiftboss.model.home import Home
from shiftboss.store.database import Store, StoreUnavailable
from shiftboss.store.tables.browsers import browsers
from shiftboss.store.tables.work import runs
from shiftboss.store.transfer import copy_rows

_ROWS = "rows.db"
# Allow-lists: the home also holds accounts' logins and our own secrets, which no backup may.
# The operator writes these, and may keep them with their dotfiles, so links are followed.
_HANDWRITTEN = ("roles", "routines", "workflows")
_TEXTS = ("documents", "notebooks", *_HANDWRITTEN)
# These only ever grow, so a restore overwrites nothing in them.
_GROWING = ("mirrors", "runs")
# Of a run, what is needed to read it and to see how it ended. Its other files may hold its token.
_KEPT_OF_RUN = ("input", "output", "errors", "started", "exit.json")
# A restore must not let a browser back in that was signed out.
_ACCESS = (browsers,)


def back_up(home: Home, archive: Path) -> int:
    """While the fleet runs. Rows come first, so every commit and transcript that they name is in the files."""
    config = ConfigFile(home).current
    with tempfile.TemporaryDirectory(dir=archive.parent, prefix=".shiftboss-") as scratch:
        rows, draft = Path(scratch, _ROWS), Path(scratch, "draft")
        with open_store(home, config.database) as source, closing(Store(rows, time.time)) as target:
            copied = copy_rows(source, target, leave=_ACCESS)
        draft.touch(0o600)
        with tarfile.open(draft, "w:gz", compresslevel=1, dereference=True) as tar:
            tar.add(rows, _ROWS)
            for path in (home.config, home.last_good_config, *_kept_paths(home, config)):
                with suppress(FileNotFoundError):
                    tar.add(path, str(path.relative_to(home.root)), recursive=False)
        os.replace(draft, archive)
    return copied


@contextmanager
def unpacked(home: Home, archive: Path) -> Iterator[Home]:
    """The backup's files, once they are known to be whole and readable by this version."""
    home.create()
    with tempfile.TemporaryDirectory(dir=home.root, prefix=".restore-") as scratch:
        try:
            with tarfile.open(archive, "r:gz") as tar:
                tar.getmember(_ROWS)
                extract_plain(tar, Path(scratch))
        except (tarfile.TarError, KeyError, EOFError, zlib.error) as error:
            raise InvalidInput(f"{archive} is not a whole Shiftboss backup: {error}") from None
        Store(Path(scratch, _ROWS), time.time).close()
        yield Home(Path(scratch))


def save_present_state(home: Home) -> Path:
    """With no daemon running. A damaged SQLite file, the likeliest reason to restore, is set aside whole."""
    # Runs outlive their daemon.
    for lock in home.root.glob("runs/*/lock"):
        with locked(lock):
            pass
    archive = home.root / f"before-restore-{time.time_ns() // 1_000_000}.tar.gz"
    try:
        back_up(home, archive)
    except StoreUnavailable as error:
        code = getattr(getattr(error.__cause__, "orig", None), "sqlite_errorcode", 0) & 0xFF
        if code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        for part in list(home.root.glob(f"{home.database.name}*")):
            part.rename(home.root / f"{archive.name.removesuffix('.tar.gz')}-{part.name}")
        back_up(home, archive)
    return archive


def restore(home: Home, backup: Home) -> int:
    """With no daemon running. Rows are replaced; files are added to, so no commit made since is lost."""
    database, document = ConfigFile(home).current.database, _configuration(backup)
    with closing(Store(backup.root / _ROWS, time.time)) as source, open_store(home, database) as target:
        claim_database(home, target)
        for name in (*_GROWING, *_TEXTS):
            if (backup.root / name).exists():
                _put_back(backup.root / name, home.root / name, overwrite=name in _TEXTS)
        for clone in list(backup.root.glob("clones/*")):
            _put_clone_back(clone, home.root / "clones" / clone.name)
        with source.read() as tx:
            for run in tx.all(runs.select().where(runs.c.status == "running", runs.c.machine.is_not(None))):
                end_if_unknown(home.run(run.uid), f"It was live on {run.machine} when the backup was made.")
        copied = copy_rows(source, target, leave=_ACCESS)
    # The rows went into this home's database, whichever one the backup came from.
    document.pop("database", None)
    document.update({"database": database} if database else {})
    write_atomically(home.config.resolve(), tomlkit.dumps(document), durable=True)
    return copied


def _configuration(backup: Home) -> tomlkit.TOMLDocument:
    """The backup may have caught fleet.toml in the middle of an edit."""
    for file in (backup.config, backup.last_good_config):
        with suppress(FileNotFoundError, ValueError):
            return tomlkit.parse(file.read_text(encoding="utf-8-sig"))
    return tomlkit.document()


def _kept_paths(home: Home, config: Config) -> Iterator[Path]:
    homes = (Path(account.home).resolve() for account in config.accounts.values() if account.home)
    logins = [home.root / "accounts", *homes]
    # A project with a `url` has its backlog and its delivered branches in our clone, and perhaps nowhere else.
    for folder in (
        *(home.root / name for name in (*_GROWING, *_TEXTS)),
        *home.root.glob("clones/[!.]*/.git"),
    ):
        is_git = folder.name in ("mirrors", ".git")
        for path in _walk(folder, logins, follow_links=folder.name in _HANDWRITTEN):
            is_lock = is_git and path.suffix == ".lock"
            if path.is_dir() or not (is_lock or (folder.name == "runs" and path.name not in _KEPT_OF_RUN)):
                yield path


def _walk(
    folder: Path, logins: list[Path], *, follow_links: bool, above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    real = folder.resolve()
    if real in above or any(map(real.is_relative_to, logins)):
        return
    with suppress(FileNotFoundError):
        # Refs before objects: nothing is pruned, so what a ref names is then sure to be there.
        entries = sorted(folder.iterdir(), key=lambda entry: entry.name == "objects")
        yield folder
        for entry in entries:
            if entry.is_symlink() and (not follow_links or any(map(entry.resolve().is_relative_to, logins))):
                continue
            if entry.is_dir():
                yield from _walk(entry, logins, follow_links=follow_links, above=(*above, real))
            elif entry.is_file():
                yield entry


def _put_back(source: Path, target: Path, *, overwrite: bool) -> None:
    def copy(old: str, new: str) -> None:
        if overwrite or not os.path.exists(new):
            # Through a link that still leads somewhere.
            shutil.move(old, os.path.realpath(new) if os.path.exists(new) else new)

    shutil.copytree(source, target, copy_function=copy, dirs_exist_ok=True)


def _put_clone_back(source: Path, target: Path) -> None:
    """One that is still there has later work, like any other repository of the operator's."""
    if not target.exists():
        Git(source).attempt("reset", "--quiet", "--hard")
        target.parent.mkdir(exist_ok=True)
        shutil.move(source, target)
