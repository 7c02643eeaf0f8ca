"""Taking commits out of a checkout that an agent has had."""

import hashlib

import pytest

from shiftboss.git import export, large_files
from shiftboss.git.handover import hand_over
from shiftboss.git.mirror import Mirror
from tests.environments.helpers import only_gate, shell
from tests.sandbox.canaries import write
from tests.support.repos import commit, git


def the_failure(world):
    world.do()
    world.settle()
    (run,), (signal,) = world.runs(), world.signals()
    assert (run["failure"], world.gates()) == ("export", [])
    assert list(world.home.root.glob("checkouts/*/.git"))
    return signal["detail"]


def test_a_commit_that_fails_fsck_never_enters_the_mirror(world):
    world.script(
        shell(
            "tree=$(printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:README.md) | git mktree); "
            "git reset -q --soft $(git commit-tree -p HEAD -m Bad $tree)"
        )
    )
    assert "hasDotgit" in the_failure(world)


def test_what_is_taken_out_is_capped(world, monkeypatch):
    monkeypatch.setattr(export, "MAX_EXPORT_BYTES", 2**20)
    world.script(shell("head -c 3000000 /dev/urandom > large"))
    assert "at most 1 MiB" in the_failure(world)


def test_a_nested_repository_without_commits_loses_no_other_work(world):
    world.script(shell("git init -q nested; echo a > nested/a; echo b > b.txt"))
    world.do()
    world.settle()
    assert [file["path"] for file in only_gate(world)["files"]] == ["b.txt"]


def test_the_pinned_git_files_cannot_be_moved_out_of_the_way(world):
    world.script(shell("mv .git old; rm -rf .git/hooks .git/commondir; mv .git/config c; echo x > a"))
    world.do()
    world.settle()

    (dot_git,) = world.home.root.glob("checkouts/*/.git")
    assert (dot_git / "commondir").read_text() == ".\n"
    assert (dot_git / "hooks").is_dir() and (dot_git / "config").is_file()


def test_a_library_path_of_the_projects_never_reaches_what_starts_the_sandbox(world):
    # The loader complains once for each program that it starts with this setting.
    commit(world.repo, {"broken.so": "not a library"})
    world.project(check="true", env={"LD_PRELOAD": "./broken.so"})
    world.do()
    world.settle()

    log = only_gate(world)["checkLog"]
    assert log.count("broken.so") == 2, "the two shells inside, and not bubblewrap"


@pytest.mark.parametrize("planted", ["link", "other bytes"])
def test_a_large_file_is_taken_only_if_it_has_the_hash_that_names_it(root, planted):
    oid = hashlib.sha256(b"wanted").hexdigest()
    stored = write(root / "theirs" / oid[:2] / oid[2:4] / oid, "forged")
    if planted == "link":
        stored.unlink()
        stored.symlink_to(write(root / "secret", "secret"))

    assert large_files.copy_objects({oid: 6}, root / "theirs", root / "ours") == [oid]
    assert [path for path in (root / "ours").rglob("*") if path.is_file()] == []


def test_a_stack_and_a_revision_reuse_the_commits_that_are_already_signed(world):
    signer = "#!/bin/sh\ncat >/dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; echo '-----BEGIN PGP SIGNATURE-----'; echo $$\n"
    base, first, second = (
        git(world.repo, "rev-parse", "HEAD"),
        commit(world.repo, {"a": "1"}),
        commit(world.repo, {"a": "2"}),
    )
    git(world.repo, "config", "gpg.program", str(write(world.root / "sign", signer, 0o755)))
    git(world.repo, "config", "commit.gpgsign", "true")
    (mirror := Mirror(world.home.mirror("site"))).take(world.repo, second)

    below = hand_over(world.repo, mirror, base, first, "b").commit
    above = hand_over(world.repo, mirror, first, second, "b").commit
    assert below != first and git(world.repo, "rev-parse", f"{above}^") == below
    assert hand_over(world.repo, mirror, base, second, "b").commit == above
