"""A world whose repository has its origin on the fake GitHub."""

import os

import pytest

from tests.github.fake import TOKEN, FakeGitHub
from tests.support.repos import git


@pytest.fixture
def hub(world):
    hub = FakeGitHub(world.root / "github", world.clock)
    os.environ["GH_TOKEN"] = TOKEN
    # Remotes have the hub's address, and git takes that for its folder. A real `gh` is never asked.
    git(world.user, "config", "--global", f"url.{hub.folder}/.insteadOf", f"{hub.url}/")
    log_in_with_gh(world, None)
    os.environ["PATH"] = f"{world.root / 'bin'}:{os.environ['PATH']}"
    world.configure(github={"api_url": hub.api_url})
    yield hub
    hub.close()


@pytest.fixture
def site(world, hub):
    """acme/site, which is the origin of the project `site`."""
    site = hub.create("acme/site", world.repo)
    git(world.repo, "remote", "add", "origin", f"{site.url}.git")
    world.project()
    return site


def log_in_with_gh(world, token):
    gh = world.root / "bin/gh"
    gh.parent.mkdir(exist_ok=True)
    gh.write_text(
        f'#!/bin/sh\n[ "$*" = "auth token --hostname 127.0.0.1" ] && {f"echo {token}" if token else "false"}\n'
    )
    gh.chmod(0o755)


def gate_for(world, text="Add a note"):
    world.do(text)
    world.settle()
    return world.gates()[-1]["id"]


def deliver(world, text="Add a note", **approval):
    """A ticket, worked on and approved."""
    decided = world.call("gates.approve", gate=gate_for(world, text), **approval)
    world.settle()
    return decided


def poll(world, times=1):
    for _ in range(times):
        world.advance(60)


def kinds(world, group="needs_you"):
    return [signal["kind"] for signal in world.signals(group)]


def events(world, kind):
    from shiftboss.store.tables.conditions import feed

    with world.fleet.store.read() as tx:
        return tx.all(feed.select().where(feed.c.kind == kind).order_by(feed.c.id))
