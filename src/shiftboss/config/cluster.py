"""[cluster]: the machines that carry out runs, and how they reach this one."""

import ipaddress
from collections.abc import Collection
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from shiftboss.config.fields import AbsolutePath, Duration, Name, OneOrMore, Table

Labels = Annotated[list[Name], OneOrMore]


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Machine(Table):
    labels: Labels = []
    max_runs: int = Field(4, ge=1)


class Cluster(Table):
    # Where workers find the coordinator. It listens on this port.
    url: str | None = None
    # The address to listen on, if not the one in `url`.
    listen: str | None = None
    tls_certificate: AbsolutePath | None = None
    tls_key: AbsolutePath | None = None
    private_tunnel: bool = False
    # A worker without a heartbeat for this long gets no new work.
    silent_after: Duration = 35
    # Of the coordinator itself.
    labels: Labels = []
    machines: dict[Name, Machine] = {}

    @model_validator(mode="after")
    def _secure(self) -> Self:
        if self.url is None:
            if self.machines:
                raise ValueError("url is required, so that the machines can reach this one")
            return self
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or not address.port or address.path.strip("/"):
            raise ValueError('url must have a host and a port, like "https://desk.example.net:4781"')
        if address.scheme == "https":
            if not (self.tls_certificate and self.tls_key):
                raise ValueError("an https url needs tls_certificate and tls_key")
        elif not self.private_tunnel and not all(map(is_loopback, (address.hostname, self.host))):
            raise ValueError("off loopback, use an https url, or declare private_tunnel = true")
        return self

    @property
    def host(self) -> str:
        return self.listen or urlsplit(self.url or "").hostname or ""

    def has_labels(self, machine: str | None, labels: Collection[str]) -> bool:
        known = self.machines.get(machine) if machine else self
        return known is not None and set(labels) <= set(known.labels)

    def machine_with(self, labels: Collection[str]) -> str | None:
        """The first machine that has these labels, starting with this one, which is None."""
        return next((name for name in (None, *self.machines) if self.has_labels(name, labels)), None)
