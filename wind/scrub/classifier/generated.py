"""Recognises a password that a generator drew from all of a keyboard's symbols.

Such a value is no token, since its brackets and commas would end one, and it can look like code.
"""

from functools import cache, lru_cache
from itertools import pairwise

from wind.scrub import names
from wind.scrub.syntax import ALNUM, Pattern, possessive, run_start
from wind.scrub.vocabulary import COMMON_PAIRS

SHORTEST, LONGEST = 10, 128
LEAST_UNUSUAL = 0.4  # Of the pairs of neighbours. A generator gives about 0.6, and code 0.1.

_OPENING, _CLOSING = b"([{<", b")]}>,;:."
_ALPHABET = bytes(set(range(0x21, 0x7F)) - set(b"\"'`\\"))
_INSIDE, _OUTSIDE = rb"[!#-&(-\[\]-_a-~]", rb"[^!#-&(-\[\]-_a-~]"
_SYMBOL = rb"[!#-&(-*,:-<>-@\[\]^{-~]"  # Paths, names and base64 have the others.
_ODD_PAIR = (
    rb"(?:\d[A-Za-z]|[A-Z]\d|[a-z][A-Z][^a-z]|[A-Z][A-Z][a-z]|[)\]}#@^~][A-Za-z\d]|[A-Za-z\d][#^~])"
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
    """Find a password in the run at `start`, without the fields and punctuation around it."""
    if not (run := _RUN.match(text, start, start + 2 * LONGEST)):
        return None
    prefix = _PREFIX.match(text, *run.span())
    start = prefix.end() if prefix else start
    following = _NEXT_FIELD.search(text, start, run.end())
    end = following.start() if following else run.end()
    if end - start < SHORTEST or not is_password(text[start:end]):
        return None
    # Its copies elsewhere are found only if it is taken without a comma or a bracket.
    value = text[start:end].lstrip(_OPENING)
    return end - len(value), end - len(value) + len(value.rstrip(_CLOSING))


def as_token(value: bytes) -> bytes:
    """Spell such a password with the symbols that the classifier's cases have."""
    return value.translate(_AS_TOKEN) if is_password(value) else value


@lru_cache(maxsize=4096)
def is_password(value: bytes) -> bool:
    size = len(value)
    if size > LONGEST or value.islower() or value.isupper():
        return False
    if len(set(value)) < min(0.7 * size, 10 + 0.4 * size, 45):  # Code repeats its characters.
        return False
    # A token in brackets, or in a list, is no such password.
    inside = value.lstrip(_OPENING).rstrip(_CLOSING)
    if not _HAS_SYMBOL.search(inside) or _LONG_TOKEN.search(value) or _NOTATION.search(value):
        return False
    if len(set(value.translate(None, ALNUM))) < 2:
        return False
    unusual = sum(not _is_usual(value[at : at + 2]) for at in range(size - 1))
    if unusual < LEAST_UNUSUAL * (size - 1) or len(_LETTER.compiled.findall(value)) < size / 3:
        return False
    words = (word for word in names.split(value) if len(word) > 3)
    return sum(len(word) for word in words if COMMON_PAIRS.issuperset(pairwise(word))) <= size / 3


@cache
def _is_usual(pair: bytes) -> bool:
    if pair.isalpha():
        is_hump = pair[:1].islower() and pair[1:].isupper()
        return not is_hump and tuple(pair.lower()) in COMMON_PAIRS
    return bool(_USUAL_PAIR.match(pair))
