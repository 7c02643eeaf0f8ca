"""`/mcp`, over streamable HTTP: find out who is calling, and serve them their own tools."""

import hmac
import json
from typing import Any
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from shiftboss.actions.registry import Caller
from shiftboss.fleet.core import Fleet
from shiftboss.mcp.messages import INVALID_REQUEST, answer, error
from shiftboss.mcp.runs import PATH, caller_with_token
from shiftboss.store.database import StoreUnavailable

MAX_REQUEST_BYTES = 4 * 1024 * 1024


def mcp_route(fleet: Fleet, operator_token: str) -> Route:
    def identify(authorization: str) -> Caller | None:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token:
            return None
        if hmac.compare_digest(token.encode(), operator_token.encode()):
            return Caller("operator", "mcp")
        return caller_with_token(fleet, token)

    async def serve(request: Request) -> Response:
        headers = request.headers
        if "origin" in headers and not _is_loopback(headers["origin"]):
            return _refusal(403, "Pages of other sites may not call this server.")
        try:
            caller = await run_in_threadpool(identify, headers.get("authorization", ""))
        except StoreUnavailable as trouble:
            return _refusal(503, f"{trouble} Call again in a moment.")
        if not caller:
            return _refusal(401, "Send the operator's token, or that of a live run, as a bearer token.")
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    return _refusal(413, f"The request is larger than {MAX_REQUEST_BYTES >> 20} MiB.")
        except ClientDisconnect:
            return _refusal(400, "The request broke off.")
        version = headers.get("mcp-protocol-version")
        return _response(*await run_in_threadpool(answer, fleet, caller, bytes(body), version))

    # There are no streams to GET and no sessions to DELETE, which 405 tells a client.
    return Route(PATH, serve, methods=["POST"])


def _is_loopback(origin: str) -> bool:
    try:
        return urlsplit(origin).hostname in ("127.0.0.1", "localhost")
    except ValueError:
        return False


def _refusal(status: int, text: str) -> Response:
    return _response(status, error(INVALID_REQUEST, text))


def _response(status: int, message: dict[str, Any] | None) -> Response:
    if message is None:
        return Response(status_code=status)
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(json.dumps(message), status, challenge, "application/json")
