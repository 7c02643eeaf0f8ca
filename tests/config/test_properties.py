"""What is written in a usual way is read back as it was meant, and anything else is refused with a cause."""

import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from shiftboss.config import front_matter
from shiftboss.config.hours import DAY_MINUTES, DAY_NAMES, WEEK_MINUTES, parse_hours

SPANS = st.tuples(st.integers(0, 6), st.integers(0, DAY_MINUTES - 1), st.integers(1, DAY_MINUTES - 1))
WORDS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1)


def clock(minute):
    hour = minute // 60 % 24
    return f"{hour % 12 or 12}:{minute % 60:02}{'am' if hour < 12 else 'pm'}"


@given(st.lists(SPANS, min_size=1, max_size=4))
def test_hours_cover_exactly_the_minutes_that_were_written(spans):
    text = "; ".join(
        f"{DAY_NAMES[day]} {clock(start)}-{clock(start + length)}" for day, start, length in spans
    )
    meant = {
        (day * DAY_MINUTES + start + minute) % WEEK_MINUTES
        for day, start, length in spans
        for minute in range(length)
    }
    assert [minute for block in parse_hours(text) for minute in range(*block)] == sorted(meant)


@given(
    WORDS,
    WORDS,
    st.text(st.characters(exclude_characters="\r\0", codec="utf-8")),
    st.sampled_from(["\n", "\r\n"]),
)
def test_front_matter_and_its_body_come_back_as_written(bare, quoted, body, ending):
    text = f"---\nwhen: x{bare}\nModel-Name: {json.dumps(quoted, ensure_ascii=False)}\n---\n{body}"
    assert front_matter.split(text.replace("\n", ending).encode()) == (
        {"when": f"x{bare}", "model_name": quoted},
        body.strip(),
    )


@given(st.lists(st.sampled_from([*"\n\n :-[]{}?&*!|>\"'#,", "a", "cron: ", "a: ", "\\U", "ffffffff", "---"])))
def test_any_front_matter_gives_text_values_or_a_refusal(parts):
    with suppress(ValueError):
        keys, _ = front_matter.split(f"---\n{''.join(parts)}\n---\n".encode())
        assert all(isinstance(value, str | list | dict) for value in keys.values())


def test_an_escaped_emoji_is_one_character_and_half_of_one_harms_nothing():
    keys, _ = front_matter.split(b'---\na: "\\ud83d\\ude00"\nb: "\\ud83d"\n---\n')
    assert keys == {"a": "😀", "b": "?"}
