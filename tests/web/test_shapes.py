"""The arithmetic behind charts, the week grid and figures."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftboss.model.money import dollars
from shiftboss.web.charts import area_under, stacked, usage_lines
from shiftboss.web.formats import compact, duration
from shiftboss.web.markup import with_code
from shiftboss.web.week import pieces


@given(st.lists(st.dictionaries(st.sampled_from("ab"), st.none() | st.floats(0.001, 1e10)), min_size=1))
def test_no_column_leaves_its_chart_and_the_tallest_fills_most_of_it(stacks):
    tops = [piece.top for column in stacked(stacks, {"a": 0, "b": 1}).columns for piece in column.slices]
    assert not tops or 0 <= min(tops) <= 34


def test_usage_is_not_drawn_across_a_reset():
    readings = [(0, 10, 50), (40, 60, 50), (60, 5, 110)]
    assert usage_lines(readings, 0, 100) == ["0.00,90.0 0.00,90.0 40.00,40.0", "60.00,95.0 60.00,95.0"]
    assert area_under("0.00,90.0 40.00,40.0") == "0.00,100 0.00,90.0 40.00,40.0 40.00,100"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Set `<b>` in <i>", "Set [&lt;b&gt;] in &lt;i&gt;"),
        ("Paused. Run: shiftboss resume a.b. Then wait", "Paused. Run: [shiftboss resume a.b]. Then wait"),
        ("shiftboss service install", "[shiftboss service install]"),
        ("Ask shiftboss about `\u202e", "Ask shiftboss about `&lt;U+202E&gt;"),
    ],
)
def test_commands_in_a_message_are_set_apart_and_all_of_it_stays_text(message, shown):
    assert str(with_code(message)).replace('<code class="chip">', "[").replace("</code>", "]") == shown


def test_hours_that_run_through_sunday_midnight_go_on_on_monday():
    assert list(pieces(6, 22 * 60, 26 * 60)) == [(6, 1320, 1440, True), (0, 0, 120, False)]
    assert list(pieces(2, 0, 1440)) == [(2, 0, 1440, True)]


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (compact, 999, "999"),
        (compact, 999_600, "1M"),
        (compact, 12_345, "12.3k"),
        (compact, None, "unknown"),
        (dollars, None, "unknown"),
        (dollars, 0.001, "<$0.01"),
        (duration, 3_660, "1h 1m"),
    ],
)
def test_figures_are_short_and_never_pass_the_unknown_for_zero(show, value, text):
    assert show(value) == text
