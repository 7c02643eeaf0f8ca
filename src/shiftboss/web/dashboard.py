"""The dashboard's routes. Only the assets and the one-time link are served without the cookie."""

import logging
from functools import partial

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import Refusal, UnknownTarget
from shiftboss.web import access, api
from shiftboss.web.assets import serve_asset
from shiftboss.web.changes import Changes
from shiftboss.web.page import OPERATOR, Page, View, Visit, all_pages
from shiftboss.web.rendering import Renderer

log = logging.getLogger(__name__)


class Dashboard:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.changes = Changes(fleet)
        self.renderer = Renderer(fleet)

    def enter(self, request: Request) -> Response:
        # Link checkers send HEAD, which must not use the link up.
        entered = access.enter(self.fleet, request) if request.method == "GET" else None
        return entered or self._locked(link_failed=True)

    def show(self, page: Page, request: Request) -> Response:
        if not (browser := access.browser_of(self.fleet, request)):
            return self._locked(link_failed=False)
        visit = Visit(self.fleet, request.query_params, browser.id, "x-refresh" in request.headers)
        # Read first, so that whatever changes while the page is made causes a refresh.
        about = {"visit": visit, "path": request.url.path, "version": self.changes.version()}
        try:
            shown = page.show(visit, **request.path_params)
            if isinstance(shown, View):
                return HTMLResponse(self.renderer.render(shown, **about), headers=access.HEADERS)
            for name, value in access.HEADERS.items():
                shown.headers.setdefault(name, value)
            return shown
        except Refusal as refusal:
            problem = refusal
        except Exception:
            log.exception("The page %s failed", page.path)
            problem = Refusal(f"This page failed. The details are in {self.fleet.home.daemon_log}.")
        status = api.HTTP_STATUS.get(problem.outcome, 500)
        view = View("error.html", message=str(problem), code=status)
        try:
            return HTMLResponse(self.renderer.render(view, **about), status, access.HEADERS)
        except Refusal:
            # The sidebar needs the database too.
            return Response(str(problem), status, access.HEADERS, "text/plain")

    async def act(self, request: Request) -> Response:
        if not access.is_from_our_page(request):
            return api.refuse(request, OPERATOR.surface, "This did not come from the dashboard.", 403)
        if not await run_in_threadpool(access.browser_of, self.fleet, request):
            return api.refuse(request, OPERATOR.surface, "You are signed out. Run: shiftboss open", 401)
        return await api.answer(self.fleet, OPERATOR, request)

    def events(self, request: Request) -> Response:
        is_signed_in = partial(access.browser_of, self.fleet, request)
        if not is_signed_in():
            return Response(status_code=401, headers=access.HEADERS)
        headers = access.HEADERS | {"X-Accel-Buffering": "no"}
        return StreamingResponse(self.changes.stream(is_signed_in), 200, headers, "text/event-stream")

    def _locked(self, *, link_failed: bool) -> Response:
        text = self.renderer.render(View("locked.html", link_failed=link_failed))
        return HTMLResponse(text, 401, access.HEADERS)


def _missing(visit: Visit, rest: str) -> View:
    raise UnknownTarget("There is no such page.")


def create_dashboard(fleet: Fleet) -> ASGIApp:
    dashboard = Dashboard(fleet)
    pages = [*all_pages(), Page("/{rest:path}", _missing, None)]
    routes = [
        Route("/assets/{name}", serve_asset),
        Route("/enter", dashboard.enter),
        Route("/events", dashboard.events),
        Route("/act/{name}", dashboard.act, methods=["POST"]),
        *(Route(page.path, partial(dashboard.show, page), methods=["GET"]) for page in pages),
    ]
    return GZipMiddleware(Starlette(routes=routes), compresslevel=4)
