"""Finds the values that are odd enough to be secrets, near a word that hints at one."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from wind.scrub import names
from wind.scrub.classifier import generated
from wind.scrub.matcher import Matcher
from wind.scrub.rule import MARKER_START
from wind.scrub.syntax import ALNUM, Pattern, run_start
from wind.scrub.values import MODEL, TIME, VERSION, is_public, is_random
from wind.scrub.verdict.secret import REASONS_TO_KEEP
from wind.scrub.vocabulary import TECHNICAL

Span = tuple[int, int]

BYTES_BEFORE_HINT, BYTES_AFTER_HINT = 160, 360
LONGEST = 256

_SYMBOLS = b"_!#$%&*+@^~?/.-"
_TOKEN_BYTES = ALNUM + _SYMBOLS
_INSIDE, _OUTSIDE = rb"[\w%s]" % _SYMBOLS, rb"[^\w%s]" % _SYMBOLS
_ODD_PART = (
    rb"(?:[A-Za-z][!#$%&*+@^-]?\d\d|[A-Za-z]\d[A-Za-z!#*]|\d[A-Za-z]{1,3}\d|[A-Z][a-z]{4,12}\d"
    rb"|[a-z][!#%*@^][A-Za-z]{2}|[a-z][A-Z]{1,4}[a-z]{1,2}[A-Z]|[\dA-Z][A-Z][a-z][A-Z]"
    rb"|[A-Z]{2}[a-z]{1,3}[A-Z]{2})"
)
# It passes over a transcript's own ids, each of which fills a string of compact JSON.
_OPENING = (
    rb"""[^"\w%s]|[^:]"|[^"]:"|\\":"|(?i:value|text|key|pass\w*|result|data)":\"""" % _SYMBOLS
)
_ODD_TOKEN = b"|".join(
    _INSIDE + before + _ODD_PART + _INSIDE + after
    for before, after in ((b"{3,}", b"*"), (b"*", b"{3,}"), (b"{2,}", b"{2,}"))
)
_ODD_VALUE = rb"(?:%s)(?:%s|%s)(?:%s|$)" % (_OPENING, _ODD_TOKEN, rb"[A-Z][a-z]{5,12}\d", _OUTSIDE)
EXPRESSIONS = (_ODD_VALUE, generated.TRIGGER)

# Put before each stretch. After the first, `_OPENING` cannot match, so half a token is no hit.
_GAP, _OPEN_GAP = b'\n":"', b"\n\n\n\n"

_ODD = Pattern(_ODD_PART)
_TOKEN = Pattern(rb"""%s++(?:==|=(?![\w"'$/=(\[{]|\\++"\w)|=(?=["'](?!\w)))?""" % _INSIDE)
_IN_MARKER = Pattern(rb"\[REDACTED:[a-z0-9-]*+\]?\Z")
# As `git log` and `sha256sum` begin their lines.
_LISTED_HASH = Pattern(rb'(?:(?<![^\n+])|(?<=\\n)|(?<=":"))[0-9a-f]{7,}+ +[^\s\\"]')
# What follows a password in an address or a query. The hex is a Java object's id.
_AFTER_PASSWORD = Pattern(
    rb"@(?://|[\w-]++(?:\.[\w-]++)++|(?<=[a-z]@)[0-9a-f]{7,8}\Z)|[&?][a-z_]{2,}+\Z"
)
_BASE64 = Pattern(rb"[A-Za-z0-9+/]{20,}+={0,2}")
_FOLDERS = Pattern(rb"\A//|(?:\A|/)[A-Za-z][a-z]{2,}/[A-Za-z]?[a-z]{3}|\A[^A-Z]*\Z")
_PATH = Pattern(rb"\A[.~]*/|\Atmp\.|/.*/|\.[a-z]{1,4}\Z")
_SEGMENT = Pattern(rb"[^/]{7,}+")
# A constant, a C function, an attribute, a numeric literal, or a name with a date.
_CODE = Pattern(
    rb"[%*&]*_*(?:[A-Z]+\d*+(?:_[A-Z]*\d*[A-Z]*){2,}|\w*_(?:[a-z]{3,}\d?|\d+)_\w*)"
    rb"|[a-z_]++\.[A-Za-z_]{4}[\w.]*|0x[0-9A-Fa-f]{1,8}[ULul]*|[a-z-]+\d{4}-\d\d-\d\d"
)
_RUN_BEFORE = Pattern(rb"""(["'\s]|\\[nt])([!#-&(-\[\]-~]*+)\Z""")
_RUN_AFTER = Pattern(rb"""([!#-&(-\[\]-~]{0,80}+)(\\*+["'])?""")
_NAME_OR_USER = Pattern(rb".*(?:[A-Za-z_-][a-z]{2}\d*[:=/(]|[A-Z]{4}[:=]|[,|;>\]])")
_NEXT_FIELD = Pattern(rb"@(?://|[a-z\d.-]{4})|[;&][A-Za-z][a-z]{2}|[,|]|</")
_WORD_AND_NUMBER = Pattern(rb"([A-Z]?[a-z]{2,}|[A-Z]{2,})[-_]?\d{1,4}+")
_DIGITS_OF_A_PASSWORD = Pattern(
    rb"\d\d[^a-z]*\Z|\d.*[!#$%&*@^]|[!#$%&*@^].*\d|\d[A-Za-z]+\d|\A[A-Z][a-z][A-Za-z.]+\d\Z"
)


def near_hints(text: bytes, hints: Sequence[int], odd_values: Matcher) -> Iterator[Span]:
    """Find the odd tokens around the ordered `hints`."""
    stretches = _stretches(hints)
    joined = _joined(text, stretches)
    if MARKER_START in joined:  # A marker is no hint, or each round would reach a little further.
        stretches = _stretches([x for x in hints if not _IN_MARKER.search(text, max(0, x - 52), x)])
        joined = _joined(text, stretches)
    ends = list(accumulate(min(end, len(text)) - start + len(_GAP) for start, end in stretches))
    for _, last, which in odd_values.hits(joined) if stretches else ():
        index = bisect_left(ends, last - 1)
        at = min(stretches[index][1], len(text)) - (ends[index] - last + 1)
        if EXPRESSIONS[which] is _ODD_VALUE:
            yield run_start(text, at, _TOKEN_BYTES, LONGEST + 1), at
        elif generated.password_at(text, start := generated.start_of_run(text, at)):
            yield start, at


def _stretches(hints: Sequence[int]) -> list[Span]:
    apart = BYTES_BEFORE_HINT + BYTES_AFTER_HINT
    gaps = [pair for pair in pairwise(hints) if pair[1] - pair[0] > apart]
    firsts, lasts = [*hints[:1], *(x for _, x in gaps)], [*(x for x, _ in gaps), *hints[-1:]]
    return [
        (max(0, x - BYTES_BEFORE_HINT), y + BYTES_AFTER_HINT)
        for x, y in zip(firsts, lasts, strict=True)
    ]


def _joined(text: bytes, stretches: list[Span]) -> bytes:
    """Join the stretches for one scan. A token that begins before one is not found in part."""
    return b"".join([(_GAP if start else _OPEN_GAP) + text[start:end] for start, end in stretches])


def starting_at(text: bytes, start: int) -> list[Span]:
    """Return the candidates in the token that begins at `start`."""
    if password := generated.password_at(text, start):
        return [password]
    start += text[start : start + 1] in (b"+", b"-")  # A diff's sign.
    token = _TOKEN.match(text, start, start + LONGEST + 8)
    if not token or len(token[0]) > LONGEST or text.endswith(MARKER_START, 0, start):
        return []
    is_code = text.endswith((b"${", b"::"), 0, start) or text.startswith((b"(", b"["), token.end())
    if is_code or _LISTED_HASH.match(text, start):
        return []
    return [(start + first, start + last) for first, last in _values_in(token[0])]


def widened(text: bytes, start: int, end: int) -> Span:
    """Take in the rest of a password that has symbols which end a token."""
    before, after = _RUN_BEFORE.search(text, max(0, start - 40), start), _RUN_AFTER.match(text, end)
    if not (before and after):
        return start, end
    is_quoted = before[1] in b"\"'" and after[2]
    goes_back = (is_quoted or _ODD.search(before[2])) and not _NAME_OR_USER.fullmatch(before[2])
    goes_on = (is_quoted or _ODD.search(after[1])) and not _NEXT_FIELD.match(after[1])
    return before.start(2) if goes_back else start, after.end(1) if goes_on else end


@lru_cache(maxsize=4096)
def _values_in(token: bytes) -> list[Span]:
    """Take a token whole, or else its two halves, as in `user/password`."""
    rest = _AFTER_PASSWORD.search(token)
    token = token[: rest.start() if rest else None].rstrip(b".?")
    if is_public(token):
        return []
    if _BASE64.fullmatch(token) and not _FOLDERS.search(token) and is_random(token):
        spans = [(0, len(token))]
    else:
        spans = [] if _PATH.search(token) else [x.span() for x in _SEGMENT.compiled.finditer(token)]
    return [(start, end) for start, end in spans if _may_be_secret(token[start:end])]


def _may_be_secret(value: bytes) -> bool:
    if not _ODD.search(value) or any(x.fullmatch(value) for x in (TIME, VERSION, MODEL, _CODE)):
        return False
    # `Aes256` and `base64` are words, and their numbers are no sign of anything.
    rest = _WORD_AND_NUMBER.compiled.sub(
        lambda x: x[1] if x[1].lower() in TECHNICAL else x[0], value
    )
    is_odd = (is_random(value) and is_random(rest)) or _may_be_chosen(rest)
    return is_odd and not any(reason(value) for reason in REASONS_TO_KEEP)


def _may_be_chosen(value: bytes) -> bool:
    """Tell `walnut41` and `Tr0ub4dor&3` from `KEY_F63` and `number2symbol`."""
    words = [word for word in names.split(value) if len(word) > 3 and word not in TECHNICAL]
    return 0 < len(words) <= 3 and bool(_DIGITS_OF_A_PASSWORD.search(value))
