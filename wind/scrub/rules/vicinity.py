"""The last resort: a value that could only be a secret, within a few lines of a telling word.

No syntax is read, so the value must have no label of its own that says what else it is.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules import below
from wind.scrub.rules.lines import line_at
from wind.scrub.rules.parsing import Named, name_at
from wind.scrub.syntax import ALNUM, BLANK, BREAK, LINE_END, MARGIN, QUOTE, Pattern, words
from wind.scrub.values import is_noise, is_structural
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.verdict.secret import is_doubtful, is_secret
from wind.scrub.vocabulary import COMMON, SENSITIVE, TECHNICAL

_BYTES_BEFORE, _BYTES_AFTER, _LINES_AFTER = 200, 600, 4
_TELLING = (
    rb"(?i:passw(?:or[dt]|d)|passphrase|storepass|secret|credential|[_ -]token[ :\x22'\\]| -pw "
    rb"|(?:api|private|access|licen[cs]e)[ _.-]?key|(?:seed|recovery) phrase)"
)
_LAST_WORD = Pattern(rb"(?i:(?:seed|recovery) )?")
_BREAK = Pattern(rb'\n|\\n|",\s*\\*"(?=[-+ ])')
_STARTS_LINE = Pattern(rb"%s%s%s?\Z" % (BREAK, MARGIN, QUOTE))
_FIELD = b'":"'
_NEXT_WORD = Pattern(rb"s? ([A-Za-z]+)")
# Escapes and other words are matched too, so that no part of one is taken for a value.
_VALUE = Pattern(
    rb"""\\++(?:[nrt]|u[0-9a-fA-F]{4})|((?:[A-Za-z0-9!#%*+@^_/-]|\\++/){7,200}+={0,2}+)"""
    rb"""(?=[\s"'`<|),;\]\xe2]|\\++[nrt"u]|\.(?:\s|\\|"|\Z)|\Z)|[\w!#%*+@^/$.-]++"""
)
# A value's shape has `a`, `A` and `0` for its letters and digits, and `-` for its symbols.
_SHAPES = bytes(
    dict(
        zip(ALNUM + b"!#%*+@^_/-", b"a" * 26 + b"A" * 26 + b"0" * 10 + b"-" * 10, strict=True)
    ).get(byte, 32)
    for byte in range(256)
)
_CHOSEN_SHAPE = Pattern(rb"a?(?:Aaa+(?:-?[Aa]aa+)?|aaa+-aaa+)-?0{2,4}-?")
_TURN = Pattern(rb"[aA](?=0)|0(?=[aA])|a(?=Aa?[A0-])|A(?=a[A0-])")
_WORDS_ALONE = Pattern(
    rb"%s%s((?:[a-z]{3,10}+-){3,7}[a-z]{3,10}+|(?:[a-z]{3,10}+ ){11,23}[a-z]{3,10}+)%s"
    % (BREAK, MARGIN, LINE_END)
)
_LABEL = Pattern(
    rb"""(?P<glued>[^\s"'(])?\b(?P<name>[A-Za-z][\w.-]{0,40}+)[\\"'\]]*+ {0,40}"""
    rb"""(?P<sign>=>|[:=]|(?<=["'])\,|(?<=[A-Z])>|(?<= )) *+[\\"'`]*"""
    rb"""(?:[\w+/=]{7,90}+[\\"']* [-=]> [\\"']*)?\Z"""  # A change's old value.
)
_TAGGED = Pattern(rb"(?:\{[A-Z\d]{3,8}\}|(?:>([\w .-]{1,60}+)</\w++>%s)?<(\w++)>)\Z" % BLANK)
_NEUTRAL_LABELS = words("value val text old new before after from to was previous current")
_NAME_FIELD = rb"""(?i:(?:name|(?<![_-])key)[\\"']* *[:=] *[\\"']*\w)"""
_ANOTHER_NAME = Pattern(rb'%s|\},|/>|"><' % _NAME_FIELD)
_NAME_AFTERWARDS = Pattern(rb"(?:[^\n\\{}<>]|\\++[\"u]){0,80}?%s" % _NAME_FIELD)
_PUBLIC = words(r"-----begin pubkey publickey public_key public-key 公钥 公開 u516c") | {
    b"public key"
}
_CHOSEN = Pattern(
    rb"([A-Z][a-z]{2,}(?:#?[A-Za-z][a-z]{2,})?|[a-z]{3,}-[a-z]{3,})"
    rb"[-@#]?[1-9]\d{1,3}[!#*]?"
)
_NAMED_DIGEST = Pattern(rb"(?:[A-Za-z]+\d{0,2}-)+[0-9a-f]{32,}")
_HEX = Pattern(rb"(?:0x)?[0-9a-f-]{24,}")


def _read(data: bytes, at: int) -> Iterator[Cut]:
    skipped = _LAST_WORD.match(data, at)
    named = name_at(data, max(skipped.end() if skipped else 0, at + 1))
    if not named or named.name.strength < Strength.MAYBE:
        return
    if (word := _NEXT_WORD.match(data, named.end)) and names.is_fact(word[1]):
        return
    start, end = _vicinity(data, named.start, named.end)
    if b"phrase" in named.text.lower():
        yield from _passphrases(data, named.end, end)
    for found in _VALUE.compiled.finditer(data, start, end):
        if not (found[1] and _is_odd_shape(found[1].translate(_SHAPES))):
            continue
        label = _LABEL.search(data, max(start, found.start() - 160), found.start())
        if _is_something_else(label):
            continue
        value = found[1].replace(b"\\", b"")
        is_hex = bool(_HEX.fullmatch(value))
        is_its_value = is_hex and _is_neutral(label) and _is_in_record_of(named.end, found)
        if _looks_secret(value, named.name, is_its_value) and not _is_explained(named, found):
            doubtful = is_hex or is_doubtful(value, named.name, Syntax.APART)
            yield Cut(*found.span(), named.name.kind, doubtful=doubtful)


def _is_explained(named: Named, value: re.Match[bytes]) -> bool:
    """Tell whether what comes before a value says that it is an id, a digest or public."""
    data, at = value.string, value.start()
    if names.follows_owner(data, at) or _is_tagged(data, at):
        return True
    if at < named.start:
        return data.endswith(b"[", 0, at)  # A log's line begins with the id of its request.
    between = data[named.end : at].lower()
    if any(mark in between for mark in _PUBLIC):
        return True
    is_output = _STARTS_LINE.search(data, max(named.end, at - 50), at)
    return bool(is_output) and below.prints_a_fact(line_at(data, named.start).text)


def _vicinity(data: bytes, start: int, end: int) -> tuple[int, int]:
    """Return the span of the word's own line and the next few."""
    floor, ceiling = _field_around(data, end)
    starts = [found.end() for found in _BREAK.compiled.finditer(data, floor, start)]
    is_cut_short = floor and floor == end - _BYTES_BEFORE
    last = next(islice(_BREAK.compiled.finditer(data, end, ceiling), _LINES_AFTER, None), None)
    return max(starts, default=start if is_cut_short else floor), last.end() if last else ceiling


def _field_around(data: bytes, at: int) -> tuple[int, int]:
    """Return the span near `at`, up to the transcript's own neighbouring fields, which hold ids."""
    floor, ceiling = max(0, at - _BYTES_BEFORE), min(len(data), at + _BYTES_AFTER)
    before, after = data.rfind(_FIELD, floor, at), data.find(_FIELD, at, ceiling)
    return floor if before < 0 else before + len(_FIELD), ceiling if after < 0 else after


def _passphrases(data: bytes, start: int, end: int) -> Iterator[Cut]:
    """Cut a line of nothing but unusual words."""
    for line in _WORDS_ALONE.compiled.finditer(data, start, end):
        parts = names.split(line[1])
        if sum(part in COMMON or part in TECHNICAL for part in parts) <= len(parts) // 4:
            yield Cut(*line.span(1), "password")


def _is_in_record_of(name_end: int, value: re.Match[bytes]) -> bool:
    """Tell whether a value follows the telling word, and has no other name before or after it."""
    data, start = value.string, value.start()
    other = _ANOTHER_NAME.search(data, name_end, start) or _NAME_AFTERWARDS.match(data, value.end())
    return name_end < start and not other


def _is_tagged(data: bytes, at: int) -> bool:
    """Tell whether a hash's scheme, or markup, says that a value is no secret."""
    tags = data.endswith((b"}", b">"), 0, at) and _TAGGED.search(data, max(0, at - 120), at)
    if not tags:
        return False
    said = list(filter(None, tags.groups()))
    return not said or any(names.is_fact(one) or names.has_label(one) for one in said)


def _is_neutral(label: re.Match[bytes] | None) -> bool:
    """Tell whether it is a field such as `value` or `old`, which says nothing of what it holds."""
    if not (label and label["sign"]):
        return False
    return not _NEUTRAL_LABELS.isdisjoint(names.split(label["name"])[-1:])


def _is_something_else(label: re.Match[bytes] | None) -> bool:
    if label is None or _is_neutral(label) or label["sign"] == b",":
        return False
    name = label["name"]
    if names.is_fact(name) or names.has_label(name) or name == b"KEY":
        return True
    is_login = (
        label[0].endswith(name + b":") and name.isalpha() and not label["glued"]
    )  # user:password
    return bool(label["sign"]) and not is_login


def _looks_secret(value: bytes, name: Name, is_its_value: bool) -> bool:
    if _HEX.fullmatch(value):  # Hashes and ids look the same.
        is_private_key = name.kind == "private-key" and len(value) == 66
        return is_private_key or (is_its_value and name.strength >= Strength.TOKEN)
    if is_structural(value) or not SENSITIVE.isdisjoint(names.split(value)):
        return False
    last = value.rpartition(b"/")[2] if value.count(b"/") == 1 else value  # As in `rsa4096/ID`.
    is_mixed = not (last.islower() or last.isupper() or _NAMED_DIGEST.fullmatch(last))
    if chosen := _CHOSEN.fullmatch(value):
        parts = names.split(chosen[1])
        fits = name.kind == "password" and COMMON.isdisjoint(parts) and TECHNICAL.isdisjoint(parts)
    else:
        fits = is_mixed and is_noise(value)
    return fits and is_secret(value, name, Syntax.APART)


def _has_no_value(data: bytes, end: int) -> bool:
    if data.endswith((b"phrase", b"PHRASE"), 0, end):
        return False
    shapes = data[slice(*_field_around(data, end))].translate(_SHAPES)
    return not any(map(_is_odd_shape, shapes.split()))


@lru_cache(maxsize=4096)
def _is_odd_shape(shape: bytes) -> bool:
    """Tell quickly whether this rule could cut a value of that shape."""
    if len(shape) >= 12 and len(_TURN.compiled.findall(shape[:64])) >= 3:
        return True
    return bool(_CHOSEN_SHAPE.fullmatch(shape))


RULES = [Rule(_TELLING, _read, _has_no_value)]
