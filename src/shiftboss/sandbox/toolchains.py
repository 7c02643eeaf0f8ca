"""What ordinary development needs inside the sandbox: the operator's tools, and somewhere to cache."""

import os
from collections.abc import Collection
from pathlib import Path

# Everything else in the daemon's environment stays out of runs and jobs.
_INHERITED = (
    *("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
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


def inherited_variables(*also: str) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in (*_INHERITED, *also) if name in os.environ}
    return inherited | {"PATH": os.pathsep.join(map(str, _search_path()))}


def toolchain_paths(private: Collection[Path]) -> list[Path]:
    """The folders on PATH and the installs behind them, but never a private folder as a whole."""
    home = Path.home()
    paths = [home / install for install in _INSTALLS]
    for folder in _search_path():
        paths.append(folder)
        # A prefix's libraries, and not the prefix itself: ~/.cargo keeps a token beside bin/.
        if folder.name == "bin":
            paths += [folder.parent / name for name in ("lib", "libexec", "include", "pyvenv.cfg")]
    paths += [Path(value) for name in _INHERITED if (value := os.environ.get(name, "")).startswith("/")]
    found = dict.fromkeys(Path(os.path.realpath(path)) for path in paths if os.path.exists(path))
    names = [f"{folder}/" for folder in private]
    return [
        path for path in found if not any(name.startswith(f"{path}/".replace("//", "/")) for name in names)
    ]


def cache_variables(cache: Path) -> dict[str, str]:
    folders = {
        "XDG_CACHE_HOME": "xdg",
        "PIP_CACHE_DIR": "pip",
        "UV_CACHE_DIR": "uv",
        "POETRY_CACHE_DIR": "poetry",
        "npm_config_cache": "npm",
        "npm_config_store_dir": "pnpm",
        "YARN_CACHE_FOLDER": "yarn",
        "BUN_INSTALL_CACHE_DIR": "bun",
        "CARGO_HOME": "cargo",
        "GOMODCACHE": "go-mod",
        "GOCACHE": "go-build",
        "GRADLE_USER_HOME": "gradle",
    }
    return {name: str(cache / folder) for name, folder in folders.items()} | {
        # Hard links would let one checkout's edits change the cache, and with it every other checkout.
        "UV_LINK_MODE": "copy",
        "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    }


# Package managers then use the cache at once, instead of retrying a network that is not there.
OFFLINE_VARIABLES = {
    "UV_OFFLINE": "1",
    "PIP_RETRIES": "0",
    "npm_config_offline": "true",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
}


def _search_path() -> list[Path]:
    # A relative entry would find programs in the agent's checkout.
    return [Path(entry) for entry in os.get_exec_path() if entry.startswith("/")]
