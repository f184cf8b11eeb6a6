"""Recognises a password that a generator drew from all of a keyboard's symbols.

Such a value is no token, since its brackets and commas would end one, and it can look like code.
"""

from functools import cache, lru_cache
from itertools import pairwise

from wind.scrub import names
from wind.scrub.syntax import ALNUM, Pattern, possessive, run_start
from wind.scrub.vocabulary import COMMON_PAIRS

SHORTEST, LONGEST = 10, 128
LEAST_UNUSUAL = 0.3  # Of the pairs of neighbours. A generator gives about 0.6, and code 0.1.

_OPENING, _CLOSING = b"([{<", b")]}>,;:."
_ALPHABET = bytes(set(range(0x21, 0x7F)) - set(b"\"'`\\"))
_INSIDE, _OUTSIDE = rb"[!#-&(-\[\]-_a-~]", rb"[^!#-&(-\[\]-_a-~]"
_SYMBOL = rb"[!#-&(-*,:-<>-@\[\]^{-~]"  # Paths, names and base64 have the others.
_ODD_PAIR = (
    rb"(?:\d[A-Za-z]|[A-Z]\d|[a-z][A-Z][^a-z]|[A-Z][A-Z][a-z]|[)\]}#@^~][A-Za-z\d]|[A-Za-z\d][#^~]"
    rb"|[;%][A-Za-z\d]|[,:=(\[{<][,;?|^%*@])"
)
_ORDERS = ((_ODD_PAIR, _SYMBOL), (_SYMBOL, _ODD_PAIR))
# For hyperscan, which finds where one ends. It passes too much, and `is_password` decides.
TRIGGER = b"|".join((_INSIDE + b"*").join([*parts, b"(?:%s|$)" % _OUTSIDE]) for parts in _ORDERS)

_RUN = Pattern(rb"%s{%d,}+" % (_INSIDE, SHORTEST))
# Names, users, tags, grep's file and line, and a call's first arguments.
_PREFIX = Pattern(
    possessive(
        rb"\+?-{0,2}(?:[A-Za-z]?[a-z_.@-]{3,}+|[A-Z_]{4,}+)[=:,/|]|(?<=:)\d++:|<[A-Za-z][a-z]\w++>"
        rb"|[A-Za-z][a-z_.]{3,}+\((?:[a-z_]+,)*",
        b"*",
    )
)
_NEXT_FIELD = Pattern(rb"[;&,|][A-Za-z][a-z_]{2,}\w*=|@[a-z\d-]{2,}\.[a-z]{2}|</\w+>")
_AS_TOKEN = bytes.maketrans(b"(),./:;<=>[]{|}", b"!#%*@^!#%*@^!#%")
_HAS_SYMBOL = Pattern(_SYMBOL)
_LONG_TOKEN = Pattern(rb"[\w+/-]{20}")
_LETTER = Pattern(rb"[A-Za-z]")
# A regular expression, a variable, a format of a date, or URL-encoding.
_NOTATION = Pattern(rb"a-[fz]|A-[FZ]|0-9|\(\?P?<|\A\$\{|(?:%[A-Za-z].?){3}|(?:%[0-9A-F]{2}.*){2}")
# Besides words: a number, the end and the start of a name, and what stands beside a bracket.
_USUAL_PAIR = Pattern(
    rb"\d\d|\w[_.,:;()\[\]}=/>-]|[_.,:(\[{=/$<-]\w|[)\]}][)\]},;:.]|[(\[{][(\[{)\]}$]|[$%@]\{"
    rb"|->|(.)\1"
)


def start_of_run(text: bytes, end: int) -> int:
    return run_start(text, end, _ALPHABET, 2 * LONGEST)


def password_at(text: bytes, start: int) -> tuple[int, int] | None:
    """Find a password in the run at `start`, without the fields around it."""
    if not (run := _RUN.match(text, start, start + 2 * LONGEST)):
        return None
    prefix = _PREFIX.match(text, *run.span())
    start = prefix.end() if prefix else start
    following = _NEXT_FIELD.search(text, start, run.end())
    end = following.start() if following else run.end()
    return (start, end) if end - start >= SHORTEST and is_password(text[start:end]) else None


def trimmed(text: bytes, start: int, end: int) -> tuple[int, int]:
    """Leave out brackets and punctuation at the ends, which its copies elsewhere may lack."""
    value = text[start:end].lstrip(_OPENING)
    return end - len(value), end - len(value) + len(value.rstrip(_CLOSING))


def as_token(value: bytes) -> bytes:
    """Spell such a password with the symbols that the classifier's cases have."""
    return value.translate(_AS_TOKEN) if is_password(value) else value


@lru_cache(maxsize=4096)
def is_password(value: bytes) -> bool:
    if len(value) > LONGEST or _NOTATION.search(value):
        return False
    return _is_varied(value) and not _is_token(value) and not _is_readable(value)


def _is_varied(value: bytes) -> bool:
    """Tell whether it has both cases, two different symbols, and few characters twice."""
    size, symbols = len(value), set(value.translate(None, ALNUM))
    if value.islower() or value.isupper() or len(_LETTER.compiled.findall(value)) < size / 4:
        return False
    return len(symbols) >= 2 and len(set(value)) >= min(0.65 * size, 10 + 0.4 * size, 45)


def _is_token(value: bytes) -> bool:
    """Tell whether it is only an ordinary token, in brackets or in a list."""
    inside = value.lstrip(_OPENING).rstrip(_CLOSING)
    return not _HAS_SYMBOL.search(inside) or bool(_LONG_TOKEN.search(value))


def _is_readable(value: bytes) -> bool:
    """Tell whether it reads as code or as words."""
    unusual = sum(not _is_usual(value[at : at + 2]) for at in range(len(value) - 1))
    if unusual < LEAST_UNUSUAL * (len(value) - 1):
        return True
    words = (word for word in names.split(value) if len(word) > 3)
    return sum(len(x) for x in words if COMMON_PAIRS.issuperset(pairwise(x))) > len(value) / 3


@cache
def _is_usual(pair: bytes) -> bool:
    if pair.isalpha():
        is_hump = pair[:1].islower() and pair[1:].isupper()
        return not is_hump and tuple(pair.lower()) in COMMON_PAIRS
    return bool(_USUAL_PAIR.match(pair))
