"""The top-level keys of fleet.toml for the dashboard."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import field_validator

from shiftboss.config.fields import AbsolutePath, OneOrMore, Table


class Dashboard(Table):
    # Where a phone reaches the dashboard, through a proxy that ends TLS. Stored as an origin.
    public_url: str | None = None
    # The folders in which the set-up page may look for repositories. Empty means the home directory.
    browse_roots: Annotated[list[AbsolutePath], OneOrMore] = []

    @field_validator("public_url")
    @classmethod
    def _origin(cls, text: str) -> str:
        url = urlsplit(text.strip().lower())
        if url.scheme != "https" or not url.hostname:
            raise ValueError(f'{text!r} must start with https://, as in "https://laptop.example.ts.net"')
        if url.path.strip("/") or url.query or url.fragment or url.username or not url.netloc.isascii():
            raise ValueError(f"{text!r} must be only an ASCII host name and a port, with no path")
        return f"https://{url.netloc.removesuffix(':443') if url.port else url.netloc}"
