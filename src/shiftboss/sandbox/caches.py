"""A project's two dependency caches.

Set-up on the operator's own commits has secrets and the network, and runs code that it finds in its
cache. So it has a cache that no agent can write, and agents get a copy of that.
"""

from pathlib import Path

from shiftboss.model.home import Home

_FOLDERS = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "npm_config_cache": "npm",
    "pnpm_config_store_dir": "pnpm",
    # Where pnpm keeps the version of itself that a package.json asks for.
    "PNPM_HOME": "pnpm-home",
    "YARN_CACHE_FOLDER": "yarn",
    # From version 4, Yarn caches here, and programs load their packages from here.
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOMODCACHE": "go-mod",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
}

# Package managers then use the cache at once, instead of retrying a network that is not there.
OFFLINE_VARIABLES = {
    "UV_OFFLINE": "1",
    "PIP_RETRIES": "0",
    "npm_config_offline": "true",
    "pnpm_config_offline": "true",
    "YARN_HTTP_RETRY": "0",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
}
# A private registry may be reachable, but without set-up's token.
CACHE_FIRST_VARIABLES = {"npm_config_prefer_offline": "true", "pnpm_config_prefer_offline": "true"}

# It runs in the sandbox, because an agent may have planted links in its cache.
# Left behind: logs and logins, which may hold set-up's secrets.
SHARE_CACHE = """
cd "$FROM" || exit 1
find . ! -type d ${SINCE:+-cnewer .shared} ! -path './npm/_logs/*' ! -path './cargo/cred*' -print0 |
  tar -c -f - --null -T - | tar -x -f - -C "$TO"
"""


def agents_cache(home: Home, project: str) -> Path:
    return home.cache(project) / "agents"


def setup_cache(home: Home, project: str) -> Path:
    return home.cache(project) / "setup"


def cache_variables(cache: Path, checkout: Path) -> dict[str, str]:
    # pnpm before version 11 reads this name, which npm would warn about.
    folders = _FOLDERS | ({"npm_config_store_dir": "pnpm"} if (checkout / "pnpm-lock.yaml").exists() else {})
    return {name: f"{cache}/{folder}" for name, folder in folders.items()} | {
        # Hard links would let one checkout's edits change the cache, and with it every other checkout.
        "UV_LINK_MODE": "copy",
        "POETRY_VIRTUALENVS_IN_PROJECT": "true",
        # Codex ends a whole command that tries a blocked host, as these would in passing, even offline.
        "npm_config_update_notifier": "false",
        "pnpm_config_update_notifier": "false",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "YARN_ENABLE_TELEMETRY": "0",
    }
