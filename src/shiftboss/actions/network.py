"""The network log."""

from pydantic import Field

from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.model.network_log import recent_requests
from shiftboss.model.values import Instant, Value


class Latest(Value):
    limit: int = Field(50, ge=1, le=10_000)


class Request(Value):
    at: Instant
    source: str
    method: str
    url: str
    status: int | str | None
    error: str | None
    seconds: float


class Requests(Value):
    requests: list[Request]


@action("network.list", callers=[OPERATOR], writes=False)
def list_requests(fleet: Fleet, caller: Caller, params: Latest) -> Requests:
    """The HTTP requests that Shiftboss itself made, newest first, without credentials."""
    return Requests.model_validate({"requests": recent_requests(fleet.home, params.limit)})
