"""Calling our tools as agents do."""

import asyncio
import json
from contextlib import asynccontextmanager

from shiftboss.actions.registry import Caller


def agent(name="site-worker", role="worker"):
    return Caller("agent", "test", name, role, project="site")


def tool(name, **arguments):
    """A step of the scripted agent."""
    return {"tool": name, "input": arguments}


def tool_results(world, run="r1"):
    events = world.call("runs.logs", run=run)["events"]
    return [event for event in events if event["kind"] == "tool_result"]


def live_token(world):
    (spec,) = world.home.root.glob("runs/*/spec.json")
    return json.loads(spec.read_text())["tools"]["token"]


@asynccontextmanager
async def _connected(url, token, **options):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, verify=False, timeout=90) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def with_official_client(url, token, use, **options):
    async def session():
        async with _connected(url, token, **options) as client:
            return await use(client)

    return asyncio.run(session())
