"""Other people's words as HTML that can do nothing and fetch nothing."""

import re

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from shiftboss.model.text import first_line, plain

_MAX_MARKDOWN = 60_000
# Messages are worded for a terminal too: a command is in backticks, or ends its sentence.
_CODE = re.compile(r"`([^`\n]+)`|(?:^|(?<=: ))(shiftboss [^\n`]{1,200}?)(?=[.,;] |\.?$)", re.MULTILINE)
# An image becomes a link, so that no page calls an address that an agent chose.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True})
_MARKDOWN.enable(["table", "strikethrough"])
_MARKDOWN.add_render_rule("image", lambda _, tokens, index, *rest: _image_as_link(tokens[index]))
_CLEANER = nh3.Cleaner(
    tags={
        *("p", "br", "hr", "em", "strong", "s", "code", "pre", "blockquote", "a", "ul", "ol", "li"),
        *("h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
    },
    attributes={"a": {"href"}, "ol": {"start"}},
    # What scrolls sideways must be reachable by keyboard.
    set_tag_attribute_values={
        "a": {"target": "_blank"},
        "pre": {"tabindex": "0"},
        "table": {"tabindex": "0"},
    },
    url_schemes={"http", "https"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
)


def markdown(text: str | None) -> Markup:
    text = plain(text or "")
    if len(text) > _MAX_MARKDOWN:
        return Markup('<pre class="log" tabindex="0">{}</pre>').format(text)
    return Markup('<div class="prose">{}</div>').format(Markup(_CLEANER.clean(_MARKDOWN.render(text))))


def gist(text: str) -> str:
    """The first line's words, without their Markdown."""
    [line] = _MARKDOWN.parseInline(first_line(text, 200).lstrip("# "))
    return "".join(token.content for token in line.children or ())


def with_code(message: str) -> Markup:
    """Plain text, with its commands set apart. What is HTML already stays as it is."""
    if isinstance(message, Markup):
        return message
    message, parts, done = plain(message), [], 0
    for found in _CODE.finditer(message):
        parts += [
            message[done : found.start()],
            Markup('<code class="chip">{}</code>').format(found[1] or found[2]),
        ]
        done = found.end()
    return Markup().join([*parts, message[done:]])


def _image_as_link(image: Token) -> str:
    return str(
        Markup('<a href="{}">{}</a>').format(image.attrGet("src"), f"Image: {image.content or 'untitled'}")
    )


def web_address(url: str | None) -> str:
    """For an `href` whose value came from outside."""
    return url if url and url.lower().startswith(("https://", "http://")) else "#"


def shown(value: object) -> object:
    """Every value in a template passes through here before it is escaped."""
    return plain(value) if type(value) is str else "" if value is None else value
