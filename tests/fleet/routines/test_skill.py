"""Reading a SKILL.md, and cron through clock changes."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftboss.fleet.routines.cadence import latest_cron, next_cron
from shiftboss.fleet.routines.skill import parse_skill
from shiftboss.model.clock import DAY, HOUR

CLEAN = (
    '---\nname: r\ndescription: "Café: daily"\ncron: "*/5 * * * *"\n'
    "when: \"[ -f x ] && grep 'a #b' x\"\non: [a, b]\n---\nBody\n"
)
TYPED = (
    "---\nname: r\ndescription: Café: daily\ncron: */5  * * * *  # often\n"
    "when: [ -f x ] && grep 'a #b' x\non: a, b\n---\nBody"
)
BERLIN = ZoneInfo("Europe/Berlin")


def read(text):
    return parse_skill("r", "home", "r", text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    "text",
    [
        TYPED,
        "\ufeff" + TYPED.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        TYPED.replace(" ", "\xa0"),
        "\n\n" + TYPED.replace("\n", "  \n"),
        TYPED.replace("cron", "Cron").replace("\non:", "\nON:"),
        CLEAN.replace("name: r", "license: MIT\nallowed-tools: Bash\nmodel: x\nevery:"),
        *(
            CLEAN.replace("cron:", f"{nest}:\n  cron:").replace("when:", "  when:")
            for nest in ("metadata", "schedule")
        ),
    ],
)
def test_a_file_as_people_type_it_reads_like_a_clean_one(text):
    routine = read(text)

    assert routine == read(CLEAN)
    assert (routine.cron, routine.when, routine.on) == (
        "*/5 * * * *",
        "[ -f x ] && grep 'a #b' x",
        ["a", "b"],
    )
    assert (routine.description, routine.body) == ("Café: daily", "Body")


def test_a_check_may_span_lines():
    assert read("---\nwhen: |\n  one\n  two\n---\n").when == "one\ntwo\n"
    assert read("---\nwhen: one\n  two\nevery: 1h\n---\n").when == "one two"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("---\ncorn: '@daily'\n---\n", "Did you mean `cron`?"),
        ("---\nevery: 5\n---\n", "every: '5' is not a duration"),
        ("---\ncron: @daily\n", "no closing ---"),
        ("\n---\nname: r\non: [a\nevery: 1h\n---\n", "line 5 is not valid YAML"),
        ("\n", "it is empty"),
        ("---\n- a\n---\n", "key: value"),
        ("---\nschedule: daily\n---\n", "write `cron:`"),
        ("---\non: queue\nevery: 1h\n---\n", "no other trigger"),
        ("---\nevery: 1h\nevery: 2h\n---\n", "every is given twice"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN + "x" * 64_000, "larger than 64,000 bytes"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(text, problem):
    routine = read(text)

    assert problem in routine.problem
    assert not routine.is_scheduled


@given(st.text(st.sampled_from("-\n :[]{}&*!|>'\"#?aon"), max_size=40))
def test_no_front_matter_crashes_the_reader(header):
    assert read(f"---\n{header}\n---\n").name == "r"


def instants(expression, start, end):
    found = [start]
    while (instant := next_cron(expression, BERLIN, found[-1])) <= end:
        found.append(instant)
    return [datetime.fromtimestamp(instant, BERLIN).strftime("%H:%M %Z") for instant in found[1:]]


@pytest.mark.parametrize(
    ("day", "expression", "expected"),
    [
        ((3, 28), "30 2 * * *", ["03:00 CEST"]),
        ((3, 28), "0,30 2,3 * * *", ["03:00 CEST", "03:30 CEST"]),
        ((10, 31), "30 2 * * *", ["02:30 CEST"]),
        ((10, 31), "0 * * * *", ["01:00 CEST", "02:00 CEST", "02:00 CET", "03:00 CET"]),
    ],
)
def test_cron_fires_once_for_each_instant_through_both_clock_changes(day, expression, expected):
    midnight = datetime(2038, *day, tzinfo=BERLIN).timestamp()

    assert instants(expression, midnight, midnight + 4 * HOUR) == expected


def test_a_start_inside_the_repeated_hour_does_not_go_back_to_its_first_half():
    second_half = datetime(2038, 10, 31, 2, 10, tzinfo=BERLIN, fold=1).timestamp()

    assert next_cron("30 2 * * *", BERLIN, second_half) > second_half + 23 * HOUR


@given(
    st.sampled_from(["30 2 * * *", "*/20 * * * *", "0 9 * * mon", "15 1-3 * * *"]), st.integers(0, 8 * DAY)
)
def test_the_catch_up_instant_is_the_last_one_that_was_missed(expression, slept):
    first = last = next_cron(expression, BERLIN, datetime(2038, 10, 24, tzinfo=BERLIN).timestamp())
    while (following := next_cron(expression, BERLIN, last)) <= first + slept:
        last = following

    assert latest_cron(expression, BERLIN, first, first + slept) == last


def test_another_tools_key_that_only_rhymes_with_ours_is_ignored():
    routine = parse_skill("r", "home", "r", b"---\nicon: x\nlocation: y\nevery: 1h\n---\nGo")

    assert (routine.problem, routine.every) == (None, 3600)


def test_brackets_that_are_nested_too_deep_are_refused_before_the_rest_is_read():
    content = b"---\nevery: " + b"[" * 100 + b"@\n---\nBody"
    assert "nested more than 32 deep" in parse_skill("a", "inline", "a", content).problem
