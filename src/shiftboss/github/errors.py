"""The two ways in which a request fails: for now, or for good."""

from typing import Literal

from shiftboss.model.errors import Refusal, Unavailable

Cause = Literal["login", "rate_limit", "outage"]


class NotNow(Unavailable):
    """Nothing may be asked before `until`. A write that ends this way may still have happened."""

    def __init__(self, message: str, cause: Cause, until: float) -> None:
        super().__init__(message)
        self.cause = cause
        self.until = until


class Declined(Refusal):
    """GitHub understood, and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, outcome="unknownTarget" if status == 404 else None)
        self.status = status
