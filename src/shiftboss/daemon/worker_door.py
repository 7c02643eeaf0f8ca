"""The coordinator's second listener. It serves workers and their runs' tools, and nothing of the operator's."""

import asyncio
import secrets
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from pydantic import TypeAdapter
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from shiftboss.cluster.messages import VERSION_HEADER, Hello, Report
from shiftboss.cluster.reception import Reception
from shiftboss.config.cluster import Cluster
from shiftboss.daemon.address import listen_on
from shiftboss.fleet.core import Fleet
from shiftboss.git.checkout import MAX_EXPORT_BYTES
from shiftboss.mcp.endpoint import mcp_route
from shiftboss.model.errors import (
    Forbidden,
    InvalidInput,
    ProtocolIncompatible,
    Refusal,
    TimedOut,
    Unavailable,
)
from shiftboss.model.values import Value
from shiftboss.store.database import StoreUnavailable
from shiftboss.web.api import MAX_REQUEST_BYTES, bearer_token

_STATUS = {Forbidden: 401, ProtocolIncompatible: 426, StoreUnavailable: 503, TimedOut: 503}
_LISTENER_KEYS = {"url", "listen", "tls_certificate", "tls_key"}


@dataclass
class _Door:
    settings: object = None
    server: uvicorn.Server | None = None
    thread: threading.Thread | None = None


def keep_door_open(fleet: Fleet) -> None:
    door, cluster = fleet.memory(_Door), fleet.config.cluster
    settings = cluster.model_dump(include=_LISTENER_KEYS) if cluster.url else None
    if settings != door.settings:
        fleet.tasks.spawn("listening for workers", _reopen, fleet, door, cluster, settings)


def _reopen(fleet: Fleet, door: _Door, cluster: Cluster, settings: object) -> None:
    if door.server and door.thread:
        door.server.should_exit = True
        door.thread.join()
    if cluster.url:
        secure = cluster.url.startswith("https:")
        config = uvicorn.Config(
            _application(fleet),
            ssl_certfile=cluster.tls_certificate if secure else None,
            ssl_keyfile=cluster.tls_key if secure else None,
            http="h11",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        try:
            config.load()
            listener = listen_on(cluster.host, urlsplit(cluster.url).port or 0)
        except OSError as error:
            raise Unavailable(
                f"Correct [cluster] in fleet.toml: its address or TLS files cannot be used ({error})"
            ) from None
        door.server = _Server(config, fleet)
        door.thread = threading.Thread(target=door.server.run, args=([listener],), daemon=True)
        door.thread.start()
    door.settings = settings


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, fleet: Fleet) -> None:
        super().__init__(config)
        self.fleet = fleet

    async def main_loop(self) -> None:
        while not self.should_exit and not self.fleet.stopping.is_set():
            await asyncio.sleep(0.5)


def _application(fleet: Fleet) -> Starlette:
    async def serve(request: Request) -> Response:
        step = request.path_params.get("step", "hello")
        try:
            reception = await run_in_threadpool(
                Reception, fleet, bearer_token(request), request.headers.get(VERSION_HEADER, "")
            )
            with tempfile.NamedTemporaryFile(dir=fleet.home.root, prefix=".upload") as body:
                limit = 2 * MAX_EXPORT_BYTES if step == "commits" else MAX_REQUEST_BYTES
                async for chunk in request.stream():
                    body.write(chunk)
                    if body.tell() > limit:
                        raise InvalidInput(f"The request is larger than {limit >> 20:,} MiB.")
                body.flush()
                return await run_in_threadpool(_answer, reception, step, request, Path(body.name))
        except ClientDisconnect:
            return Response(status_code=400)
        except (Refusal, ValueError) as error:
            refusal = error if isinstance(error, Refusal) else InvalidInput(str(error))
            return JSONResponse(
                {"message": str(refusal), "outcome": refusal.outcome}, _STATUS.get(type(refusal), 409)
            )

    return Starlette(
        routes=[
            Route("/worker/hello", serve, methods=["POST"]),
            Route("/worker/{uid}/{step}", serve, methods=["POST"]),
            # With an operator's token that nobody has.
            mcp_route(fleet, secrets.token_hex()),
        ]
    )


def _answer(reception: Reception, step: str, request: Request, body: Path) -> Response:
    uid = request.path_params.get("uid", "")
    answer: Value
    match step:
        case "hello":
            answer = reception.hello(Hello.model_validate_json(body.read_bytes()))
        case "assignment":
            answer = reception.assignment(uid)
        case "source":
            parcel = body.with_suffix(".tar")
            reception.source(uid, TypeAdapter(list[str]).validate_json(body.read_bytes()), parcel)
            return FileResponse(parcel, background=BackgroundTask(parcel.unlink))
        case "output":
            answer = reception.output(uid, int(request.query_params.get("offset", "")), body.read_bytes())
        case "commits":
            reception.commits(uid, body)
            return Response()
        case "report":
            answer = reception.report(uid, Report.model_validate_json(body.read_bytes()))
        case _:
            raise InvalidInput("There is no such request.")
    return Response(answer.model_dump_json(), media_type="application/json")
