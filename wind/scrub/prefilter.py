"""Finds the part of a person's pattern that every match holds, and that JSON never escapes.

Raw bytes can be searched for it, so only the lines that hold it need to be decoded.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PIECE = re.compile(
    r"(?s)(?P<atom>\(\?[a-zA-Z-]*\)|(?P<opens>\((?:\?[a-zA-Z-]*:|\?P?<\w+>)?)"
    r"|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\\d{1,3}|\\.|.)"
    r"(?P<count>(?:[?*+]|\{(?P<least>0|[1-9]\d*)(?:,(?:0|[1-9]\d*)?)?\})\??)?"
)
_CHARACTER = r"[A-Za-z0-9_@:/=,~#%!;]|\\[dw.+*?$|/(){}\[\]-]"
_RANGE = r"[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9]"
_PLAIN = re.compile(rf"{_CHARACTER}|-|\[-?(?:{_RANGE}|{_CHARACTER}|[.+])+-?\]")
_NO_WIDTH = re.compile(r"[$^]|\\[bBAz]|\(\?[a-zA-Z-]*\)")
# Quoted text, and a count that skips over flags, are not worth reading.
_UNREAD = re.compile(r"\\Q|\(\?[a-zA-Z-]*\)[?*+{]")


class _Part(NamedTuple):
    width: int  # Of its shortest match: the wider, the rarer.
    source: str
    whole: bool = False  # It stands for all of its part of the pattern, so neighbours may join it.


def required_part(pattern: str) -> str:
    """Return an expression for the part that every match of `pattern` holds, or "".

    It is to be matched in either case. `pattern` must be valid.
    """
    if _UNREAD.search(pattern):
        return ""
    found = _alternatives(_PIECE.finditer(pattern))[0]
    return found.source if found.width else ""


def _alternatives(pieces: Iterator[re.Match[str]]) -> tuple[_Part, re.Match[str] | None]:
    """Parse up to the pattern's end or a group's, and return the required part and the `)`."""
    branches: list[list[_Part]] = [[]]
    closing = None
    for piece in pieces:
        atom = piece["atom"]
        if atom == ")":
            closing = piece
            break
        if atom == "|":
            branches.append([])
        elif piece["opens"]:
            inner, end = _alternatives(pieces)
            branches[-1].append(_repeated(inner, end or piece))
        elif not _NO_WIDTH.fullmatch(atom):
            part = _Part(1, atom, True) if _PLAIN.fullmatch(atom) else _Part(0, "")
            branches[-1].append(_repeated(part, piece))
    parts = [_widest(branch) for branch in branches]
    source = "(?:{})".format("|".join(each.source for each in parts))
    return _Part(min(parts).width, source, all(each.whole for each in parts)), closing


def _repeated(part: _Part, piece: re.Match[str]) -> _Part:
    count = piece["count"] or ""
    least = int(piece["least"] or not count.startswith(("?", "*")))
    if part.whole:
        return _Part(part.width * least, part.source + count, True)
    return part if least else _Part(0, "")


def _widest(parts: list[_Part]) -> _Part:
    runs, others = [_Part(0, "")], []
    for part in parts:
        if part.whole:
            runs[-1] = _Part(runs[-1].width + part.width, runs[-1].source + part.source)
        else:
            runs.append(_Part(0, ""))
            others.append(part)
    return max(runs + others)._replace(whole=not others)
