"""What comes out of a run: events, and an outcome that names its commits."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field

from shiftboss.model.values import Instant, Value

Status = Literal["running", "succeeded", "failed", "limited", "stopped", "interrupted"]
Failure = Literal[
    "plan_limit",  # a wait, not a fault
    "halted",  # by the fleet, to keep a promise about quota or money; also a wait
    "logged_out",
    "billing",
    "offline",
    "transient",
    "timeout",
    "budget",  # the run's own cap on dollars or turns
    "session_lost",
    "context_full",
    "sandbox",
    "setup",
    "environment",  # the repository, the disk or the CLI itself
    "tools",  # our MCP server could not be reached
    "export",
    "crash",
]
Billing = Literal["subscription", "api"]
# A time in milliseconds, say, would be past the last year that can be shown.
_LAST_INSTANT = 2**37
# Many of these still add up within a database's 64 bits.
_LARGEST_AMOUNT = 2**48


def _plausible(amount: float | None) -> float | None:
    return amount if amount is not None and 0 <= amount <= _LARGEST_AMOUNT else None


class Spend(Value):
    """None is unknown, which is never zero. Input tokens do not include the cached ones."""

    cost_usd: Annotated[float | None, AfterValidator(_plausible)] = None
    input_tokens: Annotated[int | None, AfterValidator(_plausible)] = None
    output_tokens: Annotated[int | None, AfterValidator(_plausible)] = None
    cached_tokens: Annotated[int | None, AfterValidator(_plausible)] = None

    def since(self, earlier: "Spend") -> "Spend":
        """This run's share of a session's running totals."""
        share = {}
        for name, total in self:
            before = getattr(earlier, name) or 0
            # A total below the last one means that the CLI started counting afresh.
            share[name] = total if total is None or total < before else round(total - before, 8)
        return Spend.model_validate(share)

    def plus(self, other: "Spend") -> "Spend":
        sums = {}
        for name, own in self:
            known = [amount for amount in (own, getattr(other, name)) if amount is not None]
            sums[name] = round(sum(known), 8) if known else None
        return Spend.model_validate(sums)


class Event(Value):
    """One step of a transcript, the same for every provider."""

    kind: Literal["session", "text", "thinking", "tool_call", "tool_result", "notice", "result", "log"]
    text: str = ""
    tool: str | None = None
    call_id: str | None = None
    is_error: bool = False


class Window(Value):
    """One usage window of a subscription, as its CLI reported it."""

    # five_hour, weekly, weekly:MODEL or monthly; any other length is named by its minutes, as in 60m
    kind: str
    used_percent: float = Field(allow_inf_nan=False)
    # None while no window is open.
    resets_at: Instant | None = Field(None, ge=0, le=_LAST_INSTANT)


class Tally(Value):
    """What a transcript has told us up to `offset`. Stored, so that another daemon can go on from there."""

    # A wrongly typed field in a stream must not make a tally that cannot be stored.
    model_config = ConfigDict(validate_assignment=True)

    offset: int = 0
    session: str | None = None
    model: str | None = None
    # The model answered at least once, so the prompt reached it.
    heard: bool = False
    finished: bool = False
    failure: Failure | None = None
    detail: str = ""
    resets_at: float | None = Field(None, ge=0, le=_LAST_INSTANT)
    spend: Spend | None = None
    session_totals: Spend | None = None
    windows: list[Window] = []
    # Who pays, if the CLI said; and whether the plan is spent and paid overage is serving.
    billing: Billing | None = None
    on_overage: bool = False
    reply: str = ""
    result: Any = None
    doing: str = ""
    # Calls of our own tools that the CLI refused to make: its message, by tool.
    denied_tools: dict[str, str] = {}
    # Those of our tools that the CLI shows its model. None if it does not say.
    shown_tools: list[str] | None = None


class Outcome(Value):
    status: Status
    failure: Failure | None = None
    detail: str = ""
    tally: Tally = Tally()
    spend: Spend = Spend()
    # The checkout's last commit, now in the mirror, and whether its files differ from the source's.
    head: str | None = None
    changed: bool = False
