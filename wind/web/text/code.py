"""Highlights code, a line at a time, in the few colours that the style sheet has."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any, cast

from markupsafe import Markup
from pygments.lexer import Lexer, include
from pygments.lexers import find_lexer_class_by_name
from pygments.lexers.c_cpp import CppLexer
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String

from wind.search.quoting import printable
from wind.web.text.budget import Budget
from wind.web.text.plain import MARKER, marked

MAX_LENGTH = 6000
MAX_LINE_LENGTH = 400

# A lexer's patterns run on hostile text and cannot be interrupted, so only these few are used.
# Each has the file endings and the other names by which a fence may ask for it.
LEXERS = {
    "bash": "sh zsh shell console",
    "cpp": "c h cc cxx hpp c++",
    "csharp": "cs c#",
    "css": "",
    "diff": "patch",
    "docker": "dockerfile",
    "go": "golang",
    "html": "htm vue svelte",
    "java": "",
    "javascript": "js jsx mjs cjs",
    "json": "jsonl jsonc",
    "kotlin": "kt kts",
    "php": "",
    "python": "py pyi python3",
    "ruby": "rb",
    "rust": "rs",
    "sql": "",
    "swift": "",
    "terraform": "tf hcl",
    "toml": "",
    "typescript": "ts tsx",
    "xml": "svg",
    "yaml": "yml",
}
_NAMED = {name: lexer for lexer, others in LEXERS.items() for name in (lexer, *others.split())}
_CLASSES = {
    Comment: "c",
    Generic.Deleted: "gone",
    Generic.Inserted: "new",
    Generic.Subheading: "c",
    Keyword: "k",
    Keyword.Constant: "n",
    Keyword.Type: "t",
    Name.Attribute: "t",
    Name.Builtin: "t",
    Name.Class: "f",
    Name.Decorator: "f",
    Name.Function: "f",
    Name.Tag: "f",
    Name.Variable: "t",
    Number: "n",
    Operator.Word: "k",
    String: "s",
}


class _Cpp(CppLexer):
    """A C++ lexer without the patterns that find a function, which stall on a page of blanks."""

    tokens = {"root": [include("whitespace"), include("statements")]}  # noqa: RUF012


def language_of(path: str) -> str:
    return path[-100:].rpartition("/")[2].rpartition(".")[2]


def block(code: str, language: str, budget: Budget) -> Markup:
    return Markup("\n").join(lines(code, language, budget))


def lines(code: str, language: str, budget: Budget) -> list[Markup]:
    """Highlight each line of `code`, or leave it plain if it is too long or time has run out."""
    code = printable(code)
    name, plain = _NAMED.get(language.lower()), code.split("\n")
    too_long = len(code) > MAX_LENGTH or max(map(len, plain)) > MAX_LINE_LENGTH
    if name is None or too_long or not budget.allows_code():
        return [marked(line) for line in plain]
    html = []
    for kind, run in groupby(_pieces(code, _lexer(name), budget), itemgetter(0)):
        parts = map(marked, "".join(text for _, text in run).split("\n"))
        html.append("\n".join(f'<i class="{kind}">{x}</i>' if kind and x else x for x in parts))
    return [Markup(line) for line in "".join(html).split("\n")]


def _pieces(code: str, lexer: Lexer, budget: Budget) -> Iterator[tuple[str, str]]:
    """Yield (CSS class, text), sliced from `code` so that no lexer can drop or change any."""
    masked = MARKER.sub(lambda found: "x" * len(found[0]), code)  # A marker stays one token.
    start = 0
    for _, kind, text in lexer.get_tokens_unprocessed(masked + "\n"):
        yield _class_of(kind), code[start : start + len(text)]
        start += len(text)
        if not budget.allows_code():
            break
    yield "", code[start:]


@cache
def _lexer(name: str) -> Lexer:
    kind: Any = _Cpp if name == "cpp" else find_lexer_class_by_name(name)
    return cast(Lexer, kind(startinline=True))  # PHP comes without its opening tag.


@cache
def _class_of(kind: Any) -> str:
    return "" if kind is None else _CLASSES.get(kind) or _class_of(kind.parent)
