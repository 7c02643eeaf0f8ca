import hashlib

import pytest

from shiftboss.cluster import parcels
from shiftboss.git.command import GitError
from shiftboss.git.mirror import Mirror
from tests.support.repos import commit, git, make_repository


def send(sender, commits, receiver, *, from_agent=False):
    parcel = sender.path.with_name("parcel.tar")
    parcels.pack(sender, commits, parcels.newest_commits(receiver), parcel)
    parcels.unpack(receiver, parcel, from_agent=from_agent)
    return parcel.stat().st_size


def test_submodules_and_large_files_travel_and_known_history_does_not(root):
    repo, library = make_repository(root / "repo"), make_repository(root / "library", {"lib.txt": "shared"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    git(repo, "lfs", "install", "--local")
    git(repo, "lfs", "track", "*.bin")
    big = "large" * 40_000
    first, second = commit(repo, {"model.bin": big}), commit(repo, {"small.txt": "x"})
    here, there = Mirror(root / "here.git"), Mirror(root / "there.git")
    for each in (first, second):
        here.take(repo, each)

    assert send(here, [first], there) > len(big) > 4 * send(here, [second], there)
    assert git(there.path, "show", f"{git(library, 'rev-parse', 'HEAD')}:lib.txt") == "shared"
    assert next(there.large_files.rglob(hashlib.sha256(big.encode()).hexdigest())).read_text() == big
    assert there.has(second)


def test_a_commit_that_fails_fsck_is_refused(root):
    repo = make_repository(root / "repo")
    base, worker, coordinator = git(repo, "rev-parse", "HEAD"), Mirror(root / "w.git"), Mirror(root / "c.git")
    for mirror in (worker, coordinator):
        mirror.take(repo, base)
    tree = git(worker.path, "mktree", input=f"040000 tree {git(repo, 'rev-parse', 'HEAD^{tree}')}\t.git\n")
    bad = git(worker.path, "commit-tree", "-p", base, "-m", "Holds a .git", tree)

    with pytest.raises(GitError, match="hasDotgit"):
        send(worker, [bad], coordinator, from_agent=True)
    assert not coordinator.has(bad)
