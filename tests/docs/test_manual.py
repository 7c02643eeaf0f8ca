"""The manual, held against the product."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from itertools import takewhile
from pathlib import Path

import click
import pytest

from shiftboss.cli.main import root as shiftboss
from shiftboss.config.file import parse
from shiftboss.config.fleet import Config

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_the_quickstarts_commands_work_in_order(world):
    lines = [line for block in blocks(ROOT / "docs/quickstart.md", "sh") for line in block.splitlines()]
    printed = "".join(world.cli(*shlex.split(line)[1:], input="a\n").stdout for line in lines)
    assert len(lines) > 10
    assert "shiftboss/add-a-licence-line-to-the-readme" in printed


def test_the_example_configuration_is_valid():
    (example,) = blocks(ROOT / "docs/configuration.md", "toml")
    assert list(parse(example).agents) == ["site-worker", "digest"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_examples_are_toml(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`|^    .*?$", "", page.read_text(), flags=re.S | re.M)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
    for example in blocks(page, "toml"):
        tomllib.loads(example)


def unknown_in(words):
    """The first subcommand or option of a command line that the product lacks."""
    command = shiftboss
    for word in takewhile(lambda word: word not in ("--", "#", "|", "&&", ">", "<"), words):
        if option := re.match(r"\[?(--[a-z-]+)", word):
            names = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
            if option[1] not in names:
                return word
        elif isinstance(command, click.Group) and re.fullmatch(r"[a-z-]+", word):
            command = command.get_command(click.Context(command), word)
            if not command:
                return word
    return None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_that_a_page_names_exists(page):
    text, names = page.read_text(), "|".join(shiftboss.list_commands(click.Context(shiftboss)))
    lines = re.findall(r"(?:^ *|\$ |\$\(|`)shiftboss ([^`\n)]+)", text, re.M)
    lines += re.findall(rf"`((?:{names}) [^`=\n]+)`", text)
    split = (re.sub(r'"[^"]*"', "TEXT", line).split() for line in lines)
    assert [(words, word) for words in split if (word := unknown_in(words))] == []


def test_every_page_can_be_found_from_the_readme():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_every_key_of_fleet_toml_is_documented():
    schema, manual = Config.model_json_schema(), "".join(page.read_text() for page in PAGES)
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model.get("properties", ())}
    assert [
        key for key in sorted(keys - {"implied"}) if not re.search(rf"[`.\[\n ]{key}(`| =|\]|\.)", manual)
    ] == []


def test_the_shell_completes_commands():
    asking = {"_SHIFTBOSS_COMPLETE": "bash_complete", "COMP_WORDS": "shiftboss rev", "COMP_CWORD": "1"}
    answer = subprocess.run(
        [sys.executable, "-m", "shiftboss"], env=os.environ | asking, capture_output=True, text=True
    )
    assert answer.stdout.split() == ["plain,review", "plain,revise"]
