"""Which names the daemon answers to. A page on another site can make its own name resolve to this machine."""

import re

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from shiftboss.fleet.core import Fleet

# Any port, since an SSH tunnel may use another one.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_UNKNOWN = "Shiftboss does not answer to this host name. Behind a proxy, set public_url in fleet.toml."


class ByHost:
    """Loopback reaches everything, and public_url only the dashboard. It notes the origin in the scope."""

    def __init__(self, app: ASGIApp, fleet: Fleet, public: ASGIApp) -> None:
        self.app, self.fleet, self.public = app, fleet, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http":
            host = Headers(scope=scope).get("host", "").lower()
            if _LOOPBACK.fullmatch(host):
                scope["origin"] = f"http://{host}"
            elif f"https://{host.removesuffix(':443')}" == self.fleet.config.public_url:
                app, scope["origin"] = self.public, self.fleet.config.public_url
            else:
                app = PlainTextResponse(_UNKNOWN, 400)
        await app(scope, receive, send)
