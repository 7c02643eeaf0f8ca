"""Where notifications go: the desktop, and the addresses in a private file."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from shiftboss.fleet.core import Fleet
from shiftboss.host import desktop, push
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.files import locked, write_atomically
from shiftboss.model.home import Home
from shiftboss.model.network_log import logged_request

MAX_ADDRESSES = 20


class Channel(NamedTuple):
    # Safe to show: the scheme and a digest of the address.
    name: str
    url: str | None = None

    @classmethod
    def at(cls, url: str) -> "Channel":
        scheme, separator, _ = url.partition("://")
        digest = hashlib.sha256(url.encode()).hexdigest()[:6]
        return cls(f"{scheme[:20].lower() if separator else 'unknown'}-{digest}", url)

    def send(self, home: Home, title: str, body: str) -> None:
        if not self.url:
            desktop.show(title, body)
            return
        with logged_request(home, "notification", "POST", self.url, secret_url=True) as reply:
            push.push(self.url, title, body)
            reply.status = "sent"


DESKTOP = Channel("desktop")


def channels(fleet: Fleet) -> list[Channel]:
    on_screen = fleet.config.notifications.desktop and desktop.has_desktop()
    return [*([DESKTOP] if on_screen else []), *map(Channel.at, _addresses(fleet.home))]


def add_channel(home: Home, url: str) -> Channel:
    if len(url.split()) != 1:
        raise InvalidInput("Give one address, without spaces.")
    push.check_address(url)
    with locked(_file(home).with_suffix(".lock")):
        urls = list(dict.fromkeys((*_addresses(home), url)))
        if len(urls) > MAX_ADDRESSES:
            raise InvalidInput(f"There are {MAX_ADDRESSES} addresses already, which is the limit.")
        _save(home, urls)
    return Channel.at(url)


def remove_channel(home: Home, name: str) -> None:
    if name == DESKTOP.name:
        raise InvalidInput(
            "To turn the desktop off, set desktop = false under [notifications] in fleet.toml."
        )
    with locked(_file(home).with_suffix(".lock")):
        urls = _addresses(home)
        kept = [url for url in urls if name not in Channel.at(url)]
        if kept == urls:
            raise UnknownTarget("There is no such channel. `shiftboss notify list` names them.")
        _save(home, kept)


def _file(home: Home) -> Path:
    return home.root / "notify.urls"


def _addresses(home: Home) -> list[str]:
    try:
        lines = _file(home).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except FileNotFoundError:
        return []
    return list(dict.fromkeys(url for line in lines if (url := line.strip()) and not url.startswith("#")))


def _save(home: Home, urls: list[str]) -> None:
    write_atomically(_file(home), "".join(f"{url}\n" for url in urls), durable=True)
