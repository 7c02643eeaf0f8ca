"""Queues and tickets as people type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftboss.backlog import queue, tickets
from shiftboss.backlog.document import Document
from shiftboss.backlog.queue import Entry
from shiftboss.model.errors import InvalidInput, UnknownTarget

CLEAN = (
    "## Priority 8\n\n- Crème brûlée\n  with notes\n- [Fix it](tickets/a.md)\n\n## Priority 2\n\n- Later\n"
)
AS_TYPED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": "\ufeff" + CLEAN,
    "case": CLEAN.replace("Priority", "PRIORITY"),
    "colon": CLEAN.replace("Priority ", "Priority: "),
    "remark": CLEAN.replace("Priority 8", "Priority 8 (this week)"),
    "bold": CLEAN.replace("## Priority 8", "**Priority 8**"),
    "colours": "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in CLEAN.splitlines()),
    "coloured bullets": CLEAN.replace("- ", "\x1b[33m-\x1b[m "),
    "stars": CLEAN.replace("- ", "* "),
    "numbers": CLEAN.replace("- Cr", "1. Cr").replace("- [", "2) [").replace("- L", "10. L"),
    "boxes": CLEAN.replace("- ", "- [ ] ") + "- [x] Done\n  - its note\n- ~~Struck~~\n- [ ]\n",
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "title": "# Things to do\n\nWords about them.\n\n---\n" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "trailing spaces": CLEAN.replace("\n", "  \n"),
    "indented list": CLEAN.replace("\n- ", "\n  - ").replace("\n  with", "\n    with"),
    "tab": CLEAN.replace("  with", "\twith"),
    "wrapped": CLEAN.replace("  with", "with"),
    "comment": "<!--\n- not this\n-->\n" + CLEAN + "\n```\n- nor this\n```\n* * *\n",
    "dot slash": CLEAN.replace("(tickets", "(./tickets"),
    "decomposed": CLEAN.replace("è", "e\u0300"),
}


def meaning(text):
    return [(entry.key, entry.priority, entry.notes) for entry in queue.parse(text)]


def test_a_clean_queue_is_read_in_file_order():
    assert meaning(CLEAN) == [("Crème brûlée", 8, "with notes"), ("tickets/a.md", 8, ""), ("Later", 2, "")]


@pytest.mark.parametrize("form", AS_TYPED)
def test_a_queue_as_typed_reads_like_a_clean_one_and_survives_our_edits(form):
    text = AS_TYPED[form]
    assert meaning(text) == meaning(CLEAN)

    longer = queue.with_entry(text, Entry("New", 8, "a note"))
    assert meaning(longer) == [*meaning(CLEAN)[:2], ("New", 8, "a note"), meaning(CLEAN)[2]]
    assert queue.without_entry(longer, "New") == text


def test_nested_items_belong_to_their_entry_and_go_with_it():
    text = "- One\n  - a step\n\n    more\n- Two\n"
    assert meaning(text) == [("One", 5, "- a step\n\n  more"), ("Two", 5, "")]
    assert queue.without_entry(text, "One") == "- Two\n"


def test_what_a_note_says_hides_no_other_entry():
    text = ""
    for entry in (Entry("a", 5, "```\n## Priority 9"), Entry("b"), Entry("c", 5, "```"), Entry("d", 9)):
        text = queue.with_entry(text, entry)
    assert [entry[:2] for entry in queue.parse(text)] == [("d", 9), ("a", 5), ("b", 5), ("c", 5)]


def test_new_lines_end_as_the_files_do():
    assert queue.with_entry("## Priority 5\r\n\r\n* a", Entry("b")) == "## Priority 5\r\n\r\n* a\r\n* b\r\n"


def test_an_urgent_entry_goes_above_a_list_that_has_no_sections():
    text = queue.with_entry(queue.with_entry("# Todo\n\n- a\n- b\n", Entry("urgent", 9)), Entry("idle", 1))
    assert [entry[:2] for entry in queue.parse(text)] == [("urgent", 9), ("a", 5), ("b", 5), ("idle", 1)]


@pytest.mark.parametrize("title", ["a](tickets/other.md) b", "[x] \\", "50% (half)"])
def test_a_title_cannot_change_which_ticket_its_entry_names(title):
    (entry,) = queue.parse(queue.with_entry("", Entry(queue.link_to("tickets/é (1) 5%.md", title))))
    assert (entry.ticket, entry.title) == ("tickets/é (1) 5%.md", title)


@given(st.lists(st.tuples(st.integers(0, 10), st.booleans()), max_size=12))
def test_entries_come_out_by_priority_and_then_in_the_order_added(steps):
    text, expected = "", []
    for number, (priority, removes) in enumerate(steps):
        text = queue.with_entry(text, Entry(f"e{number}", priority))
        expected = sorted([*expected, (f"e{number}", priority)], key=lambda pair: -pair[1])
        if removes:
            text = queue.without_entry(text, expected.pop(len(expected) // 2)[0])
    assert [entry[:2] for entry in queue.parse(text)] == expected


TICKET = "Priority: 8\nTopics: [ui, café]\n\n# Fix the été view\n\n## TLDR\n\nIt breaks.\nBase: not a field\n"


@pytest.mark.parametrize(
    "text",
    [
        TICKET,
        "\ufeff" + TICKET.replace("\n", "\r\n"),
        TICKET.replace("Priority", "priority").replace("Topics", "TOPICS"),
        TICKET.replace("Priority: 8", "**Priority:** 8/10"),
        TICKET.replace("Priority: 8", "- Priority : 8 (soon)"),
        "\n\n" + TICKET.replace("[ui, café]", "ui; café"),
        "---\n" + TICKET.replace("]\n", "]\n---\n"),
        "# Fix the été view\n\n" + TICKET.replace("# Fix the été view\n", ""),
        TICKET.replace("# Fix", "#Fix"),
        TICKET.replace("# Fix the été view", "Fix the été view\n======"),
    ],
)
def test_a_ticket_as_typed_reads_like_a_clean_one(text):
    ticket = Document(text)
    assert (ticket.title, tickets.priority_of(ticket)) == ("Fix the été view", 8)
    assert (ticket.items("topics"), ticket.get("base")) == (["ui", "café"], None)
    assert ticket.body == "## TLDR\n\nIt breaks.\nBase: not a field"


@pytest.mark.parametrize("value", ["", "high", "11", "-1", "7.5", "100"])
def test_a_priority_that_is_no_number_from_0_to_10_counts_as_5(value):
    assert tickets.priority_of(Document(f"Priority: {value}\n# T\n")) == 5


def test_editing_a_field_keeps_every_other_byte():
    ticket = Document("\ufeffOwner:  me \r\npriority: 3\r\n\r\n# T\r\nBody\nmixed")
    ticket.set("Priority", 9)
    ticket.set("Waiting", "a reply\nBase: evil")
    assert (
        str(ticket)
        == "\ufeffOwner:  me \r\nPriority: 9\r\nWaiting: a reply Base: evil\r\n\r\n# T\r\nBody\nmixed"
    )


def test_a_ticket_is_found_by_any_part_of_its_name_that_fits_it_alone():
    names = tickets.Names(["tickets/2038-01-04_café.md", "tickets/2038-01-04_café-2.md", "tickets/x.plan.md"])
    assert (
        names.one("CAFE\u0301") == names.one("./tickets/2038-01-04_café.md") == "tickets/2038-01-04_café.md"
    )
    assert names.one("é-2") == "tickets/2038-01-04_café-2.md"
    with pytest.raises(InvalidInput, match="fits 2 tickets"):
        names.one("caf")
    with pytest.raises(UnknownTarget):
        names.one("x.plan")


def test_a_field_that_is_given_thousands_of_times_is_removed_in_one_pass():
    ticket = Document("After: x\nPriority: 1\n" * 10_000 + "# Title\n")
    ticket.set("After", None)
    assert str(ticket) == "Priority: 1\n" * 10_000 + "# Title\n"
