"""The JSON API: `POST /api/actions/NAME` answers with the envelope."""

import hmac
import json
import logging
import time
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from shiftboss.actions.registry import Caller, invoke
from shiftboss.fleet.core import Fleet
from shiftboss.model.envelope import envelope
from shiftboss.model.errors import Forbidden, InvalidInput, Refusal

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 4 * 1024 * 1024
HTTP_STATUS = {
    "completed": 200,
    "invalidInput": 400,
    "unknownTarget": 404,
    "unavailable": 409,
    "timedOut": 504,
}


def api_routes(fleet: Fleet, operator_token: str) -> list[Route]:
    async def call(request: Request) -> Response:
        if not hmac.compare_digest(bearer_token(request).encode(), operator_token.encode()):
            return refuse(request, "http", "Send the operator's token as a bearer token.", 401)
        return await answer(fleet, Caller("operator", "http"), request)

    return [Route("/api/actions/{name}", call, methods=["POST"])]


async def answer(fleet: Fleet, caller: Caller, request: Request) -> Response:
    """Run the action that an authenticated request names."""
    name, started_at = request.path_params["name"], time.time()
    result: dict[str, Any] | Refusal
    try:
        result = await run_in_threadpool(perform, fleet, caller, name, await _read_params(request))
    except Refusal as refusal:
        result = refusal
    document = envelope(name, caller.surface, started_at, result)
    status = HTTP_STATUS.get(document["outcome"], 500)
    return Response(json.dumps(document), status, media_type="application/json")


def refuse(request: Request, surface: str, reason: str, status: int) -> Response:
    document = envelope(request.path_params["name"], surface, time.time(), Forbidden(reason))
    return Response(json.dumps(document), status, media_type="application/json")


def perform(fleet: Fleet, caller: Caller, name: str, params: dict[str, Any]) -> dict[str, Any]:
    try:
        return invoke(fleet, caller, name, params).model_dump(mode="json")
    except Refusal:
        raise
    except Exception as error:
        log.exception("%s failed", name)
        raise Refusal(f"{name} failed: {error}. More is in {fleet.home.daemon_log}.") from None


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


async def _read_params(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise InvalidInput(f"The request is larger than {MAX_REQUEST_BYTES >> 20} MiB.")
    try:
        params = json.loads(body or b"{}")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The request is not JSON: {error}") from None
    if not isinstance(params, dict):
        raise InvalidInput("The request must be a JSON object.")
    return params
