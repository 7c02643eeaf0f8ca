"""The kinds of sensor that fetch a URL: a page or JSON document, and an RSS, Atom or JSON feed."""

import html
import json
import os
import re
import time
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator

from shiftboss import __version__
from shiftboss.config.fields import Table, Variable
from shiftboss.config.scheduling import Sensor
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.routines.sensors.protocol import Reading
from shiftboss.model.errors import Refusal
from shiftboss.model.network_log import logged_request
from shiftboss.model.text import clip

MAX_BYTES = 5_000_000
TIME_LIMIT = 30
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
# In one pass: a parser that builds the tree takes quadratic time over deep nesting, and cannot be stopped.
_MARKUP = re.compile(
    r"""<(script|style)\b.*?(?:</\1\s*+>|\Z) | <!--.*?(?:-->|\Z)
    | <(?:/?(?P<tag>[a-z][\w-]*+)|[!?]) (?:[^>=]++ | =\s*+"[^"]*+" | =\s*+'[^']*+' | =)*+ (?:>|\Z)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_LONG_REFERENCE = re.compile(r"(?<=&#)[0-9]{9,}")
_BLOCKS = {
    "p",
    "div",
    "li",
    "tr",
    "br",
    "title",
    "section",
    "article",
    *(f"h{level}" for level in range(1, 7)),
}


def _web_address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must start with http:// or https://")
    return url.strip()


class _Address(Table):
    url: Annotated[str, AfterValidator(_web_address)]
    # The daemon's variable that holds a bearer token.
    token_env: Variable | None = None


class UrlSensor:
    """Each line of a page's text, or each value of a JSON document, is an item."""

    name = "url"
    reports_first = False

    class Options(_Address):
        # In JSON: the dotted path of the part to watch.
        select: str | None = None
        # In a list of JSON objects: the field that identifies one, so that editing it is no news.
        key: str | None = None

    def poll(self, fleet: Fleet, sensor: Sensor, options: Options, memo: dict[str, Any]) -> Reading:
        def items(body: bytes, response: Any) -> dict[str, str]:
            media = response.headers.get("content-type", "")
            if "json" in media or options.select or options.key:
                return _json_items(_parse_json(body), options.select, options.key)
            text = body.decode(response.encoding or "utf-8", "replace")
            lines = (_text_of(text) if "html" in media else text).splitlines()
            return {line: line for line in (" ".join(line.split()) for line in lines) if line}

        return _fetch(fleet, sensor, options, memo, items)


class FeedSensor:
    name = "feed"
    reports_first = False
    Options = _Address

    def poll(self, fleet: Fleet, sensor: Sensor, options: _Address, memo: dict[str, Any]) -> Reading:
        return _fetch(fleet, sensor, options, memo, lambda body, _: feed_entries(body))


def feed_entries(body: bytes) -> dict[str, str]:
    from xml.etree import ElementTree

    body = body.lstrip()
    if body.startswith(b"{"):
        entries = _parse_json(body).get("items")
        if not isinstance(entries, list):
            raise Refusal('It is JSON, but not a feed. Use kind = "url".')
    else:
        try:
            root = ElementTree.fromstring(body)
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise Refusal(f"It is not an RSS, Atom or JSON feed: {error}") from None
        if _tag(root) not in ("rss", "feed", "RDF"):
            raise Refusal(f'It is not a feed, but <{_tag(root)}>. For a page, use kind = "url".')
        holders = (root, *(child for child in root if _tag(child) == "channel"))
        entries = [_fields(each) for holder in holders for each in holder if _tag(each) in ("item", "entry")]
    items = {}
    for entry in (entry for entry in entries if isinstance(entry, dict)):
        title, link = _first(entry, "title"), _first(entry, "link", "url")
        about = _first(entry, "summary", "description", "content", "content_text", "content_html")
        line = " ".join(" | ".join(filter(None, (title, link, clip(_text_of(about).strip(), 500)))).split())
        items[_first(entry, "id", "guid") or link or line] = line
    return items


def _fetch(
    fleet: Fleet,
    sensor: Sensor,
    address: _Address,
    memo: dict[str, Any],
    items: Callable[[bytes, Any], dict[str, str]],
) -> Reading:
    import httpx2

    headers = {"User-Agent": f"shiftboss/{__version__}"}
    headers |= {header: memo[name] for name, header in _VALIDATORS.items() if name in memo}
    if address.token_env:
        if not (token := os.environ.get(address.token_env, "").strip()):
            raise Refusal(f"The daemon's environment has no {address.token_env}.")
        headers["Authorization"] = f"Bearer {token}"
    body, deadline = bytearray(), time.monotonic() + TIME_LIMIT
    try:
        with (
            logged_request(fleet.home, f"sensor:{sensor.name}", "GET", address.url, secret_url=True) as reply,
            httpx2.stream(
                "GET", address.url, headers=headers, timeout=TIME_LIMIT, follow_redirects=True
            ) as got,
        ):
            reply.status = got.status_code
            if got.status_code == 304:
                return Reading(None, memo)
            if not got.is_success:
                raise Refusal(f"The server answered {got.status_code} {got.reason_phrase}.")
            for chunk in got.iter_bytes():
                body += chunk
                if len(body) > MAX_BYTES or time.monotonic() > deadline:
                    raise Refusal(f"The answer is over {MAX_BYTES:,} bytes, or takes over {TIME_LIMIT} s.")
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        # Other messages may quote the URL or a header, and either may hold a secret.
        cause = error if isinstance(error, httpx2.ConnectError) else type(error).__name__
        raise Refusal(f"{urlsplit(address.url).hostname} cannot be reached: {cause}") from None
    return Reading(items(bytes(body), got), {n: got.headers[n] for n in _VALIDATORS if n in got.headers})


def _parse_json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"The answer is not JSON: {error}") from None


def _json_items(value: Any, select: str | None, key: str | None) -> dict[str, str]:
    for step in filter(None, (select or "").split(".")):
        try:
            value = value[int(step) if isinstance(value, list) else step]
        except (LookupError, TypeError, ValueError):
            raise Refusal(f"select: the answer has no {step!r}.") from None
    members = [{name: each} for name, each in value.items()] if isinstance(value, dict) else value
    items = {}
    for member in members if isinstance(members, list) else [members]:
        if key and not (isinstance(member, dict) and key in member):
            raise Refusal(f"key: an item has no {key!r}.")
        text = json.dumps(member, ensure_ascii=False, sort_keys=True)
        items[json.dumps(member[key]) if key else text] = text
    return items


def _text_of(markup: str) -> str:
    """A page's words, a block to a line, without its scripts and their ever-changing tokens."""
    text = _MARKUP.sub(lambda found: "\n" * ((found["tag"] or "").lower() in _BLOCKS), markup)
    # Python refuses to read thousands of digits, and eight already name no character.
    return html.unescape(_LONG_REFERENCE.sub(lambda found: found[0].lstrip("0")[:8] or "0", text))


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _fields(entry: Any) -> dict[str, str]:
    fields: dict[str, str] = {}
    for child in entry:
        if child.get("rel", "alternate") == "alternate":
            fields.setdefault(_tag(child), child.get("href") or "".join(child.itertext()).strip())
    return fields


def _first(entry: dict[str, Any], *names: str) -> str:
    return next((str(entry[name]) for name in names if entry.get(name)), "")
