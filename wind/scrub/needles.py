"""The texts to search for in order to find one value, and where a match of one counts."""

import base64
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from wind.scrub import spellings
from wind.scrub.rule import Cut
from wind.scrub.syntax import BASE64, Pattern, base64_fragments, run_start, starts_word
from wind.scrub.values import is_distinctive, is_random, is_structural

_SHORTEST_WORD = 3  # A shorter key is as likely a variable, or a word of the sentence.
_LONGEST = 8192  # A longer value is found a piece at a time.

_BASE64_END = Pattern(rb"[A-Za-z0-9+/]{0,2}={0,2}")
_KEY_END = Pattern(rb'[\w.-]{0,60}"[ ]?:')
_NUMBER_START = Pattern(rb'(?<!\\)": ?[\[\d,. -]{0,80}\Z')
_MODEL_START = Pattern(rb'[{,\s]"model": ?"[\w./:-]{0,60}\Z')
# The fields that provenance is read from, with the start of their value.
_STRUCTURE = Pattern(
    rb'[{,\s]"(?:\w{0,30}(?:(?i:type|role|model|name|reason|tier|mode|status|version|uuid|branch)'
    rb'|I[dD]|_id|_at)|id|speed|timestamp|cwd|tool|source|agent)": ?"[^"\\\s]{0,120}\Z'
)
_KEY_LABEL = rb"""(?:(?i:api[_ -]?key|auth[_-]?token|bearer)|_KEY|_TOKEN)[\\"' =:]{1,12}"""
_AFTER_KEY_LABEL = Pattern(_KEY_LABEL + rb"\Z")


class Form(Enum):
    VALUE = "a value that may also be a word, a number or an id"
    KEY = "a value that is certainly secret"
    PART = "one line or piece of a value"
    BASE64 = "what a value alone decides of its base64"


class Needle(NamedTuple):
    text: bytes
    form: Form


def of_value(value: bytes, *, encoded: bool) -> Iterator[Needle]:
    if len(value) > _LONGEST:
        for piece in _pieces(value):
            yield from of_value(piece, encoded=encoded)
        return
    yield Needle(value, Form.VALUE)
    if b"\n" in value:
        yield from _lines(value)
    if encoded and len(value) >= 8:
        for fragment in base64_fragments(value):
            yield Needle(fragment, Form.BASE64)


def of_key(key: bytes) -> Iterator[Needle]:
    yield Needle(key, Form.KEY)
    yield from _lines(key)
    if len(key) >= 6:
        yield from (Needle(fragment, Form.BASE64) for fragment in base64_fragments(key))
    elif len(key) >= _SHORTEST_WORD:  # So few characters turn up inside any image by chance.
        whole = base64.b64encode(key)
        yield from (Needle(text, Form.VALUE) for text in (whole, whole.rstrip(b"=")))


def has_parts(value: bytes) -> bool:
    return len(value) > _LONGEST or 0x0A in value


def trigger(needle: Needle) -> bytes:
    """Make the expression that hyperscan looks for."""
    tiny = needle.form is Form.KEY and len(needle.text) < _SHORTEST_WORD
    return _KEY_LABEL * tiny + spellings.tail_expression(needle.text)


def cut_at(data: bytes, start: int, end: int, needle: Needle, secret: bytes) -> Cut | None:
    """Cut a match of `needle`, unless it is there by chance."""
    if needle.form is Form.BASE64 and (rest := _BASE64_END.match(data, end)):
        start, end = run_start(data, start, BASE64, 3), rest.end()
    counts = _counts_as_key if needle.form is Form.KEY else _counts_as_value
    return Cut(start, end, "", secret) if counts(data, start, end, needle) else None


def _pieces(value: bytes) -> Iterable[bytes]:
    """Split a long value into pieces that overlap, so that their cuts join."""
    starts = [*range(0, len(value) - _LONGEST, _LONGEST - 64), len(value) - _LONGEST]
    # A piece is found by its end. Ends that repeat are filler, and would match at every step.
    pieces = (value[start : start + _LONGEST] for start in starts)
    return [piece for piece in pieces if piece.find(piece[-32:]) == _LONGEST - 32]


def _lines(value: bytes) -> Iterator[Needle]:
    """Make a needle of each distinctive line, since a viewer may number lines or show only some."""
    lines = map(bytes.strip, value.splitlines()) if b"\n" in value else ()
    return (Needle(line, Form.PART) for line in lines if b" " not in line and is_distinctive(line))


def _counts_as_key(data: bytes, start: int, end: int, needle: Needle) -> bool:
    key = needle.text
    wordlike = len(key) < (12 if key.isalpha() or key.isdigit() else 6)
    return not wordlike or _is_labelled_key(data, start, end) or _stands_alone(data, start, end)


def _counts_as_value(data: bytes, start: int, end: int, needle: Needle) -> bool:
    text = needle.text
    common = needle.form is Form.VALUE and (not is_distinctive(text) or is_structural(text))
    if common and not _stands_alone(data, start, end):
        return False
    floor = max(0, start - 80)
    in_model = data.find(b'"model"', floor, start) >= 0 and _MODEL_START.search(data, floor, start)
    return not in_model or is_random(text)


def _is_labelled_key(data: bytes, start: int, end: int) -> bool:
    labelled = _AFTER_KEY_LABEL.search(data, max(0, start - 24), start)
    return bool(labelled) and not data[end : end + 1].isalnum()


def _stands_alone(data: bytes, start: int, end: int) -> bool:
    """Tell whether a common value is a word of the text, and not the transcript's structure."""
    floor = max(0, start - 180)
    return not (
        not starts_word(data, start)
        or data[end : end + 1].isalnum()
        or (
            _KEY_END.match(data, end)
            and data.endswith(b'"', 0, run_start(data, start, BASE64 + b"_.-", 60))
        )
        or _NUMBER_START.search(data, floor, start)
        or _STRUCTURE.search(data, floor, start)
    )
