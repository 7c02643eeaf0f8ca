"""Idempotency keys: an action that is asked for again under the same key is not done again."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput, Refusal, Unavailable
from shiftboss.model.values import digest_of
from shiftboss.store.database import Row, StoreUnavailable
from shiftboss.store.tables.notices import receipts

# Refusals that come before anything is changed, after which the key is free again.
_NOTHING_DONE = ("invalidInput", "unknownTarget", "unavailable")


class _InProgress:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._keys: set[str] = set()

    @contextmanager
    def holding(self, key: str) -> Iterator[None]:
        with self._lock:
            if key in self._keys:
                raise Unavailable(
                    "The request with this key is still being carried out.", category="actionBusy"
                )
            self._keys.add(key)
        try:
            yield
        finally:
            self._keys.remove(key)


def once(
    fleet: Fleet, key: str, request: object, perform: Callable[[], dict[str, Any]]
) -> tuple[dict[str, Any], bool]:
    """The result, and whether it is that of an earlier call."""
    digest = digest_of(request)
    with fleet.memory(_InProgress).holding(key):
        with fleet.store.write(quiet=True) as tx:
            if earlier := tx.find(receipts, key=key):
                return _replay(earlier, digest), True
            receipt = tx.insert(receipts, key=key, digest=digest, created_at=tx.now)
        try:
            result = perform()
        except Refusal as refusal:
            with fleet.store.write(quiet=True) as tx:
                if refusal.outcome in _NOTHING_DONE and not isinstance(refusal, StoreUnavailable):
                    tx.change(receipts.delete().where(receipts.c.id == receipt.id))
                else:
                    tx.update(receipts, receipt.id, refusal=[str(refusal), refusal.category, refusal.outcome])
            raise
        with fleet.store.write(quiet=True) as tx:
            tx.update(receipts, receipt.id, result=result)
        return result, False


def _replay(receipt: Row, digest: str) -> dict[str, Any]:
    if receipt.digest != digest:
        raise InvalidInput("This idempotency key was used for another request. Use a new one.")
    if receipt.refusal:
        message, category, outcome = receipt.refusal
        raise Refusal(message, category=category, outcome=outcome)
    if receipt.result is None:
        raise Refusal(
            "The daemon stopped during the request with this key, so it may or may not have taken effect. "
            "Look, and use a new key if it has not."
        )
    result: dict[str, Any] = receipt.result
    return result
