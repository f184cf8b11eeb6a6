"""A record that has a name in one field and its value in another, in any order and syntax."""

import re
from collections.abc import Iterator
from itertools import islice

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules import changes
from wind.scrub.rules.parsing import Value, cut_if_secret, ends_line, name_at, value_at
from wind.scrub.syntax import (
    ANY_BREAK,
    ANY_MARGIN,
    BLANK,
    BREAK,
    MARGIN,
    QUOTE,
    SPACES,
    Pattern,
)
from wind.scrub.verdict.candidate import Syntax

_MOST_FIELDS = 14
_REACH = 500

_NAME_KEYS = (
    rb"(?:(?i:name|key|label|field|path|type|attribute|property|setting|header|variable|param"
    rb"|parameter|option|title)|id|Id|ID|env|var)"
)
_WORD_START = rb"(?:(?<![A-Za-z_\\])|(?<=\\[nt]))"
_SIGN = rb"(?:=>|[:=|]|\xe2\x94\x82)"
_KEY = (
    rb"(?:<(?P<tag>[\w:-]{1,40}+)(?: [^<>]{0,100}+)?>(?=[^<\s\\])|(?:<\w{1,40}+ )?%s?"
    rb"(?P<key>(?i:(?:old|new|default|current) )?[A-Za-z_](?:[\w.-]|(?<=android):){0,40}+)"
    rb"%s?%s%s%s)" % (QUOTE, QUOTE, SPACES, _SIGN, SPACES)
)
_SEPARATOR = (
    rb"(?:</[\w:-]{1,40}>|>|%s)??(?:[,;]?(?P<line>%s%s(?:[-+~] +)?)" % (QUOTE, BREAK, MARGIN)
    + rb"|[,;] ?| +(?:WHERE |where )?|(?=<))"
)
_ANY_VALUE = (
    rb"""\\*+"[^"\r\n]{0,300}+(?=")|'[^'\r\n]{0,300}+(?=')|\{[^{}]{0,300}+\}|\[[^\[\]]{0,300}+\]"""
    rb"""|(?:[^\r\n\\"{}<>]|(?<=[ -])>|\\*+"(?=[^"\r\n]{0,200}+" -)){1,200}?|(?=[,;])"""
)
_FIRST_FIELD = Pattern(_KEY)
_NEXT_FIELD = Pattern(rb"(?:%s)??%s%s" % (_ANY_VALUE, _SEPARATOR, _KEY))
_NEW_ITEM = Pattern(rb"- [\w\"'\\]{1,40}+:")
_OPENING = Pattern(
    rb"%s?(?:(?: ?(?:=>|[:=]))? ?\{%s|:(?=%s)%s|:? \(?)" % (QUOTE, BLANK, BREAK, BLANK)
)
# From a key such as `name` up to the telling word, which a word or two may precede.
_NAMED_BY = Pattern(
    rb"""%s([A-Za-z_]{0,40}%s|k)[\\"']*+ *+(?:%s|>) *+""" % (_WORD_START, _NAME_KEYS, _SIGN)
    + rb"""(?:\\*+["'])?(?:[\w./:\x80-\xff-]|\\++u)*((?: \w++){0,2}+ ?)\Z"""
)
_VALUE_KEY = Pattern(rb"(?i:.*values?|val|v|default|secret-?string)")
_LIKELY_VALUE_KEY = Pattern(
    rb"(?i:contents?|body|data|text|plaintext|old|new|from|to|before|after|previous|current)"
)
_EARLIER = Pattern(rb"(?:<|%s)(?i:[a-z_]{0,12}(?:value|name|key)|val)\b" % _WORD_START)
_WRAPPER = Pattern(rb"\[ ?(?=%s)|\{ ?%s?\w{0,12}[vV]alue%s?: ?" % (QUOTE, QUOTE, QUOTE))
_ELEMENT_TEXT = Pattern(rb"[^<\r\n]{1,4096}+(?=</)")
_END_OF_BARE = Pattern(rb",\w+:")
_MARKED = (
    rb"""(?:(?i:sensitive|secret|masked|concealed)[\\"']* *[:=] *[tT][r-u]{2}[e-f]"""
    rb"""|SecureString[\\"']|[tT]ype\\{0,8}"?: ?\\{0,8}"(?:secret[\\"_]|CONCEALED|sensitive))"""
)
_MARK = Pattern(
    _WORD_START + rb"""([A-Za-z_]{1,30}+)[\\"']*+ *+[:=] *+[\\"']*+"""
    rb"""(?:(?i:true)|SecureString|secret\w*|CONCEALED|sensitive)"""
)
_ENDS_RECORD = Pattern(rb"""[^\s"'\\]++\\*+["']\}""")

Field = re.Match[bytes]  # Up to the start of its value.


def values(data: bytes, start: int, end: int, name: Name) -> Iterator[Cut]:
    """Cut the values of the record in which one field holds the name from `start` to `end`."""
    if field := _NAMED_BY.search(data, max(0, start - 140), start):
        for each in _value_fields(data, field[1], field.end(1), end):
            yield from _cut(data, each, name, sure=not field[2])


