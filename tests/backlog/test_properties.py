"""Whatever a queue or a ticket holds, an edit changes what it is meant to and nothing else."""

from hypothesis import example, given
from hypothesis import strategies as st

from shiftboss.backlog import queue, tickets
from shiftboss.backlog.document import Document
from shiftboss.backlog.lines import Lines
from shiftboss.backlog.queue import Entry


def files(*lines):
    line = st.tuples(
        st.sampled_from(["", "", "", " ", "  ", "\t"]),
        st.sampled_from(lines),
        st.sampled_from(["\n", "\r\n"]),
    )
    return st.builds(
        lambda mark, parts, is_cut: mark + "".join(map("".join, parts)).rstrip("\r\n" if is_cut else ""),
        st.sampled_from(["", "\ufeff"]),
        st.lists(line, max_size=8),
        st.booleans(),
    )


QUEUES = files(
    *("", "", "- a", "* b", "1. c", "- [x] done", "- [ ] d", "-", "- [T](tickets/t.md)", "prose", "---"),
    *("# Title", "## Priority 8", "## Priority 2", "### Priority 5", "Priority 3", "## Other"),
    *("```", "<!--", "-->"),
)
TICKETS = files(
    *("", "", "# Title", "#Other #", "## Section", "prose", "Bug: it crashes", "---", "===", "```"),
    *(
        "Priority: 7",
        "**Priority**: 3",
        "- After: a, b",
        "Depends on: c",
        "Delivered: x",
        "Owner: me",
        "Topics:",
    ),
)


def meaning(text):
    return [(entry.text, entry.priority, entry.notes.split()) for entry in queue.parse(text)]


@given(st.text())
def test_any_text_is_read_and_written_back_as_it_was(text):
    assert str(Lines(text)) == str(Document(text)) == text
    assert all(entry.key and 0 <= entry.priority <= 10 for entry in queue.parse(text))


@given(QUEUES, st.integers(0, 10), st.booleans())
@example("  ## Priority 2\n", 3, False)
def test_an_added_entry_has_its_priority_and_changes_no_other(text, priority, first):
    after = meaning(queue.with_entry(text, Entry("new", priority), first=first))
    assert [entry for entry in after if entry[0] == "new"] == [("new", priority, [])]
    assert [entry for entry in after if entry[0] != "new"] == meaning(text)


@given(QUEUES)
@example("- a\n * b\n  - c\n")
def test_taking_an_entry_out_changes_no_other(text):
    for entry in queue.parse(text):
        others = [other for other in meaning(text) if other[0] != entry.text]
        assert meaning(queue.without_entry(text, entry.key)) == others


@given(TICKETS, st.sampled_from(["Priority", "After", "Delivered"]), st.sampled_from([None, "9"]))
@example("After: a\nDepends on: b\n# Title\n", "After", None)
def test_setting_a_field_changes_nothing_else(text, name, value):
    def rest(ticket):
        fields = {key: field.value for key, field in ticket.fields.items() if key != name.lower()}
        return ticket.title, ticket.body.split(), fields

    ticket = Document(text)
    ticket.set(name, value)
    again = Document(str(ticket))
    assert again.get(name) == value
    assert rest(again) == rest(Document(text))


@given(TICKETS, TICKETS)
def test_a_new_body_is_kept_whole_and_sets_no_field(text, body):
    ticket = Document(text)
    ticket.retitle("New title")
    ticket.rewrite(body := body.removeprefix("\ufeff").strip())
    again = Document(str(ticket))
    assert again.title == "New title"
    assert again.body.replace("## TLDR", "").split() == body.split()
    assert {key: again.get(key) for key in again.fields} == {
        key: Document(text).get(key) for key in Document(text).fields
    }


@given(st.text(min_size=1).filter(str.strip))
def test_an_entry_names_its_ticket_whatever_the_title(task):
    title = tickets.split(task)[0]
    (entry,) = queue.parse(queue.with_entry("", Entry(queue.link_to("tickets/a b%.md", title))))
    assert entry.ticket == "tickets/a b%.md"
