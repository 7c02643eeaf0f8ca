"""The dashboard's cookie, and the headers that keep other people's text from acting in a page."""

import hashlib
import re

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from shiftboss.fleet import browsers
from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import DAY
from shiftboss.store.database import Row

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# The longest that browsers accept. The stored row decides when it really ends.
_COOKIE_AGE = 400 * DAY
_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "Chrome": "Chrome", "CriOS": "Chrome", "Safari": "Safari"}
_SYSTEMS = ("iPhone", "iPad", "Android", "Mac", "Windows", "Linux")


def browser_of(fleet: Fleet, request: Request) -> Row | None:
    cookie = request.cookies.get(_cookie_name(fleet, request))
    return browsers.recognise(fleet, cookie, is_remote=_is_remote(request)) if cookie else None


def is_from_our_page(request: Request) -> bool:
    """SameSite takes every port of this machine for one site, so the origin must match exactly."""
    return bool(request.headers.get("origin") == request.scope["origin"])


def enter(fleet: Fleet, request: Request) -> Response | None:
    """Trade a link's code for the cookie. None if the link is no good."""
    wanted = request.query_params.get("next", "")
    response = RedirectResponse(wanted if re.match(r"/\w", wanted) else "/", 303, HEADERS)
    is_remote, code = _is_remote(request), request.query_params.get("code", "")
    # A browser that is known keeps its cookie, but the link is used up all the same.
    if browser_of(fleet, request):
        browsers.discard_link(fleet, code, is_remote=is_remote)
        return response
    if not (cookie := browsers.enter(fleet, code, _label(request), is_remote=is_remote)):
        return None
    # Lax, so that a link in a notification arrives signed in. No GET changes the fleet.
    response.set_cookie(
        _cookie_name(fleet, request), cookie, _COOKIE_AGE, httponly=True, samesite="lax", secure=is_remote
    )
    return response


def _is_remote(request: Request) -> bool:
    return bool(request.scope["origin"].startswith("https:"))


def _cookie_name(fleet: Fleet, request: Request) -> str:
    """Cookies ignore ports, so two fleets on one machine need two names."""
    home = hashlib.sha256(bytes(fleet.home.root)).hexdigest()[:8]
    return f"{'__Host-' if _is_remote(request) else ''}shiftboss-{home}"


def _label(request: Request) -> str:
    agent = request.headers.get("user-agent", "")
    browser = next((name for mark, name in _BROWSERS.items() if mark in agent), "A browser")
    return next((f"{browser} on {system}" for system in _SYSTEMS if system in agent), browser)
