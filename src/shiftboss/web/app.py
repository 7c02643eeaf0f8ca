"""The daemon's one HTTP application."""

from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import BaseRoute

from shiftboss.fleet.core import Fleet
from shiftboss.web.api import api_routes


def create_app(fleet: Fleet, operator_token: str, other_routes: Sequence[BaseRoute] = ()) -> Starlette:
    return Starlette(
        routes=[*api_routes(fleet, operator_token), *other_routes],
        # A page on another site can make its own name resolve to this machine.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])],
    )
