"""Text shown as it is, with redaction markers and a search's words picked out."""

import re
from collections.abc import Sequence

from markupsafe import Markup, escape

from wind.search.quoting import printable

MARKER = re.compile(r"\[REDACTED:([a-z0-9-]{1,60})\]")

_SHOWN = r'<span class="redacted" title="A secret was removed here">\g<0></span>'
_ENDING = re.compile(r"(?<=...)(ations?|ing|ies|ied|ed|es|ly|[sye])$")


def marked(text: str) -> Markup:
    html = escape(printable(text))
    return Markup(MARKER.sub(_SHOWN, str(html))) if "[REDACTED:" in html else html


def with_words(text: str, words: Sequence[str]) -> Markup:
    """Highlight `words` in `text`, in their other forms too, since search matches by stem."""
    stems = sorted({_ENDING.sub("", word) for word in words if word}, key=len, reverse=True)
    if not stems:
        return marked(text)
    wanted = "|".join(map(re.escape, stems))
    pattern = re.compile(f"{MARKER.pattern}|(?P<word>(?:{wanted})[a-z]{{0,6}})", re.IGNORECASE)
    pieces, end = [], 0
    for found in pattern.finditer(text):
        if found["word"]:
            pieces += [marked(text[end : found.start()]), Markup("<mark>%s</mark>") % found[0]]
            end = found.end()
    return Markup().join([*pieces, marked(text[end:])])


def head(text: str, length: int, lines: int) -> str:
    """Return the start of `text`, ending at a line break where that loses little."""
    start = "\n".join(text[:length].split("\n")[:lines])
    if len(start) == length < len(text) and (end := start.rfind("\n", length // 2)) > 0:
        return start[:end]
    return start
