"""Adding and removing projects."""

import pytest

from shiftboss.model.errors import InvalidInput, Unavailable
from tests.backlog.support import act, files
from tests.support.repos import add_origin, git


def test_a_project_given_by_url_is_cloned_and_worked_on(world):
    origin = add_origin(world.repo, world.root / "shop.git")
    added = world.call("projects.add", place=origin.as_uri(), check="true", delivery="branch")["project"]
    assert (added["name"], added["check"]) == ("shop", "true")
    assert added["path"] not in world.home.config.read_text()

    world.call("work.do", text="Add a note", project="shop")
    world.settle()
    branch = world.call("gates.approve", gate=world.gates()[0]["id"])["branch"]
    assert git(added["path"], "show", f"{branch}:notes.txt") == "done"


def test_a_url_written_into_fleet_toml_is_cloned_by_the_daemon(world):
    origin = add_origin(world.repo, world.root / "shop.git")
    world.configure(projects={"shop": {"url": origin.as_uri()}})
    assert "not been cloned" in world.call("projects.list")["projects"][0]["problem"]
    world.settle()
    assert world.call("projects.list")["projects"][0]["tickets"] == 0


def test_what_cannot_be_a_project_is_refused_and_leaves_nothing_behind(world):
    before = world.home.config.read_text()
    with pytest.raises(InvalidInput, match="holds a password") as refusal:
        world.call("projects.add", place="https://me:hunter2@git.invalid/a.git")
    assert "hunter2" not in str(refusal.value)
    with pytest.raises(Unavailable, match="could not be cloned"):
        world.call("projects.add", place=(world.root / "missing.git").as_uri())
    with pytest.raises(InvalidInput, match="not in a git repository"):
        world.call("projects.add", place=str(world.user))
    with pytest.raises(InvalidInput, match="neither a directory nor a git URL"):
        act(world, "projects.add", place="--upload-pack=x")
    with pytest.raises(InvalidInput, match="no remote called origin"):
        act(world, "projects.add", backlog="shared")
    assert world.home.config.read_text() == before


def test_adding_again_changes_only_what_is_given(world):
    assert act(world, "projects.add", name="web", setup="make", check="make test")["registered"]
    again = act(world, "projects.add", setup="")
    assert (again["registered"], again["project"]["setup"], again["project"]["check"]) == (
        False,
        None,
        "make test",
    )


def test_removing_a_project_needs_force_to_end_its_work_and_keeps_the_backlog(world):
    ticket = world.do()["ticket"]
    world.settle()
    with pytest.raises(InvalidInput, match="1 unfinished thread"):
        world.call("projects.remove", project="site")
    world.call("projects.remove", project="site", force=True)
    world.settle()

    assert (world.call("projects.list")["projects"], world.gates(), world.signals()) == ([], [], [])
    assert [name for name in files(world.repo) if name.startswith("tickets/")] == [ticket]
    assert not list(world.home.root.glob("checkouts/*/.git"))
