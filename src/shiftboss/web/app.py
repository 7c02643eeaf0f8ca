"""The daemon's one HTTP application."""

from collections.abc import Sequence
from functools import cache

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from shiftboss.fleet.core import Fleet
from shiftboss.web.api import api_routes
from shiftboss.web.hosts import ByHost


def create_app(fleet: Fleet, operator_token: str, other_routes: Sequence[BaseRoute] = ()) -> Starlette:
    @cache
    def load_dashboard() -> ASGIApp:
        # Templates and Markdown would cost every daemon memory, also one that nobody looks at.
        from shiftboss.web.dashboard import create_dashboard

        return create_dashboard(fleet)

    async def dashboard(scope: Scope, receive: Receive, send: Send) -> None:
        await (await run_in_threadpool(load_dashboard))(scope, receive, send)

    app = Starlette(
        routes=[*api_routes(fleet, operator_token), *other_routes],
        middleware=[Middleware(ByHost, fleet=fleet, public=dashboard)],
    )
    app.router.default = dashboard
    return app
