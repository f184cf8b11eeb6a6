"""The core of a person's pattern: a part that every match holds, and that JSON never escapes.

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


class _Core(NamedTuple):
    width: int  # Of its shortest match: the wider, the rarer.
    source: str
    whole: bool = False  # It stands for all of its part of the pattern, so neighbours may join it.


def core(pattern: str) -> str:
    """To be matched in either case. It is empty where there is none. `pattern` must be valid."""
    if _UNREAD.search(pattern):
        return ""
    found = _alternatives(_PIECE.finditer(pattern))[0]
    return found.source if found.width else ""


def _alternatives(pieces: Iterator[re.Match[str]]) -> tuple[_Core, re.Match[str] | None]:
    """Reads to the end of the pattern, or to a group's closing piece, which it also returns."""
    branches: list[list[_Core]] = [[]]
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
            part = _Core(1, atom, True) if _PLAIN.fullmatch(atom) else _Core(0, "")
            branches[-1].append(_repeated(part, piece))
    cores = [_widest(branch) for branch in branches]
    source = "(?:{})".format("|".join(each.source for each in cores))
    return _Core(min(cores).width, source, all(each.whole for each in cores)), closing


def _repeated(part: _Core, piece: re.Match[str]) -> _Core:
    count = piece["count"] or ""
    least = int(piece["least"] or not count.startswith(("?", "*")))
    if part.whole:
        return _Core(part.width * least, part.source + count, True)
    return part if least else _Core(0, "")


def _widest(parts: list[_Core]) -> _Core:
    runs, others = [_Core(0, "")], []
    for part in parts:
        if part.whole:
            runs[-1] = _Core(runs[-1].width + part.width, runs[-1].source + part.source)
        else:
            runs.append(_Core(0, ""))
            others.append(part)
    return max(runs + others)._replace(whole=not others)
