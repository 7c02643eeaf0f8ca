"""The files under `static/`, joined into one script and one style sheet. There is no build step."""

import hashlib
from functools import cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from shiftboss.web.access import HEADERS

_STATIC = Path(__file__).with_name("static")
_HEADERS = HEADERS | {
    "Cache-Control": "max-age=31536000, immutable",
    # They are no secret, and the panel's frame has an origin of its own.
    "Cross-Origin-Resource-Policy": "cross-origin",
    "Access-Control-Allow-Origin": "*",
}
_ASSETS = {
    "app.js": ("text/javascript", ("vendor/*.js", "scripts/*.js")),
    "app.css": ("text/css", ("styles/*.css",)),
    "inter.woff2": ("font/woff2", ("vendor/inter.woff2",)),
    "icon.svg": ("image/svg+xml", ("icon.svg",)),
}


@cache
def asset_url(name: str) -> str:
    """It changes with the content, so browsers may keep that for good."""
    return f"/assets/{name}?v={hashlib.sha256(_content(name)).hexdigest()[:10]}"


def serve_asset(request: Request) -> Response:
    if (name := request.path_params["name"]) not in _ASSETS:
        return Response(status_code=404, headers=HEADERS)
    return Response(_content(name), 200, _HEADERS, _ASSETS[name][0])


@cache
def _content(name: str) -> bytes:
    files = [file for pattern in _ASSETS[name][1] for file in sorted(_STATIC.glob(pattern))]
    return (b"\n;" if name.endswith(".js") else b"\n").join(file.read_bytes() for file in files)
