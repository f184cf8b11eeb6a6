"""The ways in which a value can be written: as it is, escaped at any depth, or URL-encoded."""

import re
from functools import lru_cache

from wind.scrub.syntax import NEWLINE, Pattern

PLAIN = Pattern(rb"[A-Za-z0-9._-]+")  # These have one spelling.

_TAIL_LENGTH = 32
_NAMED_ESCAPES = {"\t": b"t", "\b": b"b", "\f": b"f", "\r": b"r"}
_ENTITIES = {"<": b"&lt;", ">": b"&gt;", '"': b"'", "'": rb"""&#x27;|&apos;|'\\+''|''"""}


def tail_expression(text: bytes) -> bytes:
    """Make an expression, for hyperscan, that matches the end of `text` in any spelling."""
    return _expression(_characters(text)[-_TAIL_LENGTH:])


def span_ending(text: bytes, data: bytes, end: int) -> tuple[int, int] | None:
    """Find a spelling of `text` that ends at `end`."""
    if data.endswith(text, 0, end):
        return end - len(text), end
    floor = max(0, end - _reach(text))
    if not may_hold(data[floor:end], text):
        return None
    found = _compiled(text, rb"\Z").search(data, floor, end)
    return found.span() if found else None


def span_around(text: bytes, data: bytes, at: int) -> tuple[int, int] | None:
    """Find a spelling of `text` that holds offset `at`."""
    if (start := data.find(text, max(0, at + 1 - len(text)), at + len(text))) >= 0:
        return start, start + len(text)
    floor, ceiling = max(0, at - _reach(text)), at + _reach(text)
    if PLAIN.fullmatch(text) or not may_hold(data[floor:ceiling], text):
        return None
    spans = (found.span() for found in _compiled(text, b"").finditer(data, floor, ceiling))
    return next(((start, end) for start, end in spans if start <= at < end), None)


def may_hold(data: bytes, text: bytes) -> bool:
    """Tell cheaply whether `text` could be in `data`, since compiling its spellings is slow."""
    return all(map(data.__contains__, PLAIN.compiled.findall(text)))


def _reach(text: bytes) -> int:
    return 12 * len(text) + 256


@lru_cache(maxsize=1024)
def _compiled(text: bytes, anchor: bytes) -> re.Pattern[bytes]:
    return re.compile(_expression(_characters(text)) + anchor)


def _characters(text: bytes) -> str:
    return re.sub(r"\\+", r"\\", text.decode(errors="surrogateescape").replace("\r\n", "\n"))


def _expression(text: str) -> bytes:
    return b"".join(_spelling(character, index == 0) for index, character in enumerate(text))


@lru_cache(maxsize=1024)
def _spelling(character: str, first: bool) -> bytes:
    raw = character.encode(errors="surrogateescape")
    exact = b"".join(rb"\x%02x" % byte for byte in raw)
    if PLAIN.fullmatch(raw):
        return exact
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).encode().split()
    ways = [b"".join(b"%%(?:25)?(?i:%02x)" % byte for byte in raw)]
    if character == "\\":
        ways += [rb"\\+", b"(?:%s)+" % ways.pop()]
    elif character == "\n":
        ways += [NEWLINE, b"%0[Dd]%0[Aa]"]
    elif " " <= character <= "~":
        ways.append(exact if first and character != '"' else rb"\\*" + exact)
    else:
        ways += [exact, b"".join(rb"\\+u(?i:%s)" % unit for unit in units)]
    if character in _NAMED_ESCAPES:
        ways.append(rb"\\+" + _NAMED_ESCAPES[character])
    if character in _ENTITIES:
        ways.append(_ENTITIES[character])
    if character in " +/":  # A form's space; base64's URL-safe alphabet.
        ways.append({" ": rb"\+", "+": b"-", "/": b"_"}[character])
    return b"(?:%s)" % b"|".join(ways)
