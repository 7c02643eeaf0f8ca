"""Parameter types with a limit that a refusal states, but that takes no room in a tool's schema."""

from typing import Annotated

from pydantic import AfterValidator, WithJsonSchema

from shiftboss.model.text import storable


def at_most(characters: int, *, may_be_empty: bool = False) -> AfterValidator:
    def check(text: str) -> str:
        if len(text) > characters:
            raise ValueError(f"has {len(text):,} characters; the limit is {characters:,}")
        text = storable(text).replace("\r\n", "\n").strip()
        if not text and not may_be_empty:
            raise ValueError("is empty")
        return text

    return AfterValidator(check)


def _fits_a_column(number: int) -> int:
    if not 0 <= number < 2**31:
        raise ValueError("is not an id")
    return number


RowNumber = Annotated[int, AfterValidator(_fits_a_column), WithJsonSchema({"type": "integer"})]
