"""Read a failed job's log for what the sandbox kept from it, and say which line would allow that."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from shiftboss.config.project import Project
from shiftboss.model.text import first_line
from shiftboss.sandbox.policy import Policy
from shiftboss.sandbox.toolchains import SYSTEM, is_within

_MOST_HINTS = 4
_UNREACHABLE = re.compile(
    r"blocked domain: '([^']+)'|(?:resolve host(?:name)?:?|ENOTFOUND|EAI_AGAIN|dial tcp: lookup) '?([\w.-]+\.\w+)"
    r"|ConnectionPool\(host='([^']+)'"
    r"|(?:[Ff]ailed to (?:fetch|download)|ENOTCACHED|request to).{0,80}?https?://([\w.-]+)"
)
_REFUSED_PORT = re.compile(
    r"ECONNREFUSED \S*:(\d+)|port (\d+)\b.{0,60}(?:refused|[Cc]ouldn't connect)"
    r"|:(\d+)\b.{0,30}[Cc]onnection refused"
)
_UNAUTHORISED = re.compile(
    r"\bE40[13]\b|\b40[13]\b.{0,20}(?:Unauthori[sz]ed|Forbidden|Error)|ENEEDAUTH", re.I
)
_CANNOT_WRITE = re.compile(r"Read-only file system|EROFS", re.I)
_CANNOT_READ = re.compile(r"No such file|ENOENT|not found|cannot open|can't open|not permitted|denied", re.I)
_MISSING_COMMAND = re.compile(r"(?:^|: )([\w.+-]+): (?:command )?not found", re.M)
_MISSING_MODULE = re.compile(r"No module named '?(\w+)(?![\w.])")
_NO_NETWORK = re.compile(r"failure in name resolution|EAI_AGAIN|Could not resolve host|nodename nor servname")
_COMPLAINT = re.compile(r"\berr(or)?\b|\bERR_|\bfail(ed|ure)\b|\bfatal\b|\w(Error|Exception):", re.I)
_MAX_LINE = 1000
CREDENTIAL_FILES = (
    *("~/.npmrc", "~/.yarnrc.yml", "~/.netrc", "~/.config/pip/pip.conf", "~/.pip/pip.conf"),
    *("~/.config/uv/uv.toml", "~/.cargo/credentials.toml"),
)


def toml_line(key: str, values: list[str] | str) -> str:
    if isinstance(values, str):
        return f"{key} = {json.dumps(values, ensure_ascii=False)}"
    home = f"{Path.home().resolve()}/"
    short = [f"~/{value.removeprefix(home)}" if value.startswith(home) else value for value in values]
    return f"{key} = {json.dumps(list(dict.fromkeys(short)), ensure_ascii=False)}"


def hints(project: Project, policy: Policy, log: str, *, had_network: bool) -> list[str]:
    """Each is a sentence that ends in a line for the project's table. The operator decides."""
    lines = [line[:_MAX_LINE] for line in log.splitlines()]
    found = [*_known_troubles(project, log), *_paths(project, policy, lines)]
    found += [] if had_network else _hosts(project, lines)
    if _UNAUTHORISED.search(log):
        files = [os.path.expanduser(name) for name in CREDENTIAL_FILES]
        if unused := [file for file in files if os.path.exists(file) and file not in project.setup_files]:
            found.append(
                f"A registry refused it. Add: {toml_line('setup_files', project.setup_files + unused)}"
            )
    for command in _MISSING_COMMAND.findall("\n".join(lines)):
        found.append(
            f"{command} is not on the daemon's PATH. Install it, or run: shiftboss down && shiftboss up"
        )
    return list(dict.fromkeys(found))[:_MOST_HINTS]


def likely_cause(log: str) -> str:
    """That there was no network, or the first line that complains, or else the last that the command wrote."""
    lines = [line.strip(" \t|") for line in log.splitlines() if not line.startswith(("$ ", "[exit status"))]
    said = [line[:_MAX_LINE] for line in lines if line]
    causes = (*filter(_NO_NETWORK.search, said), *filter(_COMPLAINT.search, said), *said[-1:], log)
    return first_line(causes[0], 200)


def setup_with_hooks(project: Project) -> str:
    return toml_line("setup", " && ".join(filter(None, (project.setup, "pre-commit install-hooks"))))


def _known_troubles(project: Project, log: str) -> Iterator[str]:
    if re.search(r"ensurepip is not\s+available", log):
        yield "This Python cannot make virtual environments. Run: sudo apt-get install python3-venv"
    if module := _MISSING_MODULE.search(log):
        yield f"Set-up does not install the module {module[1]}. Add its package to `setup`."
    if re.search(r"\[INFO\] (Initializing|Installing) environment for", log) and "pre-commit" not in (
        project.setup or ""
    ):
        yield f"Your hooks run offline, so set-up has to install them. Use: {setup_with_hooks(project)}"


def _hosts(project: Project, lines: list[str]) -> Iterator[str]:
    for line in lines:
        for host in (host.lower() for groups in _UNREACHABLE.findall(line) for host in groups if host):
            if host not in (*project.domains, "localhost", "127.0.0.1"):
                yield f"{host} is blocked. Add: {toml_line('domains', [*project.domains, host])}"
        for port in (port for groups in _REFUSED_PORT.findall(line) for port in groups if port):
            yield f"Port {port} is outside the sandbox. Add: services.local-{port}.port = {port}"


def _paths(project: Project, policy: Policy, lines: list[str]) -> Iterator[str]:
    for line in lines:
        writing = bool(_CANNOT_WRITE.search(line))
        for path in _existing_paths(line) if writing or _CANNOT_READ.search(line) else ():
            if is_within(path, ("/dev", "/proc", *policy.writable)) or any(
                is_within(h, [path]) for h in policy.hidden
            ):
                continue
            if is_within(path, [project.path]):
                continue
            if writing:
                yield f"{path} is read-only. Add: {toml_line('writable', [*project.writable, str(path)])}"
            elif not policy.shows(path) and not is_within(path, SYSTEM):
                yield f"{path} is hidden. Add: {toml_line('readable', [*project.readable, str(path)])}"
        if _CANNOT_READ.search(line):
            for name in re.findall(r"(?<![\w.])\.env[\w.]*\w|(?<![\w.])\.env\b", line):
                if Path(project.path, name).is_file() and name not in project.copies:
                    yield f"{name} is not in a checkout. Add: {toml_line('copy', [*project.copies, name])}"


def _existing_paths(line: str) -> Iterator[Path]:
    """A path may have spaces in it, so take the longest run of words that is one."""
    for rest in re.findall(r"(?:^|(?<=[\s'\"`(=‘]))(?=(/[^'\"`’:]+))", line):
        words = rest.split(" ")
        candidates = (" ".join(words[:end]).rstrip(".,;)") for end in range(len(words), 0, -1))
        if _CANNOT_WRITE.search(line):
            candidates = (name for each in candidates for name in (each, os.path.dirname(each)))
        if longest := next(filter(os.path.exists, candidates), None):
            yield Path(longest)
