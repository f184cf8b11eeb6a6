"""Recognises a password that a generator drew from all of a keyboard's symbols.

Such a value is no token, since its brackets and commas would end one, and it can look like code.
A regression over its neighbouring characters tells the two apart.
"""

from collections.abc import Iterator
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase, digits

from wind.scrub.classifier.regression import Regression
from wind.scrub.syntax import Pattern, possessive, run_start

SHORTEST, LONGEST = 10, 128
LEAST_SCORE, MOST_EVIDENCE = 1.5, 2.5  # In log-odds.
MODEL = Regression("generated.tsv")

_OPENING, _CLOSING = b"([{<", b")]}>,;:."
_ALPHABET = bytes(set(range(0x21, 0x7F)) - set(b"\"'`\\"))
_INSIDE, _OUTSIDE = rb"[!#-&(-\[\]-_a-~]", rb"[^!#-&(-\[\]-_a-~]"
_SYMBOL = rb"[!#-&(-*,:-<>-@\[\]^{-~]"  # Paths, names and base64 have the others.
# Without T and Z beside a digit, as the time on each of a transcript's lines has them.
_ODD_PAIR = (
    rb"(?:\d[A-SU-Ya-z]|[A-SU-Z]\d|[a-z][A-Z][^a-z]|[A-Z][A-Z][a-z]"
    rb"|[)\]}#@^~][A-Za-z\d]|[A-Za-z\d][#^~]|[;%][A-Za-z\d]|[,:=(\[{<][,;?|^%*@])"
)
# Closing punctuation counts only if something else follows it.
_INNER_SYMBOL = rb"(?:[!#-&(*<?@\[^{|~]|[)\]}>,;:][!#-&(*+\-/-9<=?-\[^_a-|~])"
_ORDERS = ((_ODD_PAIR, _INNER_SYMBOL), (_SYMBOL, _ODD_PAIR))
# For hyperscan, which finds where one ends. It passes too much, and `is_password` decides.
TRIGGER = b"|".join((_INSIDE + b"*").join([*parts, b"(?:%s|$)" % _OUTSIDE]) for parts in _ORDERS)

RUN = Pattern(rb"%s{%d,}+" % (_INSIDE, SHORTEST))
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
# A regular expression, a variable, a format of a date, URL-encoding, or a masked value.
_NOTATION = Pattern(
    rb"a-[fz]|A-[FZ]|0-9|\(\?P?<|\A\$\{|(?:%[A-Za-z].?){3}|(?:%[0-9A-F]{2}.*){2}|\*{3}"
)
_CLASSES = bytes.maketrans(
    (ascii_lowercase + ascii_uppercase + digits).encode(), b"a" * 26 + b"A" * 26 + b"0" * 10
)
_BROAD_CLASSES = bytes(byte if byte in b"aA0" else ord("#") for byte in _CLASSES)
_LETTER_PAIRS = Pattern(rb"(?=([a-z]{2}))")


def start_of_run(text: bytes, end: int) -> int:
    return run_start(text, end, _ALPHABET, 2 * LONGEST)


def password_at(text: bytes, start: int) -> tuple[int, int] | None:
    """Find a password in the run at `start`, without the fields and punctuation around it."""
    run = RUN.match(text, start, start + 2 * LONGEST)
    span = _password_in(run[0]) if run else None
    return span and (start + span[0], start + span[1])


@lru_cache(maxsize=4096)
def _password_in(run: bytes) -> tuple[int, int] | None:
    start = prefix.end() if (prefix := _PREFIX.match(run)) else 0
    end = following.start() if (following := _NEXT_FIELD.search(run, start)) else len(run)
    if not is_password(run[start:end]):
        return None
    # Its copies elsewhere are found only if it is taken without a comma or a bracket.
    value = run[start:end].lstrip(_OPENING)
    return end - len(value), end - len(value) + len(value.rstrip(_CLOSING))


def as_token(value: bytes) -> bytes:
    """Spell such a password with the symbols that the classifier's cases have."""
    return value.translate(_AS_TOKEN) if is_password(value) else value


def is_password(value: bytes) -> bool:
    return evidence(value) > 0


@lru_cache(maxsize=4096)
def evidence(value: bytes) -> float:
    """Return the log-odds that its make adds to those of its context, since no id is made so."""
    score = MODEL.score(features(value)) if is_in_question(value) else 0
    return min(max(score - LEAST_SCORE, 0), MOST_EVIDENCE)


def is_in_question(value: bytes) -> bool:
    """Pass over known notations, and an ordinary token in brackets or in a list."""
    if not SHORTEST <= len(value) <= LONGEST or _NOTATION.search(value):
        return False
    inside = value.lstrip(_OPENING).rstrip(_CLOSING)
    return bool(_HAS_SYMBOL.search(inside)) and not _LONG_TOKEN.search(inside)


def features(value: bytes) -> Iterator[bytes]:
    """Describe a value by labels, of which some repeat. After a change, train `MODEL` again."""
    size, classes, broad = len(value), value.translate(_CLASSES), value.translate(_BROAD_CLASSES)
    yield from (b"always", b"first " + classes[:1], b"last " + classes[-1:])
    yield from {b"pair " + classes[at : at + 2] for at in range(size - 1)}
    yield from (b"triple " + broad[at : at + 3] for at in range(size - 2))
    yield from (b"letters " + pair for pair in _LETTER_PAIRS.compiled.findall(value.lower()))
    different_by_chance = len(_ALPHABET) * (1 - (1 - 1 / len(_ALPHABET)) ** size)
    yield from [b"repeat"] * round(different_by_chance - len(set(value)))
    counts = [
        (value.count(left), value.count(right)) for left, right in zip(b"([{", b")]}", strict=True)
    ]
    if any(left for left, _ in counts) and all(left == right for left, right in counts):
        yield b"balanced"
