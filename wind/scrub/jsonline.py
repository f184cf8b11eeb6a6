"""Keeps a line of JSON valid, whatever a rule asks to cut from it."""

from collections.abc import Iterable, Iterator

from wind.scrub.rule import Cut
from wind.scrub.syntax import Pattern, backslashes_before, possessive, utf8_character

_STRING = b'"%s"' % possessive(rb'[^"\\\n]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}', b"*")
_SCALAR = rb"-?\d[\d.eE+-]*+|true|false|null|NaN|-?Infinity"
_PUNCTUATION = rb"[{}\[\],: \t\r]"
# Tokens alone, with no grammar: depth costs nothing, and a line of pretty-printed JSON passes too.
_LINE = Pattern(
    rb'(?:\xef\xbb\xbf)?[ \t]*+(?=[{\["])'
    + possessive(rb"%s++|%s|%s" % (_PUNCTUATION, _STRING, _SCALAR), b"*")
)
_WHOLE_TOKENS = Pattern(
    possessive(
        rb"\xef\xbb\xbf|%s++|%s|(?:%s)(?=%s)" % (_PUNCTUATION, _STRING, _SCALAR, _PUNCTUATION), b"*"
    )
)
_TOKEN = Pattern(rb"%s|%s" % (_STRING, _SCALAR))


def line_around(data: bytes, at: int) -> tuple[int, int]:
    end = data.find(b"\n", at)
    return data.rfind(b"\n", 0, at) + 1, len(data) if end < 0 else end


def is_json(data: bytes, start: int, end: int) -> bool:
    return bool(_LINE.fullmatch(data, start, end))


def fitted(data: bytes, start: int, end: int, cuts: Iterable[Cut]) -> Iterator[Cut]:
    """Fit the ordered `cuts` of one JSON line to whole characters of strings, or whole numbers."""
    first = last = start  # The token in hand.
    for cut in cuts:
        at = cut.start
        while at < cut.end:
            if at >= last:
                skipped = _WHOLE_TOKENS.match(data, last, at)
                token = skipped and _TOKEN.search(data, skipped.end(), end)
                if not token:
                    return
                first, last = token.span()
                if last <= at:
                    continue
            if first >= cut.end:
                break
            if data[first] != ord('"'):
                yield Cut(first, last, cut.kind, cut.secret, b'"')
            elif (low := max(at, first + 1)) < (high := min(cut.end, last - 1)):
                low, high = _character(data, low)[0], _character(data, high - 1)[1]
                yield cut.moved(low, high)
            at = last


def _character(data: bytes, at: int) -> tuple[int, int]:
    """Find the span of the character or escape that byte `at` of a string belongs to."""
    slash = data.rfind(b"\\", max(0, at - 5), at + 1)
    if slash >= 0:
        if backslashes_before(data, slash) % 2:
            slash -= 1
        end = slash + (6 if data[slash + 1] == ord("u") else 2)
        if at < end:
            return slash, end
    return utf8_character(data, at)
