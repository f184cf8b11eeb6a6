"""Text shown as it is, with redaction markers picked out."""

import re

from markupsafe import Markup, escape

from wind.search.quoting import printable

MARKER = re.compile(r"\[REDACTED:([a-z0-9-]{1,60})\]")

_SHOWN = r'<span class="redacted" title="A secret was removed here">\g<0></span>'


def marked(text: str) -> Markup:
    html = escape(printable(text))
    return Markup(MARKER.sub(_SHOWN, str(html))) if "[REDACTED:" in html else html


def head(text: str, length: int, lines: int) -> str:
    """Return the start of `text`, ending at a line break where that loses little."""
    start = "\n".join(text[:length].split("\n")[:lines])
    if len(start) == length < len(text) and (end := start.rfind("\n", length // 2)) > 0:
        return start[:end]
    return start
