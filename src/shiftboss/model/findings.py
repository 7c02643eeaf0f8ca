"""One line of `shiftboss doctor`."""

from typing import Literal

from shiftboss.model.values import Value


class Finding(Value):
    name: str
    status: Literal["ok", "note", "failed"]
    detail: str
    fix: str | None = None

    @classmethod
    def of(cls, name: str, detail: str, fix: str | None = None) -> "Finding":
        return cls(name=name, status="failed" if fix else "ok", detail=detail, fix=fix or None)
