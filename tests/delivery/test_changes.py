import hashlib
import subprocess

from shiftboss.delivery.changes import paths_in_history, secrets_in_history
from shiftboss.git.mirror import Mirror
from tests.support.repos import commit, git, make_repository

KEY = "ghp_" + "q7Zk2LmP9xVb4TnR8cWd3HsJ6fYg1AeU5oKi"


def test_a_merge_answers_for_what_it_adds_itself_but_not_for_what_the_base_brought(root):
    repo = make_repository(root / "repo")
    git(repo, "switch", "--quiet", "-c", "work")
    commit(repo, {"né w.bin": f"\0\n{KEY}", ".gitattributes": "* -diff\n", "same.txt": "ours\n"})
    git(repo, "switch", "--quiet", "main")
    tip = commit(repo, {"theirs.txt": KEY, "same.txt": "theirs\n"})
    git(repo, "switch", "--quiet", "work")
    subprocess.run(["git", "-C", repo, "merge", "main"], capture_output=True)
    merge = commit(repo, {"same.txt": f"ours\ntheirs\n{KEY}\n", "smuggled.txt": "x"})
    head = commit(repo, {"same.txt": "clean\n", "smuggled.txt": None})
    mirror = Mirror(root / "mirror.git")
    mirror.take(repo, head)

    found = secrets_in_history(mirror, tip, head)
    assert [(each.path, each.line) for each in found] == [("same.txt", 3), ("né w.bin", 2)]
    assert found[0].commit == merge
    assert paths_in_history(mirror, tip, merge) == {"né w.bin", ".gitattributes", "same.txt", "smuggled.txt"}


def test_the_contents_of_large_files_are_scanned_behind_their_pointers(root):
    repo, content = make_repository(root / "repo"), f"name,key\nbot,{KEY}\n"
    base, oid = git(repo, "rev-parse", "HEAD"), hashlib.sha256(content.encode()).hexdigest()
    stored = repo / ".git/lfs/objects" / oid[:2] / oid[2:4] / oid
    stored.parent.mkdir(parents=True)
    stored.write_text(content)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
    head = commit(repo, {"users.csv": pointer})
    mirror = Mirror(root / "mirror.git")
    mirror.take(repo, head)
    assert [(each.kind, each.line) for each in secrets_in_history(mirror, base, head)] == [
        ("GitHub token", 2)
    ]
