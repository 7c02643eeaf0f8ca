import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftboss.git.mirror import Mirror
from shiftboss.web.highlight import has_hidden_characters, highlighted
from shiftboss.web.markup import markdown
from shiftboss.web.patches import FilePatch, Hunk, Line, parse_patch
from tests.support.repos import commit, git, make_repository

NAMES = [
    "plain.py",
    "with space.txt",
    'quo"te.txt',
    "new\nline.txt",
    "é b/é.txt",
    "tab\té.txt",
    "back\\slash",
]


def added(path, *texts):
    lines = [Line("+", None, number, text) for number, text in enumerate(texts, 1)]
    return FilePatch(path, hunks=[Hunk("@@", lines)])


def shown(file):
    return [str(code) for _, lines in highlighted(file) for _, code in lines]


def test_every_file_that_git_reports_is_found_with_its_name_and_counts(root):
    before = {
        "moved.txt": "one\ntwo\nthree\n",
        "tool.sh": "x\n",
        "gone": "x\n",
        "link": "x\n",
        "edit": "a\n-- b\nc",
    }
    repo = make_repository(root / "repo", before)
    base = git(repo, "rev-parse", "HEAD")
    (repo / "tool.sh").chmod(0o755)
    (repo / "logo.png").write_bytes(b"\x89PNG\0\1")
    (repo / "link").unlink()
    (repo / "link").symlink_to("../outside")
    lookalike = "diff --git a/x b/x\n@@ -1 +1 @@\n++ b/y\n"
    changes = {
        "moved.txt": None,
        'moved "é".txt': before["moved.txt"],
        "gone": None,
        "empty": "",
        "edit": "a\nc\n",
    }
    head = commit(repo, changes | {name: lookalike + name for name in NAMES})
    mirror = Mirror(repo)
    files = parse_patch(mirror.diff(base, head))
    for change in mirror.changes(base, head):
        own = [file for file in files if file.path == change.path]
        assert own, change
        assert (sum(f.added for f in own), sum(f.removed for f in own)) == (
            change.added or 0,
            change.removed or 0,
        )
    by_name = {file.path: file for file in files}
    assert by_name["tool.sh"].oddities == ["executable", "mode 644 → 755"]
    assert by_name["logo.png"].oddities == ["binary"]
    assert by_name["link"].oddities == ["symbolic link"]
    assert by_name["link"].hunks[0].lines[0].text == "../outside"
    assert by_name['moved "é".txt'].renamed_from == "moved.txt"
    assert [line[:3] for line in by_name["edit"].hunks[0].lines] == [
        (" ", 1, 1),
        ("-", 2, None),
        ("-", 3, None),
        ("\\", None, None),
        ("+", None, 2),
    ]


@pytest.mark.parametrize(
    "hidden", "\u202e\u2066\u200b\u200d\u00ad\u00a0\u3164\ufe0f\U000e0041\x1b\r\u2028\ufeff"
)
def test_a_character_that_a_reader_would_miss_is_spelled_out(hidden):
    file = added("a.py", f"x = 'a{hidden}b'")
    [line] = shown(file)
    assert hidden not in line and f">U+{ord(hidden):04X}</mark>" in line
    assert has_hidden_characters(file)


def test_accents_and_windows_line_ends_raise_no_alarm():
    file = added("a.py", "é = '日本語'\r")
    assert not has_hidden_characters(file)
    assert shown(file)[0].endswith("CR</span>")


def test_code_is_coloured_by_its_language_across_lines():
    assert shown(added("a.py", 'x = """', "def", '"""', "def f(): ..."))[1::2] == [
        '<span class="s">def</span>',
        '<span class="k">def</span> <span class="f">f</span>(): ...',
    ]


@given(
    st.sampled_from(["a.py", "a.html", "a.md", "a.sh", "a.rb", "a.json", "a.yaml", "unknown"]),
    st.lists(st.text("<>&\"'`#/*\\ \taé={}$-", max_size=20), min_size=1, max_size=6),
)
def test_colouring_never_changes_the_text(path, texts):
    bare = [re.sub(r'<span class="\w">|</span>', "", line) for line in shown(added(path, *texts))]
    assert "<" not in "".join(bare)
    assert [html.unescape(line) for line in bare] == texts


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<img src="https://example.invalid/x.png">',
        "![chart](https://example.invalid/x.png)",
        "[here](javascript:alert(1))",
        "[here](/enter?code=x)",
        '<form data-action="gates.approve"><button>OK</button></form>',
        '<div hx-post="/act/gates.approve" hx-trigger="load"></div>',
    ],
)
def test_markdown_can_do_nothing_and_fetch_nothing(text):
    rendered = str(markdown(text))
    assert set(re.findall(r"<(\w+)", rendered.removeprefix('<div class="prose">'))) <= {"p", "a"}
    assert not re.search(r'href="(?!https://)', rendered)


def test_markdown_keeps_its_structure_and_shows_reordering_marks():
    rendered = markdown("**bold** a\u202eb\n\n| a |\n|---|\n| 1 |")
    assert "<strong>bold</strong>" in rendered and "<td>1</td>" in rendered and "&lt;U+202E&gt;" in rendered
