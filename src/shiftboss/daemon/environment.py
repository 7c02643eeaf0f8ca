"""The environment that a service gives the daemon: a manager reads no shell profile. It holds no secret."""

import os
import shutil
from pathlib import Path

from shiftboss.model.home import Home
from shiftboss.sandbox.toolchains import PROXY_VARIABLES, inherited_variables

_PLACES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GH_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
# The manager sets these itself.
_ITS_OWN = ("HOME", "USER", "LOGNAME")
_SYSTEM_PATH = ("/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
_PROGRAMS = ("claude", "codex")


def chosen_binaries() -> dict[str, str]:
    """As absolute paths, since the daemon does not share our working directory."""
    chosen = {n: v for n, v in os.environ.items() if n.startswith("SHIFTBOSS_") and n.endswith("_BIN")}
    return {name: os.path.abspath(value) if "/" in value else value for name, value in chosen.items()}


def service_environment(home: Home) -> dict[str, str]:
    carried = inherited_variables(*_PLACES, *PROXY_VARIABLES)
    kept = {n: v for n, v in carried.items() if n not in _ITS_OWN and n not in proxies_with_passwords()}
    return kept | chosen_binaries() | {"PATH": _lasting_path(), "SHIFTBOSS_HOME": str(home.root)}


def proxies_with_passwords() -> list[str]:
    return [name for name in PROXY_VARIABLES if "@" in os.environ.get(name, "")]


def _lasting_path() -> str:
    """This shell's PATH, without what belongs to this shell alone."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    needed = {os.path.dirname(found) for name in _PROGRAMS if (found := shutil.which(name))}
    if active := os.environ.get("VIRTUAL_ENV"):
        folders = [folder for folder in folders if Path(folder).parent != Path(active) or folder in needed]
    # fnm makes a link for each shell, and removes it with the shell.
    folders = [os.path.realpath(f) if "fnm_multishells" in f else os.path.normpath(f) for f in folders]
    return os.pathsep.join(dict.fromkeys(filter(os.path.isdir, (*folders, *_SYSTEM_PATH))))
