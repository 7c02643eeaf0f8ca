"""A worker's HTTP line to its coordinator. It waits out every outage."""

import logging
import ssl
import threading
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import httpx2

from shiftboss import __version__
from shiftboss.cluster.messages import VERSION_HEADER, Invitation
from shiftboss.model.clock import backoff
from shiftboss.model.errors import HostUnavailable, Refusal

log = logging.getLogger(__name__)

_LONGEST_WAIT = 5


class Link:
    def __init__(self, invitation: Invitation) -> None:
        self._client = httpx2.Client(
            base_url=f"{invitation.url.rstrip('/')}/worker",
            headers={"Authorization": f"Bearer {invitation.token}", VERSION_HEADER: __version__},
            timeout=httpx2.Timeout(300, connect=5),
            verify=ssl.create_default_context(),
            trust_env=False,
        )
        self.down_since: float | None = None
        # Set when the coordinator will not have this worker, as after an upgrade of only one of them.
        self.dismissal: Refusal | None = None
        self.dismissed = threading.Event()

    def send(
        self, path: str, content: bytes | Path = b"", *, save_as: Path | None = None, **params: Any
    ) -> bytes:
        """Until the coordinator answers. Raises its refusal, if that is the answer."""
        failures = 0
        while True:
            try:
                return self.send_once(path, content, save_as=save_as, **params)
            except HostUnavailable:
                failures += 1
                time.sleep(backoff(failures, first=0.1, most=_LONGEST_WAIT))

    def send_once(
        self, path: str, content: bytes | Path = b"", *, save_as: Path | None = None, **params: Any
    ) -> bytes:
        try:
            with (
                content.open("rb") if isinstance(content, Path) else nullcontext(content) as body,
                self._client.stream("POST", path, content=body, params=params) as response,
            ):
                self.down_since = None
                if not response.is_success:
                    raise self._refusal(response)
                if not save_as:
                    return response.read()
                with save_as.open("wb") as file:
                    file.writelines(response.iter_bytes())
                return b""
        except httpx2.TransportError as error:
            if self.down_since is None:
                log.warning("The coordinator cannot be reached: %s", error)
                self.down_since = time.monotonic()
            raise HostUnavailable(
                f"The coordinator cannot be reached at {self._client.base_url}: {error}"
            ) from None

    def _refusal(self, response: httpx2.Response) -> Refusal:
        response.read()
        if response.is_server_error or "json" not in response.headers.get("content-type", ""):
            return HostUnavailable(f"The coordinator answered {response.status_code}: {response.text[:200]}")
        answer = response.json()
        refusal = Refusal(answer["message"], outcome=answer["outcome"])
        if response.status_code not in (401, 426):
            return refusal
        # Assignments wait with their reports, for a worker that is welcome again.
        self.dismissal = refusal
        self.dismissed.set()
        return HostUnavailable(str(refusal))
