"""Markdown that can load nothing, run nothing, and pass for no part of the page around it."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from wind.search.quoting import printable
from wind.web.text import code
from wind.web.text.budget import Budget
from wind.web.text.plain import marked

MAX_LENGTH = 16_000
MAX_TOKENS = 10_000  # A table's missing cells are filled in, so little text can make very many.

_ALLOWED_LINK = re.compile(r"(https?://|mailto:)[^\s/]", re.IGNORECASE)
_BAR = re.compile(r"(?<!\\)\|")
_CODE_SPAN = re.compile(r"(`{1,3})[^`].*?\1")
_LINK = Markup('<a href="{0}" title="{0}" rel="noopener noreferrer nofollow">')


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_ALLOWED_LINK.match(url))


def render(text: str, budget: Budget) -> Markup:
    if len(text) <= MAX_LENGTH and budget.allows_prose():
        tokens = _parsed(printable(text))
        if len(tokens) <= MAX_TOKENS:
            for token in tokens:
                _confine(token)
            return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {"budget": budget}))
    return Markup('<p class="verbatim">%s</p>') % marked(text)


def _parsed(text: str) -> list[Token]:
    """Parse Markdown, first mending the rows of tables that would lose their last cells."""
    tokens, lines, columns = _MARKDOWN.parse(text), text.split("\n"), 0
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        if token.type == "tr_open" and token.map and columns:
            lines[token.map[0]] = _fitted(lines[token.map[0]], columns)
    mended = "\n".join(lines)
    return tokens if mended == text else _MARKDOWN.parse(mended)


def _fitted(row: str, columns: int) -> str:
    """Escape a row's bars until its cells fit: those within code first, and then the last ones."""
    start, end = len(row) - len(row.lstrip(" \t>")), len(row.rstrip()) - 1
    bars = [bar.start() for bar in _BAR.finditer(row) if start < bar.start() < end]
    if len(bars) < columns:
        return row
    in_code = {at for span in _CODE_SPAN.finditer(row) for at in range(*span.span())}
    escaped = {*bars} - {*[at for at in bars if at not in in_code][: columns - 1]}
    return _BAR.sub(lambda bar: r"\|" if bar.start() in escaped else "|", row)


def _confine(token: Token) -> None:
    if token.type in ("heading_open", "heading_close"):  # Below every heading of the page's own.
        token.tag = f"h{min(int(token.tag[1]) + 3, 6)}"
    elif alignment := token.attrs.pop("style", None):  # The CSP allows no inline style.
        token.attrs["class"] = str(alignment).removeprefix("text-align:")


def _text(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    return str(marked(tokens[index].content))


def _inline_code(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    return f"<code>{marked(tokens[index].content)}</code>"


def _fence(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    language, body = tokens[index].info.strip().partition(" ")[0], tokens[index].content
    return f"<pre><code>{code.block(body.rstrip(), language, env['budget'])}</code></pre>"


def _link(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    url = str(tokens[index].attrs["href"])
    return str(_LINK.format(url)) if _ALLOWED_LINK.match(url) else "<a>"  # `[text]()` has none.


def _image(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """Render an image as a link, since loading it would tell its host who read this, and when."""
    image = tokens[index]
    url, label = str(image.attrs["src"]), marked(f"[image: {image.content or 'untitled'}]")
    return f"{_LINK.format(url)}{label}</a>" if _ALLOWED_LINK.match(url) else str(label)


def _parser() -> MarkdownIt:
    parser = _Markdown("commonmark", {"html": False, "breaks": True, "maxNesting": 12})
    # A link definition is text that the reader never sees, and each use repeats it.
    parser.enable(["table", "strikethrough"]).disable("reference")
    rules = {
        "text": _text,
        "code_inline": _inline_code,
        "code_block": _fence,
        "fence": _fence,
        "link_open": _link,
        "image": _image,
    }
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    return parser


_MARKDOWN = _parser()
