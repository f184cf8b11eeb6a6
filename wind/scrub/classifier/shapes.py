"""Describes a value by its make. Only words that the scrubber already knows are kept of it."""

from bisect import bisect_left
from functools import lru_cache

from wind.scrub import names
from wind.scrub.syntax import Pattern
from wind.scrub.values import DIGIT, OBJECT_ID, RESOURCE_WORDS, has_noise, is_random
from wind.scrub.vocabulary import COMMON, DESIGN, SENSITIVE, TECHNICAL

_SHAPES = {
    b"uuid": Pattern(rb"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"),
    b"digits": Pattern(rb"[\d.:,-]+"),
    b"hex": Pattern(rb"(?:0x)?(?=.*\d)[0-9a-f]{7,}"),
    b"upper-hex": Pattern(rb"(?:0x)?(?=.*\d)[0-9A-F]{7,}"),
    b"padded": Pattern(rb"[\w+/-]{10,}={1,2}"),
}
_SIZES = (6, 8, 10, 13, 17, 23, 31, 32, 39, 40, 44, 63, 64)  # The longest of each group.
_KNOWN = COMMON | TECHNICAL | RESOURCE_WORDS | DESIGN
_PREFIX = Pattern(rb"([A-Za-z]{2,12})[_-](?=[\w-]{8})")
_SYMBOL = Pattern(rb"[!#$%&*@^~?]")
_SIGNS_OF_CODE = b" :=/,()[]{}<>"


@lru_cache(maxsize=4096)
def of(value: bytes) -> bytes:
    if shape := next((name for name, pattern in _SHAPES.items() if pattern.fullmatch(value)), None):
        return shape
    if is_random(value):
        return b"random " + _case(value)
    if has_noise(value):
        return b"partly random"
    return b"numbered" if DIGIT.search(value) else b"words"


@lru_cache(maxsize=4096)
def features(value: bytes) -> list[bytes]:
    shape, parts = of(value), names.split(value)
    found = [b"shape " + shape, b"mentions secrets %d" % (not SENSITIVE.isdisjoint(parts))]
    if is_wordy(value):  # People choose passwords in every form, so its form says nothing.
        known = [part for part in parts if part in _KNOWN]
        return [
            *found,
            b"known %s %d" % (shape, 3 * len(known) // max(len(parts), 1)),
            *(b"has " + part for part in known),
            *(b"sign %c" % sign for sign in set(value) if sign in _SIGNS_OF_CODE),
        ]
    marks = bool(_SYMBOL.search(value)), b"-" in value, b"_" in value
    found += [
        b"size %s %d" % (shape, bisect_left(_SIZES, len(value))),
        b"make %s %s %d %d %d" % (shape, _case(value), *marks),
        b"object id %d" % bool(OBJECT_ID.fullmatch(value)),
    ]
    if prefix := _PREFIX.match(value):
        found += [b"prefixed " + _case(prefix[1]), b"prefix " + prefix[1].lower()]
    return found


def is_wordy(value: bytes) -> bool:
    return of(value) in (b"numbered", b"words")


def _case(text: bytes) -> bytes:
    return b"lower" if text.islower() else b"upper" if text.isupper() else b"mixed"
