"""How text looks in raw bytes, where it may be JSON-escaped any number of times.

Rules read bytes as they are, so that one rule serves plain text, JSON, JSON inside a string, a torn
line and a line too deep to parse. Whatever a rule reads without removing it is bounded in length,
which keeps time linear.
"""

import binascii
import re
import string
from collections.abc import Callable, Iterator
from functools import cached_property

ALNUM = (string.ascii_letters + string.digits).encode()
BASE64 = ALNUM + b"+/"


def possessive(body: bytes, count: bytes) -> bytes:
    """Repeat `body` with no backtracking. Use this for anything wider than one character.

    Before Python 3.11.5, `re` keeps what a failed last repeat consumed; an empty branch resets it.
    """
    return b"(?:%s|(?!))%s+" % (body, count)


# Hyperscan and `re` both read these three.
SPACE = rb"(?:[ \t]|\\+t)"
NEWLINE = rb"(?:\r?\n|(?:\\+r)?\\+n)"
QUOTE = rb"""(?:\\*["'`])"""

SPACES = possessive(SPACE, b"{0,80}")
# Agents also keep a file as a JSON array of its lines.
BREAK = rb'(?:%s|\\*+",\s{0,40}+\\*+")' % NEWLINE
# What a viewer puts before a line: grep's file name, a line number, a diff's sign, the indent.
GUTTER = (
    rb"[\w./-]{0,120}[./]\w{1,12}(?::\d{1,7}:|-\d{1,7}-|[:-](?=[ \t]))"
    rb"| {0,8}\d{1,7}(?:\xe2\x86\x92|\\+u2192|\t|\\+t|[:|-](?= )| +(?:\||\xe2\x94\x82))"
)
MARGIN = rb"(?:%s)?(?:\+|>(?=[ \t<])|-(?!-))?%s" % (GUTTER, SPACES)
BLANK = possessive(rb"%s%s|[ \t]" % (BREAK, MARGIN), b"{0,8}")
# A line ends at its break, or where the JSON string that holds it does.
LINE_END = rb'(?:[\r\n]|\\++[rn]|\\*+"[,}\]]|\\*+"(?:[\r\n]|\Z)|\Z)'

# For triggers, which may match too much: a break, margins, and what no plain word has.
ANY_BREAK = rb"""(?:[\r\n]|\\+[rn]|\\*", ?\\*"[-+ ])"""
ANY_MARGIN = rb"(?:[^A-Za-z]|\\[nrt]|\\u[0-9a-f]{4}|[a-z/]+\.[a-z]+[:-]\d)*"
ODD_PAIR = (
    rb"(?:[A-Za-z][!#%*+@^/-]?\d|\d[A-Za-z]|[a-z][A-Z][a-z]?[A-Z]|[A-Z][A-Z][a-z]|[a-z][!#%*@^])"
)

_Try = Callable[..., re.Match[bytes] | None]


class Pattern:
    """A regular expression that is compiled at its first use: most runs need almost none."""

    def __init__(self, source: bytes) -> None:
        self.source = source

    @cached_property
    def compiled(self) -> re.Pattern[bytes]:
        return re.compile(self.source)

    @cached_property
    def match(self) -> _Try:
        return self.compiled.match

    @cached_property
    def fullmatch(self) -> _Try:
        return self.compiled.fullmatch

    @cached_property
    def search(self) -> _Try:
        return self.compiled.search


_ESCAPE_AT_END = Pattern(rb"(?:\\[nrtbf0]|\\u[0-9a-fA-F]{4}|\\x[0-9a-f]{2}|%[0-9A-Fa-f]{2})\Z")
_ESCAPE_LETTERS = Pattern(rb"[nrt]|u[0-9a-fA-F]{4}")
_ESCAPE = Pattern(rb'\\+(?:u([0-9a-fA-F]{4})|(["/]))|\\+')


def words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


def run_start(data: bytes, end: int, alphabet: bytes, reach: int) -> int:
    """Find the start of the run of `alphabet` that ends at `end`, not counting the n of a \\n."""
    floor = max(0, end - reach)
    start = floor + len(data[floor:end].rstrip(alphabet))
    if data[start - 1 : start] == b"\\" and (escape := _ESCAPE_LETTERS.match(data, start, end)):
        return escape.end()
    return start


def starts_word(data: bytes, at: int) -> bool:
    return not data[at - 1 : at].isalnum() or bool(_ESCAPE_AT_END.search(data, max(0, at - 6), at))


def backslashes_before(data: bytes, at: int) -> int:
    start = at
    while start and data[start - 1] == 0x5C:
        piece = data[max(0, start - 256) : start]
        start -= len(piece) - len(piece.rstrip(b"\\"))
    return at - start


def quote_depth(backslashes: int) -> int:
    """Count the strings around a quote: each encoding doubles its backslashes and adds one."""
    return (~backslashes & (backslashes + 1)).bit_length() - 1


def utf8_character(data: bytes, at: int) -> tuple[int, int]:
    """Find the span of the character that holds byte `at`."""
    start, end = at, at + 1
    while start > max(0, at - 3) and data[start] & 0xC0 == 0x80 and data[start - 1] >= 0x80:
        start -= 1
    while end < min(len(data), at + 4) and data[at] >= 0x80 and data[end] & 0xC0 == 0x80:
        end += 1
    return start, end


def base64_fragments(value: bytes) -> Iterator[bytes]:
    """Yield the characters that `value` alone decides in base64, for its three alignments."""
    for shift in range(3):
        encoded = binascii.b2a_base64(b"\0" * shift + value, newline=False)
        yield encoded[(8 * shift + 5) // 6 : 8 * (shift + len(value)) // 6]


def unescaped(value: bytes) -> bytes:
    """Undo the JSON escapes in `value`, so that it has one spelling at any depth."""
    if b"\\" not in value:
        return value
    text = _ESCAPE.compiled.sub(_unescape, value)
    try:  # Joins the halves of a surrogate pair.
        halves = text.decode(errors="surrogatepass").encode("utf-16", "surrogatepass")
        return halves.decode("utf-16").encode()
    except UnicodeError:
        return text


def _unescape(escape: re.Match[bytes]) -> bytes:
    if escape[1]:
        return chr(int(escape[1], 16)).encode(errors="surrogatepass")
    return escape[2] or b"\\"
