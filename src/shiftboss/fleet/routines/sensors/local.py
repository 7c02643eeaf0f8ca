"""The kinds of sensor that look at this machine: a command, files, a git ref, and the other sensors."""

import hashlib
import os
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from shiftboss.config.fields import AbsolutePath, OneOrMore, Table, Variable
from shiftboss.config.scheduling import Sensor
from shiftboss.config.triggers import duration
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import newest_base, project_named, repository_of
from shiftboss.fleet.routines.probes import MAX_OUTPUT_BYTES, probe
from shiftboss.fleet.routines.sensors.polling import MAX_ITEMS, armed_sensors, stored
from shiftboss.fleet.routines.sensors.protocol import Reading
from shiftboss.git.repository import Repository
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.errors import Refusal

_HASHED_UP_TO = 10_000_000
_GRACE = 5 * MINUTE


class CommandSensor:
    """Each line that it prints is an item."""

    name = "command"
    reports_first = True

    class Options(Table):
        command: str = Field(min_length=1)
        network: bool = False
        readable: Annotated[list[AbsolutePath], OneOrMore] = []
        pass_env: Annotated[list[Variable], OneOrMore] = []

    def poll(self, fleet: Fleet, sensor: Sensor, options: Options, memo: dict[str, Any]) -> Reading:
        printed = probe(
            fleet,
            f"sensor:{sensor.name}",
            options.command,
            project=sensor.project,
            network=options.network,
            env={name: os.environ[name] for name in options.pass_env if name in os.environ},
            readable=options.readable,
        )
        if printed.cut:
            raise Refusal(f"It printed more than {MAX_OUTPUT_BYTES:,} bytes. Filter its output.")
        return Reading({line: line for line in map(str.strip, printed.text.splitlines()) if line})


class FileSensor:
    """A file, or the files of a folder: each one that appears, changes or goes."""

    name = "file"
    reports_first = False

    class Options(Table):
        path: AbsolutePath
        # In a folder.
        pattern: str = Field("*", pattern=r"^[^/]")

    def poll(self, fleet: Fleet, sensor: Sensor, options: Options, memo: dict[str, Any]) -> Reading:
        root, before = Path(options.path), memo.get("files", {})
        found = filter(Path.is_file, root.glob(options.pattern) if root.is_dir() else [root])
        files = {str(path): _version(path, before.get(str(path))) for path in islice(found, MAX_ITEMS + 1)}
        items = {
            f"{path} {version[1]}": f"{'Changed' if path in before else 'New'}: {path}"
            for path, version in files.items()
        }
        return Reading(items | {path: f"Removed: {path}" for path in before.keys() - files}, {"files": files})


def _version(path: Path, last: list[str] | None) -> list[str]:
    """Its size and time, and a hash of its content, so that saving it unchanged is no news."""
    status = path.stat()
    stamp = f"{status.st_size} {status.st_mtime_ns}"
    if last and last[0] == stamp:
        return last
    if status.st_size > _HASHED_UP_TO:
        return [stamp, stamp]
    return [stamp, hashlib.sha256(path.read_bytes()).hexdigest()[:20]]


class GitSensor:
    """A project's default branch, or the refs that match a pattern."""

    name = "git"
    reports_first = False

    class Options(Table):
        # In place of the sensor's `project`.
        path: AbsolutePath | None = None
        ref: str | None = Field(None, pattern=r"^[^\s-]\S*$")
        # A remote's name or URL, whose refs are watched instead of the local ones.
        remote: str | None = Field(None, pattern=r"^[^\s-]")

    def poll(self, fleet: Fleet, sensor: Sensor, options: Options, memo: dict[str, Any]) -> Reading:
        project = project_named(fleet, sensor.project) if sensor.project else None
        if not (options.path or project or options.remote):
            raise Refusal("Give it a `project`, a `path` or a `remote`.")
        repository = Repository(Path(options.path or fleet.home.root))
        if project and not options.path:
            repository = repository_of(fleet, project)
        if options.ref or options.remote:
            pattern = options.ref or "HEAD"
            listed = repository.git("ls-remote", "--", options.remote or ".", pattern, timeout=60)
            pairs = (line.split("\t") for line in listed.splitlines() if not line.endswith("^{}"))
            # A bare name also matches the remote-tracking refs and our own, which only repeat it.
            spaces = ("HEAD", "refs/heads/", "refs/tags/", *(["refs/"] if "/" in pattern else []))
            refs = {name: commit for commit, name in pairs if name.startswith(spaces)}
            if not refs and not set(pattern) & set("*?["):
                raise Refusal(f"There is no ref {pattern}.")
        else:
            base = newest_base(fleet, repository, repository.settings(), project.branch if project else None)
            refs = {base.name: base.commit}
        items, before = {}, memo.get("refs", {})
        for name, commit in refs.items():
            text = f"{name} is now at {commit[:10]}"
            if before.get(name, commit) != commit:
                span = f"{before[name]}..{commit}"
                text += "\n" + (repository.git.attempt("log", "-20", "--format=%h %s", span, "--") or "")
            # A remote's new commits are not fetched, so they may have no subjects here.
            items[f"{name} {commit}"] = text.strip()
        return Reading(items, {"refs": refs})


class DeadmanSensor:
    """Other sensors that have stopped giving readings. Each is reported again once a day."""

    name = "deadman"
    reports_first = True

    class Options(Table):
        pass

    def poll(self, fleet: Fleet, sensor: Sensor, options: Options, memo: dict[str, Any]) -> Reading:
        with fleet.store.read() as tx:
            rows, now = stored(tx), tx.now
        # While the machine slept or the daemon was down, no sensor could have spoken.
        awake = now - memo.get("polled_at", -DAY) <= 2 * sensor.every + _GRACE
        since = memo["awake_since"] if awake else now
        items = {}
        for armed in armed_sensors(fleet):
            other, row = armed.sensor, rows.get(armed.sensor.name)
            if other.name == sensor.name or not row or not row.succeeded_at:
                continue
            if now - max(row.succeeded_at, since) > 2 * other.every + _GRACE:
                silence, cause = now - row.succeeded_at, armed.problem or row.error or "its poll does not end"
                items[f"{other.name} {row.succeeded_at} {silence // DAY}"] = (
                    f"The sensor {other.name} has given no reading for {duration(silence)}: {cause}"
                )
        return Reading(items, {"polled_at": now, "awake_since": since})
