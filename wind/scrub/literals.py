"""Finds given values in any spelling: escaped, URL-encoded, base64, or a line at a time."""

import base64
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from wind.scrub import matcher
from wind.scrub.rule import Cut
from wind.scrub.syntax import BASE64, NEWLINE, Pattern, base64_cores, run_start, starts_word
from wind.scrub.values import is_distinctive, is_random, is_structural

_TRIGGER_LENGTH = 32
_SHORT_TEXT = 1 << 14
_SHORTEST_WORD = 3  # A shorter key is as likely a variable, or a word of the sentence.

_PLAIN = Pattern(rb"[A-Za-z0-9._-]+")
_NAMED_ESCAPES = {"\t": b"t", "\b": b"b", "\f": b"f", "\r": b"r"}
_ENTITIES = {"<": b"&lt;", ">": b"&gt;", '"': b"'", "'": rb"""&#x27;|&apos;|'\\+''|''"""}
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


class _Needle(NamedTuple):
    text: bytes
    secret: bytes
    encoded: bool = False
    common: bool = False  # It could also be a word, a number or an id.
    key: bool = False  # It is certainly secret.


class Literals:
    def __init__(self, *, encodings: bool) -> None:
        self._encodings = encodings
        self._seen: set[bytes] = set()
        self._fresh: list[_Needle] = []
        self._batches: list[tuple[list[_Needle], matcher.Matcher]] = []

    def __bool__(self) -> bool:
        return bool(self._seen)

    def add(self, value: bytes, secret: bytes = b"") -> None:
        if not value or value in self._seen:
            return
        self._seen.add(value)
        if not self._encodings:
            self._fresh.append(_Needle(value, value))
            return
        common = is_structural(value) or not is_distinctive(value)
        self._fresh.append(_Needle(value, secret or value, common=common))
        self._add_lines(value)
        if len(value) >= 8 and not secret:
            self._fresh += (_Needle(core, value, encoded=True) for core in base64_cores(value))

    def add_key(self, key: bytes) -> None:
        """Add a value that is certainly secret, however little it looks it."""
        if not key or key in self._seen:
            return
        self._seen.add(key)
        wordlike = len(key) < (12 if key.isalpha() or key.isdigit() else 6)
        self._fresh.append(_Needle(key, key, common=wordlike, key=True))
        self._add_lines(key)
        if len(key) >= 6:
            self._fresh += (_Needle(core, key, encoded=True) for core in base64_cores(key))
        elif len(key) >= _SHORTEST_WORD:  # So few characters turn up in any image by chance.
            whole = base64.b64encode(key)
            self._fresh += (_Needle(text, key, common=True) for text in (whole, whole.rstrip(b"=")))

    def _add_lines(self, value: bytes) -> None:
        if b"\n" in value:  # A viewer may number its lines, or show only some.
            lines = (line.strip() for line in value.splitlines())
            self._fresh += (_Needle(line, value) for line in lines if _is_own_line(line))

    def cuts(self, data: bytes) -> Iterator[Cut]:
        """Each occurrence, with the value that it spells as its `secret`, and no kind."""
        if self._fresh and (len(data) > _SHORT_TEXT or self._might_hold_fresh(data)):
            self._compile()
        for needles, batch in self._batches:
            for _, end, index in batch.hits(data):
                if cut := _confirmed(data, end, needles[index]):
                    yield cut

    def _might_hold_fresh(self, data: bytes) -> bool:
        """Spares a search query the cost of compiling."""
        runs = (_PLAIN.compiled.findall(needle.text) for needle in self._fresh)
        return len(self._fresh) > 1000 or any(all(run in data for run in each) for each in runs)

    def _compile(self) -> None:
        needles, self._fresh = self._fresh, []
        # Batches double in size, so values that arrive one by one are not compiled over and over.
        while self._batches and len(self._batches[-1][0]) <= 2 * len(needles):
            needles = self._batches.pop()[0] + needles
        self._batches.append((needles, _matcher(tuple(map(_trigger, needles)))))


def _is_own_line(line: bytes) -> bool:
    return b" " not in line and is_distinctive(line)


def _is_tiny_key(needle: _Needle) -> bool:
    return needle.key and len(needle.text) < _SHORTEST_WORD


def _trigger(needle: _Needle) -> bytes:
    tail = _spellings(_characters(needle.text)[-_TRIGGER_LENGTH:])
    return _KEY_LABEL + tail if _is_tiny_key(needle) else tail


@lru_cache(maxsize=8)  # An import scrubs many conversations with the same known values.
def _matcher(triggers: tuple[bytes, ...]) -> matcher.Matcher:
    return matcher.compiled(triggers, starts=False)


@lru_cache(maxsize=1024)
def _ending(text: bytes) -> re.Pattern[bytes]:
    return re.compile(_spellings(_characters(text)) + rb"\Z")


def _characters(text: bytes) -> str:
    return re.sub(r"\\+", r"\\", text.decode(errors="surrogateescape").replace("\r\n", "\n"))


def _spellings(text: str) -> bytes:
    return b"".join(_spelling(character, index == 0) for index, character in enumerate(text))


@lru_cache(maxsize=1024)
def _spelling(character: str, first: bool) -> bytes:
    raw = character.encode(errors="surrogateescape")
    exact = b"".join(rb"\x%02x" % byte for byte in raw)
    if _PLAIN.fullmatch(raw):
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


def _confirmed(data: bytes, end: int, needle: _Needle) -> Cut | None:
    if data.endswith(needle.text, 0, end):
        start = end - len(needle.text)
    elif found := _ending(needle.text).search(data, max(0, end - 12 * len(needle.text) - 256), end):
        start = found.start()
    else:
        return None
    if needle.encoded and (rest := _BASE64_END.match(data, end)):
        start, end = run_start(data, start, BASE64, 3), rest.end()
    if needle.key and (not needle.common or _is_labelled_key(data, start, end)):
        return Cut(start, end, "", needle.secret)
    if needle.common and not _stands_alone(data, start, end):
        return None
    if _MODEL_START.search(data, max(0, start - 80), start) and not is_random(needle.text):
        return None
    return Cut(start, end, "", needle.secret)


def _is_labelled_key(data: bytes, start: int, end: int) -> bool:
    labelled = _AFTER_KEY_LABEL.search(data, max(0, start - 24), start)
    return bool(labelled) and not data[end : end + 1].isalnum()


def _stands_alone(data: bytes, start: int, end: int) -> bool:
    """Whether a common value is a word of the text, and no part of the transcript's structure."""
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
