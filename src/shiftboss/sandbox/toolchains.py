"""The operator's tools, as paths that a sandbox must show."""

import os
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path

from shiftboss.model.files import fingerprint

# Every sandbox shows these.
SYSTEM = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store")

# Everything else in the daemon's environment stays out of runs and jobs.
_INHERITED = (
    *("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "UV_NATIVE_TLS"),
    *("PYENV_ROOT", "PYENV_VERSION", "RBENV_ROOT", "NVM_DIR", "VOLTA_HOME", "RUSTUP_HOME", "GOROOT"),
    *("JAVA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR", "DEVELOPER_DIR", "SDKROOT"),
)
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")

# Version managers' installs, relative to HOME. None of them holds credentials.
_INSTALLS = (
    *(".pyenv", ".rbenv", ".nvm", ".volta", ".rustup", ".asdf", ".sdkman/candidates", ".tool-versions"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx", ".local/pipx"),
    *(".local/share/mise", ".local/share/fnm", ".local/share/pnpm", ".local/lib"),
)
# A prefix's libraries, and not the prefix itself: ~/.cargo keeps a token beside bin/.
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
# A prefix with one of these is an install and nothing else: Homebrew, conda, Go, a JDK.
_MARKS_OF_AN_INSTALL = ("Cellar", "conda-meta", "pkg/tool", "jmods")


def inherited_variables(*also: str) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in (*_INHERITED, *also) if name in os.environ}
    return inherited | {"PATH": os.pathsep.join(_search_path())}


def toolchain_paths(private: Collection[Path]) -> list[Path]:
    """The folders on PATH and the installs behind them, but never a private folder as a whole."""
    home = os.path.expanduser("~")
    paths = [f"{home}/{install}" for install in _INSTALLS]
    paths += [value for name in _INHERITED if (value := os.environ.get(name, "")).startswith("/")]
    for folder in _search_path():
        paths += _needed_by(folder, fingerprint(Path(folder)))
    # Under both names, because links and scripts may use either.
    found = dict.fromkeys(
        name for path in paths if os.path.exists(path) for name in (os.path.realpath(path), path)
    )
    names = [f"{folder}/" for folder in private]
    allowed = [path for path in found if not any(is_within(name, [os.path.realpath(path)]) for name in names)]
    return [Path(path) for path in allowed if not is_within(os.path.dirname(path), allowed)]


def is_within(path: Path | str, folders: Collection[Path | str]) -> bool:
    """Quicker than `Path.is_relative_to`, which matters before every run."""
    return f"{path}/".startswith(tuple(f"{folder}/".replace("//", "/") for folder in folders))


@lru_cache(maxsize=256)
def _needed_by(folder: str, version: object) -> tuple[str, ...]:
    paths = [folder, *_prefix_of(folder)]
    if is_within(folder, ("/usr/bin", "/usr/sbin", "/bin", "/sbin")) or not os.access(folder, os.R_OK):
        return tuple(paths)
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        for target in _hops(entry.path) if entry.is_symlink() else ():
            parent = os.path.dirname(target)
            # Any other folder may be ~/Downloads or the dotfiles, so only the program itself shows.
            paths += [parent, *_prefix_of(parent)] if parent.endswith("/bin") else [target]
            if "/node_modules/" in target:
                paths.append(target[: target.index("/node_modules/")] + "/node_modules")
    return tuple(dict.fromkeys(paths))


def _hops(link: str) -> Iterator[str]:
    """Each link on the way to a program. A link to anything else yields nothing."""
    if os.path.isfile(link) and os.access(link, os.X_OK):
        while os.path.islink(link):
            link = os.path.normpath(os.path.join(os.path.realpath(os.path.dirname(link)), os.readlink(link)))
            yield link


def _prefix_of(folder: str) -> list[str]:
    prefix, name = os.path.split(folder)
    if name != "bin":
        return []
    whole = any(os.path.exists(f"{prefix}/{mark}") for mark in _MARKS_OF_AN_INSTALL)
    return [prefix] if whole else [f"{prefix}/{beside}" for beside in _BESIDE_BIN]


def _search_path() -> list[str]:
    # A relative entry would find programs in the agent's checkout.
    absolute = (entry for entry in os.get_exec_path() if entry.startswith("/"))
    return list(dict.fromkeys(map(os.path.realpath, absolute)))
