"""Input past a limit of size, nesting or rate is refused with that limit, and the manual states it."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftboss.actions import registry
from shiftboss.actions.registry import Caller
from shiftboss.backlog import queue, tickets
from shiftboss.cli import typed_text
from shiftboss.config import file, front_matter, hours
from shiftboss.mcp.rate import MAX_CALLS_A_MINUTE
from shiftboss.mcp.tools import call_tool
from shiftboss.model import shapes, values
from shiftboss.model.clock import MINUTE
from shiftboss.model.errors import InvalidInput, Refusal
from shiftboss.team.workflows import definitions

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))


def test_the_manual_states_the_limits_that_hold():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    stated = [
        f"reason | {values.MAX_TEXT:,} characters",
        f"its own | {registry.MAX_PLAIN_TEXT:,} characters",
        f"import | {typed_text.MAX_BYTES:,} bytes",
        f"`fleet.toml` | {file.MAX_BYTES:,} bytes",
        f"hours | {hours.MAX_LENGTH:,} characters",
        f"role | {front_matter.MAX_BYTES:,} bytes",
        f"workflow file | {definitions.MAX_BYTES:,} bytes",
        f"ticket | {tickets.MAX_CHARACTERS:,} characters",
        f"queue | {queue.MAX_CHARACTERS:,} characters",
        f"nested {shapes.MAX_DEPTH} deep",
        f"{shapes.MAX_VALUES:,} values",
        f"{MAX_CALLS_A_MINUTE} tools a minute",
    ]
    assert [limit for limit in stated if limit not in page] == []


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"base": "a" * 150_000}, "^base: has more than 10,000 characters$"),
        ({"after": ["a"] * 100_001}, "more than 100,000 values"),
        ({"after": json.loads("[" * 40 + "]" * 40)}, "nested more than 32 deep"),
        ({"priority": 10**30}, "64 bits"),
        ({"x" * 100_000: 1}, "^x{199}…: unknown key$"),
    ],
    ids=["long", "many", "deep", "large", "quoted"],
)
def test_parameters_past_a_limit_are_refused_and_change_nothing(world, params, cause):
    with pytest.raises(InvalidInput, match=cause):
        world.do(**params)
    assert world.fleet.config.projects == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a." * 40_000 + "a = 1", "nested more than 32 deep"),
        ("a = " + "[" * 5_000, "nested more than 32 deep"),
        ("max_runs = " + "1" * 5_000, "4300 digits"),
        ("max_runs = " + "1" * 30, "64 bits"),
    ],
    ids=["dotted", "deep", "endless number", "large number"],
)
def test_toml_past_a_limit_is_refused(world, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        file.parse(text)
    (world.home.root / "workflows").mkdir()
    (world.home.root / "workflows/big.toml").write_text(text)
    with pytest.raises(InvalidInput, match=cause):
        definitions.load(world.home, "big")


def test_an_edit_cannot_make_fleet_toml_too_large_to_be_read_again(world):
    with pytest.raises(InvalidInput, match="would be larger"), world.fleet.config_file.edit() as document:
        document["accounts"]["scripted"]["env"] = {"A": "a" * file.MAX_BYTES}
    assert "aaa" not in world.home.config.read_text()


@pytest.mark.parametrize(
    ("header", "cause"),
    [(ALIASES, "100,000 values"), ("a: " + "[" * 40 + "]" * 40, "32 deep")],
    ids=["aliases", "deep"],
)
def test_front_matter_past_a_limit_is_refused(header, cause):
    with pytest.raises(ValueError, match=cause):
        front_matter.split(f"---\n{header}\n---\n".encode())


def test_a_line_of_a_million_spaces_does_not_stall_the_queue():
    assert [entry.text for entry in queue.parse(" " * 1_000_000 + "x\n\n- a\n")] == ["a"]


def test_a_task_that_the_queue_has_no_room_for_is_refused_and_leaves_no_ticket(world, monkeypatch):
    world.do("First")
    monkeypatch.setattr(queue, "MAX_CHARACTERS", 80)
    with pytest.raises(InvalidInput, match=r"no room.*80 characters"):
        world.do("Second")
    assert [ticket["title"] for ticket in world.call("tickets.list", project="site")["tickets"]] == ["First"]


def test_a_run_that_calls_tools_in_a_loop_waits_for_the_next_minute_and_holds_no_other(world):
    def refusal(run_id):
        with pytest.raises(Refusal) as raised:
            call_tool(world.fleet, Caller("agent", "mcp", "a", "worker", run_id), "gates_list", {})
        return raised.value.category

    assert {refusal(1) for _ in range(MAX_CALLS_A_MINUTE)} == {"permissionDenied"}
    assert (refusal(1), refusal(2)) == ("actionBusy", "permissionDenied")
    world.clock.now += MINUTE
    assert refusal(1) == "permissionDenied"


@settings(max_examples=40)
@given(st.text(max_size=8) | st.integers(-1, 99).map(str), st.booleans())
def test_any_cursor_gives_the_page_that_it_names_or_a_refusal(world, text, is_current):
    whole = world.call("outside.list", pageSize=100)
    try:
        page = world.call("outside.list", pageSize=1, cursor=f"{whole['generation']}." * is_current + text)
    except InvalidInput:
        assert not (is_current and text.isascii() and text.isdigit() and int(text) < len(whole["actions"]))
    else:
        assert page["actions"] == [whole["actions"][int(text)]]
