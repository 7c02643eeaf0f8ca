import pytest

from shiftboss.model.errors import InvalidInput, UnknownTarget
from tests.support.repos import add_origin, commit, make_repository


def names(listing):
    return [folder["name"] for folder in listing["folders"]]


def test_the_folder_browser_lists_repositories_first_and_stays_within_its_roots(world):
    code = world.repo.parent
    for name in ("a-folder", ".hidden"):
        (code / name).mkdir()
    (code / "a-file").touch()
    (code / "way-out").symlink_to(world.agent_home)
    listing = world.call("folders.list", path="~/códe")
    assert names(listing) == ["site", "a-folder"] and listing["parent"] == str(world.user)
    assert world.call("folders.list")["parent"] is None
    for outside in (world.agent_home, code / "way-out", code / "../.."):
        with pytest.raises(InvalidInput, match="browse_roots"):
            world.call("folders.list", path=str(outside))
    with pytest.raises(UnknownTarget, match="no folder"):
        world.call("folders.list", path=str(code / "a-file"))
    world.configure(browse_roots=str(code))
    assert names(world.call("folders.list")) == ["site", "a-folder"]


def test_a_preview_writes_nothing_and_says_what_applying_then_does(world):
    commit(world.repo, {"Makefile": "test:\n\ttrue\n"})
    before = world.home.config.read_text()
    choice = {"place": str(world.repo), "role": "steward", "cron": "0 7 * * mon", "prompt": "Look around."}
    outlook = world.call("setup.preview", **choice)
    assert world.home.config.read_text() == before and outlook["check"] == "make test"
    world.call("setup.apply", **choice)
    assert world.call("agents.list")["agents"] == outlook["agents"]
    assert world.fleet.config.projects["site"].check == "make test"


def test_a_url_is_cloned_only_once_it_is_confirmed(world):
    url = add_origin(make_repository(world.root / "source"), world.root / "shop.git").as_uri()
    assert world.call("setup.preview", place=url)["isCloned"]
    assert not list(world.user.rglob("README.md"))
    assert world.call("setup.apply", place=url)["agent"] == "shop-worker"
    assert list(world.user.rglob("README.md"))


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"role": "wizard"}, "wizard"),
        ({"cron": "often", "prompt": "x"}, "cron"),
        ({"account": "other"}, "other"),
    ],
)
def test_a_bad_choice_is_named_and_leaves_no_project_behind(world, choice, message):
    with pytest.raises(InvalidInput, match=message):
        world.call("setup.apply", place=str(world.repo), **choice)
    assert not world.fleet.config.projects


def test_a_second_agent_of_one_role_gets_a_name_of_its_own(world):
    added = [world.call("setup.apply", place=str(world.repo))["agent"] for _ in range(2)]
    assert added == ["site-worker", "site-worker-2"]
