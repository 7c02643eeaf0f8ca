"""fleet.toml on disk: reloaded when it changes, and edited without losing the operator's comments."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from shiftboss.config.fleet import Config
from shiftboss.config.roles import roles_fingerprint
from shiftboss.config.toml_text import read_toml
from shiftboss.model.errors import InvalidInput
from shiftboss.model.files import fingerprint, locked, write_atomically
from shiftboss.model.home import Home
from shiftboss.model.values import explain

MAX_BYTES = 1_000_000


def parse(text: str, home: Home | None = None, *, strict: bool = True) -> Config:
    """Roles are files in the home. Unless `strict`, a broken one is no error."""
    try:
        return Config.model_validate(read_toml(text), context={"home": home, "strict": strict})
    except ValidationError as error:
        raise InvalidInput(f"fleet.toml: {explain(error)}") from None
    except ValueError as error:
        raise InvalidInput(f"fleet.toml: not valid TOML: {error}") from None


class ConfigFile:
    """Serves the last good configuration; `error` says what is wrong with a newer one."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.error: str | None = None
        self._lock = threading.Lock()
        self._seen = self._fingerprint()
        try:
            self.current = self._load()
        except InvalidInput as error:
            self.error, kept = str(error), home.last_good_config
            self.current = parse(
                kept.read_text(encoding="utf-8") if kept.exists() else self.text(), home, strict=False
            )

    def refresh(self) -> bool:
        """Read the file again if it changed, and say whether it did."""
        with self._lock:
            seen = self._fingerprint()
            if seen == self._seen:
                return False
            self._seen = seen
            try:
                self.current, self.error = self._load(), None
            except InvalidInput as error:
                self.error = str(error)
            return True

    def text(self) -> str:
        try:
            if self.home.config.stat().st_size > MAX_BYTES:
                raise InvalidInput(f"fleet.toml is larger than {MAX_BYTES:,} bytes")
            return self.home.config.read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError as error:
            raise InvalidInput(f"fleet.toml is not UTF-8 (byte {error.start}): save it as UTF-8") from None
        except OSError as error:
            raise InvalidInput(f"fleet.toml cannot be read: {error.strerror}") from None

    @contextmanager
    def edit(self) -> Iterator[Any]:
        """Yield the file as a tomlkit document. It is saved only if the result is valid."""
        import tomlkit

        with locked(self.home.root / "fleet.lock"):
            before = self.text()
            parse(before, self.home)
            document = tomlkit.parse(before)
            yield document
            after = tomlkit.dumps(document)
            if len(after.encode(errors="replace")) > MAX_BYTES:
                raise InvalidInput(f"fleet.toml would be larger than {MAX_BYTES:,} bytes")
            parse(after, self.home)
            # Through a symlink, for those who keep the file with their dotfiles.
            write_atomically(self.home.config.resolve(), after, durable=True)
            self.refresh()

    def _fingerprint(self) -> object:
        return fingerprint(self.home.config), roles_fingerprint(self.home)

    def _load(self) -> Config:
        text = self.text()
        config = parse(text, self.home)
        kept = self.home.last_good_config
        if text != (kept.read_text(encoding="utf-8") if kept.exists() else ""):
            write_atomically(kept, text)
        return config


def section(document: Any, group: str, name: str) -> Any:
    """The table [group.name] of a document being edited, added if it is missing."""
    import tomlkit

    if group not in document:
        document[group] = tomlkit.table(is_super_table=True)
    if name not in document[group]:
        document[group][name] = {}
    return document[group][name]
