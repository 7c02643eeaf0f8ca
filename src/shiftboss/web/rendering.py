"""Templates, and what every one of them may use."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2

from shiftboss.fleet.core import Fleet
from shiftboss.model.money import dollars
from shiftboss.model.text import clip, count, first_line, slug
from shiftboss.web import formats, markup
from shiftboss.web.assets import asset_url
from shiftboss.web.icons import icon
from shiftboss.web.page import View, all_pages


def url(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}?{given}" if given else path


class Renderer:
    def __init__(self, fleet: Fleet) -> None:
        self.templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            finalize=markup.shown,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        times = formats.Times(fleet)
        filters = (
            *(clip, count, first_line, slug, markup.markdown, markup.gist, markup.web_address),
            *(dollars, formats.compact, formats.duration, formats.words, formats.href),
            *(formats.checksum, markup.with_code),
            *(times.day, times.clock, times.when, times.ago, times.lasted),
        )
        self.templates.filters |= {each.__name__: each for each in filters}
        entries = sorted(
            ((page.nav, page.path) for page in all_pages() if page.nav), key=lambda e: e[0].order
        )
        self.templates.globals |= {"asset": asset_url, "icon": icon, "url": url, "navigation": entries}
        self.templates.globals["ui"] = self.templates.get_template("ui.html").module

    def render(self, view: View, /, **about: Any) -> str:
        return self.templates.get_template(view.template).render(about | view.variables)
