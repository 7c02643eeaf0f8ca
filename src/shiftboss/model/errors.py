"""Refusals: failures that we can explain. Each maps to an outcome and exit code of the public contract."""

EXIT_CODES = {
    "completed": 0,
    "invalidInput": 2,
    "unknownTarget": 3,
    "unavailable": 4,
    "actionFailed": 6,
    "timedOut": 7,
    "cancelled": 8,
    "hostUnavailable": 9,
    "protocolIncompatible": 10,
}


class Refusal(Exception):
    """The message names the cause and, where there is one, the fix."""

    outcome = "actionFailed"
    category = "actionFailed"

    def __init__(
        self, message: str, *, category: str | None = None, outcome: str | None = None, data: object = None
    ) -> None:
        super().__init__(message)
        self.category = category or self.category
        self.outcome = outcome or self.outcome
        self.data = data


class InvalidInput(Refusal):
    outcome = "invalidInput"
    category = "invalidRequest"


class UnknownTarget(Refusal):
    outcome = "unknownTarget"
    category = "unknownTarget"


class Unavailable(Refusal):
    outcome = "unavailable"
    category = "actionUnavailable"


class Forbidden(Unavailable):
    category = "permissionDenied"


class TimedOut(Refusal):
    outcome = "timedOut"
    category = "executionTimedOut"


class Cancelled(Refusal):
    outcome = "cancelled"
    category = "cancelled"


class HostUnavailable(Refusal):
    outcome = "hostUnavailable"
    category = "hostUnavailable"


class ProtocolIncompatible(Refusal):
    outcome = "protocolIncompatible"
    category = "protocolIncompatible"
