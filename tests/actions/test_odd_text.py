import pytest

from shiftboss.model.errors import InvalidInput


@pytest.mark.parametrize("text", ["a\x00b", "a\udc80b"])
def test_a_name_that_no_database_can_take_is_refused_by_its_key(world, text):
    for action, key in (("fleet.why", "name"), ("runs.list", "agent"), ("fleet.feed", "kind")):
        with pytest.raises(InvalidInput, match=f"^{key}: has a NUL"):
            world.call(action, **{key: text})
