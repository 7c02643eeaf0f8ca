"""Limits on the shape of parsed JSON, TOML and YAML, so that nothing which walks it can overflow or stall."""

MAX_DEPTH = 32
MAX_VALUES = 100_000


def check_shape(document: object) -> None:
    """A value that YAML aliases repeat counts each time, as it would for whoever reads it."""
    level, seen = [document], 0
    for _ in range(MAX_DEPTH + 1):
        inner: list[object] = []
        for value in level:
            if isinstance(value, int) and not -(2**63) <= value < 2**63:
                raise ValueError("it has a number that does not fit in 64 bits")
            if isinstance(value, dict | list):
                if (seen := seen + len(value)) > MAX_VALUES:
                    raise ValueError(f"it has more than {MAX_VALUES:,} values")
                inner.extend(value.values() if isinstance(value, dict) else value)
        if not (level := inner):
            return
    raise too_deep()


def too_deep() -> ValueError:
    return ValueError(f"it is nested more than {MAX_DEPTH} deep")
