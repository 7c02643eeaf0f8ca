"""Amounts of money, for people."""


def dollars(amount: float | None) -> str:
    """Neither an unknown amount nor a tiny one passes for zero."""
    return "unknown" if amount is None else "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"
