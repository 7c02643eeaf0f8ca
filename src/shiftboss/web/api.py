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
_HTTP_STATUS = {
    "completed": 200,
    "invalidInput": 400,
    "unknownTarget": 404,
    "unavailable": 409,
    "timedOut": 504,
}


def api_routes(fleet: Fleet, operator_token: str) -> list[Route]:
    async def call(request: Request) -> Response:
        name, started_at, status = request.path_params["name"], time.time(), None
        result: dict[str, Any] | Refusal
        if hmac.compare_digest(bearer_token(request).encode(), operator_token.encode()):
            try:
                result = await run_in_threadpool(_perform, fleet, name, await _read_params(request))
            except Refusal as refusal:
                result = refusal
        else:
            result, status = Forbidden("Send the operator's token as a bearer token."), 401
        document = envelope(name, "http", started_at, result)
        status = status or _HTTP_STATUS.get(document["outcome"], 500)
        return Response(json.dumps(document), status, media_type="application/json")

    return [Route("/api/actions/{name}", call, methods=["POST"])]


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


def _perform(fleet: Fleet, name: str, params: dict[str, Any]) -> dict[str, Any]:
    try:
        return invoke(fleet, Caller("operator", "http"), name, params).model_dump(mode="json")
    except Refusal:
        raise
    except Exception as error:
        log.exception("%s failed", name)
        raise Refusal(f"{name} failed: {error}. More is in {fleet.home.daemon_log}.") from None
