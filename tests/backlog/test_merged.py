"""Telling whether a branch's work has reached another."""

import pytest

from shiftboss.git.command import Git
from shiftboss.git.merged import merged
from tests.support.repos import commit, git, make_repository


def module(cached=(), ending=""):
    functions = (f"{'@cache' + chr(10) if n in cached else ''}def {n}():\n    return {n!r}\n" for n in "fgh")
    return {"code.py": "\n\n".join(functions) + ending}


@pytest.mark.parametrize(("cached", "expected"), [("f", "whole"), ("g", None)])
def test_the_same_line_added_elsewhere_in_the_file_is_no_merge(root, cached, expected):
    repo = make_repository(root / "repo")
    base = commit(repo, module())
    ours = commit(repo, module("f"))
    git(repo, "reset", "-q", "--hard", base)
    commit(repo, module(ending="# end\n"))
    target = commit(repo, module(cached, "# end\n"))
    assert merged(Git(repo), ours, base, target) == expected