def _value_fields(data: bytes, key: bytes, key_end: int, at: int) -> list[Field]:
    """Find the value fields in the record of the field `key`, which goes on at `at`."""
    later = [field for field in _fields_after(data, at, key) if _holds_value(field)]
    return later or _value_before(data, key, key_end)


def _fields_after(data: bytes, at: int, own_key: bytes) -> Iterator[Field]:
    """Yield the further fields of a record, up to a bracket, a list's next item or `own_key`."""
    for _ in range(_MOST_FIELDS):
        field = _NEXT_FIELD.match(data, at)
        if not field or _key(field) == own_key:
            return
        if field["line"] and _NEW_ITEM.match(data, field.end("line") - 2):
            return
        yield field
        at = field.end()


def _value_before(data: bytes, key: bytes, key_end: int) -> list[Field]:
    """Find a value field whose record goes on to `key`, and had no such field before."""
    start = max(0, key_end - _REACH)
    if b"val" not in data[start:key_end].lower():
        return []
    for found in _EARLIER.compiled.finditer(data, start, key_end - len(key)):
        first = _FIRST_FIELD.match(data, found.start())
        if first and (_holds_value(first) or _key(first) == key):
            same = (each for each in _fields_after(data, first.end(), b"") if _key(each) == key)
            if (own := next(same, None)) and max(own.end("tag"), own.end("key")) == key_end:
                return [first] if _holds_value(first) else []
    return []


def _key(field: Field) -> bytes:
    return field["tag"] or field["key"]


def _holds_value(field: Field) -> bool:
    return bool(_VALUE_KEY.fullmatch(key := _key(field)) or _LIKELY_VALUE_KEY.fullmatch(key))


def _cut(data: bytes, field: Field, name: Name, *, sure: bool) -> Iterator[Cut]:
    at = wrapper.end() if (wrapper := _WRAPPER.match(data, field.end())) else field.end()
    text = _ELEMENT_TEXT.match(data, at) if field["tag"] else None
    value = Value(at, text.end(), True, text.end()) if text else value_at(data, at)
    if value and not value.quoted and (stop := _END_OF_BARE.search(data, at, value.end)):
        value = Value(at, stop.start(), False, stop.start())
    if not value or not sure or not _VALUE_KEY.fullmatch(_key(field)):
        syntax = Syntax.APART
    elif value.quoted:
        syntax = Syntax.QUOTED
    else:
        syntax = Syntax.CONFIG if ends_line(data, value.end) else Syntax.CODE
    yield from cut_if_secret(data, value, name, syntax)
    yield from changes.both_values(data, at, name)


def _read_named(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `name: DB_PASSWORD` with `value: X`."""
    if (found := _TELLING.search(data, at, at + 200)) and (named := name_at(data, found.start())):
        yield from values(data, named.start, named.end, named.name)


def _read_nested(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `"password": {"type": "string", "value": "X"}` and `<Password value="X">`."""
    named = name_at(data, at)
    opening = _OPENING.match(data, named.end) if named else None
    if named and opening and (first := _FIRST_FIELD.match(data, opening.end())):
        fields = [first, *islice(_fields_after(data, first.end(), b""), 5)]
        for field in filter(_holds_value, fields):
            yield from _cut(data, field, named.name, sure=True)


def _read_marked(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `{"sensitive": true, "value": "X"}`, whatever its name."""
    marks = _MARK.compiled.finditer(data, max(0, at - 90), at + 120)
    mark = next((each for each in marks if each.end() > at), None)
    for field in _value_fields(data, mark[1], mark.end(1), mark.end()) if mark else ():
        yield from _cut(data, field, Name(Strength.PASSWORD, "secret"), sure=False)


_TELLING = Pattern(rb"""%s(?=[\\"'<,;\s]|\Z)""" % names.TRIGGER)
_BEFORE_NAME = rb"""[:=|>\x82] {0,12}[\\"']{0,16}[\w./:-]{0,48}(?:[A-Za-z] [A-Za-z]{0,12})?"""
RULES = [
    Rule(
        rb"""%s%s(?:[\\"'<,;\r\n]| \w+[:=]|$)""" % (_BEFORE_NAME, names.STRONG),
        _read_named,
        only_value=_ENDS_RECORD,
    ),
    Rule(
        rb"""%s(?:[\\"']*(?: ?(?:=>|[:=]))? ?\{|:%s)%s[A-Za-z_]+[\\"']* *[:=]"""
        % (names.STRONG, ANY_BREAK, ANY_MARGIN),
        _read_nested,
    ),
    Rule(
        rb"""(?i:password|secret|token|key)(?::? \(?(?i:value|old|new)[:=]| [a-z]+=\\*")""",
        _read_nested,
    ),
    Rule(_MARKED, _read_marked),
]
