from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftboss.config.file import parse
from shiftboss.config.hours import parse_hours, working_spans
from shiftboss.model.errors import InvalidInput

WEEKDAYS = tuple((day * 1440 + 540, day * 1440 + 1050) for day in range(5))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "mon-fri 9-17:30",
            " Mon–Fri  09:00 – 17:30 ",
            "Monday to Friday: 9am to 5:30pm",
            "weekdays 9.00-17.30",
        ),
        *("mon,tue,wed,thu,fri 0900-1730", "mo-fr 9h-17h30", "mon-wed 9-17:30; thurs & fri 9-12, 12-17:30;"),
        *("mon-tues 9-17:30, wed-fri 9-17:30", "mon-fri\u00a09-17:30\r\n", "mon-fri 9-5:30pm"),
    ],
)
def test_hours_may_be_written_as_people_write_them(text):
    assert parse_hours(text) == WEEKDAYS


def test_hours_may_run_through_midnight_and_the_end_of_the_week():
    assert parse_hours("sun 22-2") == ((0, 120), (9960, 10080))
    assert parse_hours("sat-mon 0-24") == ((0, 1440), (7200, 10080))
    assert parse_hours("none") == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mon-fri 9-5", "through the night"),
        ("mon 1-5pm", "add am or pm"),
        ("9-17", "name the days"),
        ("mon-fri", "then their hours"),
        ("", "then their hours"),
        ("mon 9-25", "not a span"),
        ("mon 9-9", "not a span"),
        ("mon 9:75-12", "not a span"),
        ("mun 9-17", "'mun' is not a day"),
        ("mon 9", "'9' is not part"),
        ("mon 9-17," * 200, "1,000 characters"),
    ],
)
def test_unclear_hours_are_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_hours(text)


@given(
    st.lists(st.sampled_from(["mon", "sun", "-", ",", " ", "9", "24", "0", ":30", "pm", ";", "daily", "٩"]))
)
def test_any_text_gives_blocks_within_the_week_or_a_refusal(parts):
    try:
        blocks = parse_hours("".join(parts))
    except ValueError:
        return
    assert blocks and all(0 <= start < end <= 10080 for start, end in blocks)


def test_hours_follow_the_wall_clock_across_a_change_of_the_clocks():
    berlin = ZoneInfo("Europe/Berlin")
    saturday = datetime(2038, 3, 27, tzinfo=berlin).timestamp()
    spans = working_spans("sat-mon 9-10", berlin, saturday, saturday + 3 * 86400)
    assert [(start - saturday) / 3600 for start, _ in spans] == [9, 32, 56]


def test_a_reserve_is_a_percentage():
    assert parse('[schedule]\nreserve = "25 %"').schedule.reserve == 25
    with pytest.raises(InvalidInput, match=r"schedule.reserve: is a percentage: write 40, not 0.4"):
        parse("[schedule]\nreserve = 0.4")


@pytest.mark.parametrize(
    ("written", "seconds"), [("0", 0), ('"0s"', 0), ('"off"', 0), ('"1m"', 60), ("5", 5)]
)
def test_the_spacing_of_starts_is_a_duration_or_none(written, seconds):
    assert (
        parse(f'[accounts.a]\nprovider = "claude"\nstart_spacing = {written}').accounts["a"].start_spacing
        == seconds
    )
