"""The write funnel, with real git."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from shiftboss.backlog import claims, lookup, queue, tickets
from shiftboss.backlog.branch import ASIDE_REF, Branch
from shiftboss.backlog.origin import PushRefused, SecretInHistory, Unshared
from shiftboss.git.repository import Repository
from shiftboss.model.errors import InvalidInput, Unavailable, UnknownTarget
from tests.backlog.support import (
    SECRET,
    branch_at,
    checked_out,
    clones,
    enqueue,
    files,
    put,
    stored,
    texts,
    unreachable,
)
from tests.support.repos import commit, git, make_repository

# The full size is 200.
SHARED_WRITES = int(os.environ.get("BACKLOG_WRITES", "24"))


@pytest.fixture
def repo(root):
    return make_repository(root / "repo")


def write_at_once(branches, total):
    def write(writer):
        for number in range(total // len(branches)):
            enqueue(branches[writer], f"{writer}-{number}", push="or_fail")

    with ThreadPoolExecutor(len(branches)) as pool:
        list(pool.map(write, range(len(branches))))
    return sorted(f"{writer}-{n}" for writer in range(len(branches)) for n in range(total // len(branches)))


def test_eight_writers_in_one_repository_lose_none_of_200_writes(repo):
    expected = write_at_once([branch_at(repo) for _ in range(8)], 200)
    assert sorted(texts(branch_at(repo))) == expected
    assert git(repo, "rev-list", "--count", "agent-data") == "200"


def test_eight_clones_pushing_at_once_lose_no_write(root):
    origin, paths = clones(root, 8)
    expected = write_at_once([branch_at(path, "shared") for path in paths], SHARED_WRITES)
    assert sorted(entry.text for entry in queue.parse(stored(origin, queue.PATH))) == expected
    assert git(origin, "rev-list", "--count", "agent-data") == str(SHARED_WRITES)


def test_a_change_that_loses_a_race_to_plain_git_is_applied_again(repo):
    branch, tips = branch_at(repo), []
    enqueue(branch, "first")

    def edit(snapshot):
        if not tips:
            rival = git(repo, "commit-tree", "-p", "agent-data", "-m", "rival", "agent-data^{tree}")
            git(repo, "branch", "-f", "agent-data", rival)
        tips.append(snapshot.tip)
        queue.add(snapshot, queue.Entry("second"))

    branch.change("second", edit)
    assert len(set(tips)) == 2
    assert git(repo, "log", "--format=%s", "agent-data").split("\n") == [
        "second",
        "rival",
        "queue add: first",
    ]


def test_only_automatic_commits_carry_the_trailer_and_no_other_ref_is_touched(repo):
    branch, before = branch_at(repo), git(repo, "for-each-ref")
    put(branch, {"a": "1"}, "mine\n\nDaemon: forged")
    put(branch, {'odd "name"\\.md': "2"}, automatic=True)
    trailers = git(repo, "log", "--format=[%(trailers:key=Daemon,separator=)]", "agent-data").split("\n")
    assert (trailers[0].startswith("[Daemon: "), trailers[1]) == (True, "[]")
    assert files(repo) == ["a", 'odd "name"\\.md']
    assert git(repo, "for-each-ref").split("\n")[1:] == [before]


def test_packed_refs_are_read_too(repo):
    enqueue(branch_at(repo), "one")
    git(repo, "pack-refs", "--all")
    enqueue(branch_at(repo), "two")
    assert texts(branch_at(repo)) == ["one", "two"]


@pytest.mark.parametrize("content", [b"", b"\0" * 41])
def test_a_ref_that_a_power_cut_damaged_is_no_empty_backlog(repo, content):
    enqueue(branch_at(repo), "one")
    (repo / ".git/refs/heads/agent-data").write_bytes(content)
    with pytest.raises(Unavailable, match="agent-data is damaged"):
        texts(branch_at(repo))


def test_a_stray_file_among_the_worktrees_stops_no_write(repo):
    (repo / ".git/worktrees").mkdir()
    (repo / ".git/worktrees/.DS_Store").touch()
    enqueue(branch_at(repo), "one")
    assert texts(branch_at(repo)) == ["one"]


def test_the_name_of_a_closed_ticket_does_not_stand_for_its_namesake(repo):
    def add(snapshot):
        return tickets.enqueue(snapshot, tickets.add(snapshot, "Fix login", date(2038, 1, 4), {})).ticket

    branch = branch_at(repo)
    first, second = branch.change("add", add), branch.change("add", add)
    branch.change("close", lambda s: tickets.close(s, first))
    for name in (tickets.stem(first), "fix-login"):
        with pytest.raises(UnknownTarget, match="is closed"):
            tickets.resolve(branch.snapshot(), name)
        with pytest.raises(UnknownTarget):
            lookup.entry_finder(name)(branch.snapshot())
    assert tickets.resolve(branch.snapshot(), "login") == second
    assert lookup.entry_finder("login")(branch.snapshot()).ticket == second


def test_a_checked_out_branch_is_not_moved_and_gets_our_writes_once_it_is_free(repo, root):
    branch = branch_at(repo)
    enqueue(branch, "before")
    mine = checked_out(repo, root / "mine")
    enqueue(branch, "ours")
    assert git(mine, "status", "--porcelain") == ""

    theirs = commit(mine, {queue.PATH: (mine / queue.PATH).read_text() + "- theirs\n"})
    assert texts(branch) == ["before", "theirs", "ours"]
    assert git(repo, "rev-parse", "agent-data") == theirs

    seen = branch.fingerprint()
    git(mine, "switch", "-q", "--detach")
    assert branch.fingerprint() != seen
    branch.snapshot()
    assert stored(repo, queue.PATH).split()[-3:] == ["theirs", "-", "ours"]
    assert git(repo, "for-each-ref", ASIDE_REF) == ""


def test_a_commit_that_the_operator_amends_away_does_not_come_back_through_our_ref(repo, root):
    branch = branch_at(repo)
    enqueue(branch, "before")
    mine = checked_out(repo, root / "mine")
    commit(mine, {"tickets/a.md": f"# T\n{SECRET}\n"})
    enqueue(branch, "ours")
    (mine / "tickets/a.md").write_text("# T\n")
    git(mine, "commit", "-qa", "--amend", "--no-edit")

    assert texts(branch) == ["before", "ours"]
    assert SECRET not in git(repo, "log", "-p", branch.snapshot().tip)


def test_a_branch_in_the_middle_of_a_rebase_counts_as_checked_out(repo, root):
    branch = branch_at(repo)
    enqueue(branch, "one")
    enqueue(branch, "two")
    mine, tip = checked_out(repo, root / "mine"), git(repo, "rev-parse", "agent-data")
    git(mine, "-c", "sequence.editor=sed -i.bak 1s/pick/edit/", "rebase", "-qi", "HEAD~")
    enqueue(branch, "three")
    assert git(repo, "rev-parse", "agent-data") == tip


def test_offline_writes_wait_and_join_what_origin_got_meanwhile(root):
    origin, paths = clones(root, 2)
    here, there = (branch_at(path, "shared") for path in paths)
    enqueue(here, "old")
    enqueue(here, "finished here")
    with unreachable(origin):
        enqueue(here, "offline", 9)
        here.change("done", lambda s: queue.remove(s, "finished here"))
        put(here, {"agents/me/1.json": "{}"})
        with pytest.raises(Unshared):
            put(here, {"tickets/a.lock.md": "CLAIMED: me"}, push="or_fail")
    assert here.trouble
    enqueue(there, "online")
    there.change("done", lambda s: queue.remove(s, "old"))
    mine = here.snapshot().tip

    here.exchange()
    there.exchange()
    assert texts(here) == texts(there) == ["offline", "online"]
    assert (files(origin), here.trouble) == ([queue.PATH, "agents/me/1.json"], None)
    assert Repository(paths[1]).contains(there.snapshot().tip, mine)


def test_a_real_conflict_keeps_both_sides_and_a_mere_overlap_is_joined(root):
    origin, paths = clones(root, 2)
    here, there = (branch_at(path, "shared") for path in paths)
    put(here, dict.fromkeys(("tickets/a.md", "tickets/b.md", "tickets/c.md"), "1\n2\n3\n"))
    put(there, {"tickets/a.md": "theirs\n2\n3\n", "tickets/b.md": "theirs\n2\n3\n", "tickets/c.md": None})
    ours = {"tickets/a.md": "ours\n2\n3\n", "tickets/b.md": "1\n2\nours\n", "tickets/c.md": "edited\n"}
    put(here, ours, push="later")
    here.exchange()

    texts = {
        path.replace(path[9:20], "") if "conflicts" in path else path: stored(origin, path)
        for path in files(origin)
    }
    assert texts == {
        "tickets/a.md": "theirs\n2\n3",
        "conflicts/tickets/a.md": "ours\n2\n3",
        "tickets/b.md": "theirs\n2\nours",
        "conflicts/tickets/c.md": "edited",
    }


def test_a_hand_reordered_queue_keeps_its_order_when_it_meets_an_addition(root):
    _, paths = clones(root, 2)
    here, there = (branch_at(path, "shared") for path in paths)
    put(here, {queue.PATH: "- a\n- b\n"})
    enqueue(there, "c")
    put(here, {queue.PATH: "# Mine\n\n- b\n- a\n"}, push="later")
    here.exchange()
    assert here.snapshot().read(queue.PATH) == "# Mine\n\n- b\n- a\n- c\n"


def test_backlogs_that_began_apart_are_joined(root):
    origin, paths = clones(root, 2)
    enqueue(branch_at(paths[0]), "local first")
    enqueue(branch_at(paths[1], "shared"), "shared first")
    branch_at(paths[0], "shared").exchange()
    assert [entry.text for entry in queue.parse(stored(origin, queue.PATH))] == [
        "shared first",
        "local first",
    ]


def test_of_two_claims_made_at_once_only_one_counts(root):
    _, paths = clones(root, 2)
    here, there = (branch_at(path, "shared") for path in paths)
    rivals = [there]

    def claim(snapshot, holder="here"):
        if holder == "here" and rivals:
            rivals.pop().change("claim", lambda s: claim(s, "there"), push="or_fail")
        return claims.take(snapshot, "tickets/a.lock.md", holder, 1000, 60).holder

    assert here.change("claim", claim, push="or_fail") == "there"


def test_a_secret_is_refused_before_it_is_committed(root):
    _, (path,) = clones(root, 1)
    with pytest.raises(InvalidInput, match="GitHub token") as refusal:
        enqueue(branch_at(path, "shared"), f"Use {SECRET}")
    assert SECRET not in str(refusal.value)
    assert branch_at(path).snapshot().tip is None


def test_a_secret_that_a_later_commit_removed_still_stops_the_push(root):
    origin, (path,) = clones(root, 1)
    put(branch_at(path), {"tickets/a.md": f"# T\n{SECRET}\n"})
    put(branch_at(path), {"tickets/a.md": "# T\n"})
    branch = branch_at(path, "shared")
    enqueue(branch, "waits")
    assert isinstance(branch.trouble, SecretInHistory)
    assert "tickets/a.md in commit" in str(branch.trouble)
    assert git(origin, "branch", "--list", "agent-data") == ""

    branch.exchange(allow_secrets=True)
    assert "waits" in stored(origin, queue.PATH)


def test_an_origin_that_refuses_loses_us_nothing(root):
    origin, (path,) = clones(root, 1)
    (origin / "hooks").mkdir(exist_ok=True)
    (origin / "hooks/pre-receive").write_text("#!/bin/sh\necho protected; exit 1\n")
    (origin / "hooks/pre-receive").chmod(0o755)
    branch = branch_at(path, "shared")
    enqueue(branch, "kept")
    assert isinstance(branch.trouble, PushRefused)
    assert texts(branch) == ["kept"]


def test_a_stranger_joins_origins_backlog_without_a_local_branch_and_never_pushes_a_private_one(root):
    origin, paths = clones(root, 3)
    enqueue(branch_at(paths[0], "shared"), "shared")
    enqueue(Branch.of_stranger(Repository(paths[1]), ask_origin=True), "from a guest")
    enqueue(branch_at(paths[2]), "private")
    enqueue(Branch.of_stranger(Repository(paths[2]), ask_origin=True), "also private")

    assert [entry.text for entry in queue.parse(stored(origin, queue.PATH))] == ["shared", "from a guest"]
    assert git(paths[1], "branch", "--list", "agent-data") == ""


def test_what_a_stranger_wrote_offline_reaches_origin_once_the_clone_is_a_shared_project(root):
    origin, paths = clones(root, 2)
    enqueue(branch_at(paths[0], "shared"), "shared")
    guest = Branch.of_stranger(Repository(paths[1]), ask_origin=True)
    with unreachable(origin):
        enqueue(guest, "offline")
    branch_at(paths[1], "shared").exchange()
    assert [entry.text for entry in queue.parse(stored(origin, queue.PATH))] == ["shared", "offline"]
