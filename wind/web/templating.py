"""The templates, in which every value is escaped and stripped of what could reorder the text."""

from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from wind.search.quoting import printable
from wind.util import paths
from wind.web import assets, wording
from wind.web.text import plain, prose


def render(name: str, values: dict[str, Any]) -> bytes:
    # A transcript can hold half of an emoji, which has no UTF-8.
    return _environment().get_template(name).render(values).encode(errors="replace")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(paths.template("web")),
        autoescape=True,
        auto_reload=False,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {one.__name__: one for one in wording.FILTERS}
    environment.filters |= {
        "repository": jinja2.pass_context(lambda page, name: page["visit"].repository(name)),
        "marked": plain.marked,
        "with_words": lambda text, words: words.mark(plain.marked(text)),
        "prose": prose.render,
    }
    environment.tests["event"] = lambda event, *kinds: type(event).__name__ in kinds
    environment.globals |= {"asset": assets.path, "agents": wording.agents}
    return environment


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
