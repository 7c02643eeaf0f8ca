import re

from hypothesis import given
from hypothesis import strategies as st

from shiftboss.model.text import plain, slug, visible


@given(st.text(st.characters(exclude_categories=())))
def test_no_control_character_reaches_a_terminal(text):
    for shown in (plain(text), visible(text)):
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]", shown)
        shown.encode()


@given(st.text())
def test_a_slug_is_safe_in_a_path_and_a_branch(text):
    assert re.fullmatch(r"([a-z0-9]+(-[a-z0-9]+)*)?", slug(text))
    assert len(slug(text)) <= 48


def test_a_slug_keeps_the_letters_under_accents():
    assert slug("Größe des Cafés ändern") == "grosse-des-cafes-andern"
