"""Lines of code as HTML: coloured, and with every character that a reader would miss spelled out."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape

from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType

from shiftboss.web.patches import FilePatch, Hunk, Line

# Some lexers take far more than linear time on long lines.
_MAX_COLOURED_LINE = 1_000
_MAX_COLOURED_LINES = 10_000
_NOT_PLAIN_ASCII = re.compile(r"[^\t\x20-\x7e]")
# Letters, marks and symbols that draw nothing, or only change their neighbour.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_CLASSES = (
    (Token.Comment, "c"),
    (Token.Keyword, "k"),
    (Token.Operator.Word, "k"),
    (Token.String, "s"),
    (Token.Number, "n"),
    (Token.Name.Builtin, "n"),
    (Token.Name.Attribute, "n"),
    (Token.Name.Function, "f"),
    (Token.Name.Class, "f"),
    (Token.Name.Decorator, "f"),
    (Token.Name.Tag, "f"),
    (Token.Generic.Heading, "f"),
    (Token.Generic.Subheading, "f"),
)


def spelled_out(text: str) -> Markup:
    return Markup(_html(text))


def has_hidden_characters(file: FilePatch) -> bool:
    """In what it adds. A carriage return that ends a line is shown, but is no cause for alarm."""
    added = (line.text.removesuffix("\r") for hunk in file.hunks for line in hunk.lines if line.sign == "+")
    return any(_is_hidden(found) for text in (file.path, *added) for found in _NOT_PLAIN_ASCII.findall(text))


def highlighted(file: FilePatch) -> Iterator[tuple[Hunk, list[tuple[Line, Markup]]]]:
    lexer = find_lexer_class_for_filename(file.path.rpartition("/")[2])
    colouring = lexer() if lexer and file.size <= _MAX_COLOURED_LINES else None
    for hunk in file.hunks:
        html: dict[Line, str] = {}
        # Each side is lexed as the text that it really is, so that a string spans the right lines.
        for sign in {line.sign for line in hunk.lines} & {"-", "+"}:
            side = [line for line in hunk.lines if line.sign in (sign, " ")]
            coloured = zip(
                side, _colour([line.text.removesuffix("\r") for line in side], colouring), strict=True
            )
            html = html | dict(coloured) if sign == "+" else dict(coloured) | html
        yield hunk, [(line, _finished(line, html)) for line in hunk.lines]


def _finished(line: Line, coloured: dict[Line, str]) -> Markup:
    html = coloured.get(line) or _html(line.text.removesuffix("\r"))
    return Markup(html + ('<span class="cr">CR</span>' if line.text.endswith("\r") else ""))


def _colour(texts: Sequence[str], lexer: Lexer | None) -> list[str]:
    source = "\n".join(texts) + "\n"
    is_tame = lexer and max(map(len, texts)) <= _MAX_COLOURED_LINE
    tokens = list(lexer.get_tokens_unprocessed(source)) if lexer and is_tame else []
    # A lexer that drops or reorders anything must not decide what the operator sees.
    if "".join(text for _, _, text in tokens) != source:
        return [_html(text) for text in texts]
    lines = [""]
    for _, kind, text in tokens:
        for number, piece in enumerate(text.split("\n")):
            if number:
                lines.append("")
            name = _class_of(kind)
            lines[-1] += f'<span class="{name}">{_html(piece)}</span>' if name and piece else _html(piece)
    return lines[:-1]


@cache
def _class_of(kind: _TokenType) -> str | None:
    return next((name for parent, name in _CLASSES if kind[: len(parent)] == parent), None)


def _html(text: str) -> str:
    return _NOT_PLAIN_ASCII.sub(_marked, escape(text))


def _marked(found: re.Match[str]) -> str:
    if not _is_hidden(found[0]):
        return found[0]
    name = unicodedata.name(found[0], "no printable character").capitalize()
    return f'<mark title="{name}">U+{ord(found[0]):04X}</mark>'


def _is_hidden(character: str) -> bool:
    return unicodedata.category(character)[0] in "CZ" or bool(_BLANK.match(character))
