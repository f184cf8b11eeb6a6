"""Weighs how much a line says about who wrote it. Boilerplate weighs nothing."""

import re
from collections.abc import Iterable

from wind.attribution import fingerprints

HEADER_LINES = 60

_LEGAL = r"copyright|licen[sc]e|warrant(?:y|ies)|all rights reserved|generated (?:by|file)"
_BOILERPLATE = re.compile(
    r"\s*(?:(?:import|package|using|use|require|#\s*include|#\s*pragma)\b|#!|from\s+\S+\s+import\b"
    r"|(?:const|let|var)\b.*=\s*require\(|<[!?](?:DOCTYPE|xml))"
    rf"|.*(?:{_LEGAL}|coding[:=])",
    re.IGNORECASE,
)
_LEGAL_FILE = re.compile(
    r"(?i)(?:.*/)?(?:licen[sc]e|copying|notice)(?:[-.]\w*\d[\d.]*|-\w+)?(?:\.md|\.txt)?"
)
_OPENING_COMMENT = re.compile(
    r"""\s*+(?:/\*.*?\*/|<!--.*?-->|\"{3}.*?\"{3}|<\?\w+[^\n]*|(?:(?:#|//|--|;|%)[^\n]*\n?)+)""",
    re.DOTALL,
)
_NAME = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_]+")
_EVERYDAY = re.compile(
    "add|all|and|any|api|app|append|args?|argv|argparse|argument|array|assert|async|await|basic|body"
    "|bool|boolean|break|buffer|build|bytes?|call|callback|case|catch|char|charset|check|class|click"
    "|client|close|cls|code|config|console|const|constructor|content|context|continue|count|create"
    "|ctx|data|dataclass|debug|def|default|defer|del|derive|description|device|dict|dir|div|document"
    "|done|dumps?|echo|elif|else|empty|encoding|end|enum|enumerate|env|environ|equals?|err|errors?"
    "|event|except|exception|exists|exit|expect|exports?|extends|false|file|final|finally|fixture"
    "|float|fmt|for|format|frozen|func|function|get|handler?|head|html|http|implemented|impl|index"
    "|info|init|initial|input|instance|int|interface|isinstance|items?|join|json|keys?|kwargs|lambda"
    "|lang|len|length|let|level|lines?|list|loads?|log|logger|logging|main|map|match|message|meta"
    "|method|module|msg|mut|name|new|next|nil|node|none|not|null|number|object|open|options?|out"
    "|output|override|params?|parent|parser?|pass|path|print|printf|println|private|process|props"
    "|property|pub|public|push|pytest|python|raise|range|read|req|request|res|resolve|response"
    "|results?|return|root|run|scale|self|set|setup|size|src|start|state|static|staticmethod|status"
    "|stderr|stdin|stdout|str|strict|string|strip|struct|super|switch|sys|system|tests?|text|that|the"
    "|then|this|throw|todo|true|try|type|undefined|unittest|update|url|user|utf|values?|var|version"
    "|viewport|void|warning|while|width|with|write|yield|pipefail|euo|cache|modules|venv|dist"
)


def weight(lines: Iterable[str]) -> int:
    """Count the different unusual names in the lines. A long or numbered one counts as two."""
    names = {name for line in lines if is_distinctive(line) for name in _NAME.findall(line)}
    rare = filter(is_rare, names)
    return sum(2 if len(name) >= 12 or re.search(r"\D\d|\d\D", name) else 1 for name in rare)


def words(text: str) -> set[str]:
    """Split the text's names into their words, in lower case."""
    return set(map(str.lower, _PART.findall(text)))


def without_licence(path: str, lines: list[str]) -> list[str]:
    """Drop a licence file's lines, or the comment at the top of a file if it is a legal notice."""
    if _LEGAL_FILE.fullmatch(path):
        return []
    top, position, end = "\n".join(lines[:HEADER_LINES]), 0, 0
    while comment := _OPENING_COMMENT.match(top, position):
        position = comment.end()
        if re.search(_LEGAL, comment[0], re.IGNORECASE):
            end = position
    return lines[top[:end].rstrip("\n").count("\n") + 1 :] if end else lines


def is_distinctive(line: str) -> bool:
    if fingerprints.of(line) is None or _BOILERPLATE.match(line):
        return False
    return any(map(is_rare, _NAME.findall(line)))


def is_rare(name: str) -> bool:
    parts = _PART.findall(name)
    if len(parts) > 1 and any(part.isdigit() for part in parts):
        return not re.fullmatch(
            r"(?i)(?:u?int|utf|float|python|sha|base|[uifhv])_?\d+(?:_t)?", name
        )
    return any(
        (len(part) > 2 or not part.isascii()) and not _EVERYDAY.fullmatch(part.lower())
        for part in parts
    )
