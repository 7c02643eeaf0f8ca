import pytest

from shiftboss.config.file import parse
from shiftboss.model.errors import InvalidInput


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ('timezone =\xa0"UTC"', "U+00A0 NO-BREAK SPACE"),
        ("timezone = \u201cUTC\u201d", "U+201C LEFT DOUBLE QUOTATION MARK"),
        ("timezone = UTC", "(at line 2, column 12)"),
        ("timezone = \r\n", "(at line 2, column 12)"),
        ("timezone = ", "(at end of document)"),
    ],
)
def test_a_character_that_looks_like_another_is_named(line, ending):
    with pytest.raises(InvalidInput) as refusal:
        parse(f"# Mine\r\n{line}")
    assert str(refusal.value).endswith(ending)
