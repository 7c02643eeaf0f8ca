import pytest

from shiftboss.config.file import ConfigFile, parse, section
from shiftboss.model.errors import InvalidInput
from shiftboss.model.home import Home

CLEAN = (
    '# Mine\n[projects.site]\npath = "~/site"  # the blog\ncheck_timeout = "1h 30m"\ndomains = "PyPI.org"\n'
)


@pytest.fixture
def home():
    home = Home.locate()
    home.create()
    return home


@pytest.mark.parametrize("saved", [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.rstrip()])
def test_a_file_as_editors_save_it_reads_and_edits_like_a_clean_one(home, root, saved):
    home.config.write_bytes(saved.encode())
    file = ConfigFile(home)
    with file.edit() as document:
        section(document, "projects", "other")["path"] = "/srv/other"
    site = file.current.projects["site"]
    assert (site.path, site.check_timeout, site.domains) == (str(root / "user/site"), 5400, ["pypi.org"])
    assert list(file.current.agents) == ["site-worker", "other-worker"]
    assert "# Mine" in file.text()
    assert "# the blog" in file.text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n[projects.site\n", "line 2"),
        ("[project.site]", "project: unknown key"),
        ('timezone = "Mars/Olympus"', "not a time zone"),
        ('[projects."../up"]\npath = "/x"', "not a usable name"),
        ('[projects.site]\npath = "site"', "projects.site.path: 'site' must be an absolute path"),
        ('[projects.site]\npath = "~nobody-here/site"', "projects.site.path"),
        ('[projects.site]\npath = "/x"\ncheck_timeout = "soon"', "not a duration"),
        ('[accounts.work]\nprovider = "gemini"', "accounts.work.provider"),
        ('[agents.a]\nproject = "site"', "there is no [projects.site]"),
        ("x = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(InvalidInput) as refusal:
        parse(text)
    assert cause in str(refusal.value)


def test_an_edit_that_would_break_the_file_is_not_saved(home):
    home.config.write_text(CLEAN)
    with pytest.raises(InvalidInput), ConfigFile(home).edit() as document:
        document["max_runs"] = 0
    assert home.config.read_text() == CLEAN


def test_a_linked_file_stays_a_link(home, root):
    (root / "dotfiles.toml").write_text(CLEAN)
    home.config.symlink_to(root / "dotfiles.toml")
    with ConfigFile(home).edit() as document:
        document["max_runs"] = 3
    assert home.config.is_symlink()
    assert parse((root / "dotfiles.toml").read_text()).max_runs == 3
