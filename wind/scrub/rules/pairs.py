"""A name and its value in separate fields: XML, name/value records and Kubernetes Secrets."""

from collections.abc import Iterator

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import ALWAYS, Cut, Rule
from wind.scrub.rules.parsing import Value, cut_if_secret, name_at, secret_at, value_at
from wind.scrub.syntax import BLANK, QUOTE, Pattern, possessive
from wind.scrub.values import is_placeholder, is_public, is_random
from wind.scrub.verdict.candidate import Syntax

_CHARACTERS = possessive(rb"[^<\\\r\n\]]|\](?!\]>)|\\++(?![nr])", b"{1,4096}")
_TEXT = rb"%s(?:<!\[CDATA\[)?(?P<text>%s)(?:\]\]>)?%s</" % (BLANK, _CHARACTERS, BLANK)
_ELEMENT = Pattern(
    rb"(?:%s?(?: [\w:-]{1,30}=%s[^<>\"']{0,160}%s){0,4}>|</\w{1,20}>(?=%s<))"
    % (QUOTE, QUOTE, QUOTE, BLANK)
    + rb"(?P<inner>%s<(?i:value|string)>)?%s" % (BLANK, _TEXT)
)
_STORAGE_KEY = Pattern(rb"""keyName[\\"']*: ?[\\"']*\w{1,20}+[^{}]{0,200}?value%s?: ?""" % QUOTE)

_SECRET_REACH = 8192
_DATA = Pattern(
    rb"(?:(?<![A-Za-z_-])|(?<=\\[nt])|(?<=\W-)|(?<=\\n-))(?:data|stringData)%s?: ?\{?" % QUOTE
)
_NEW_OBJECT = Pattern(rb"kind%s?:|(?:\n|\\n|\d\t|\x92)---" % QUOTE)
_ENTRY = Pattern(
    rb",?%s%s?(?P<name>[\w.-]{1,120}+)%s?: ?(?:[|>]-?%s)?" % (BLANK, QUOTE, QUOTE, BLANK)
)
_MOST_FACTS = 50  # In a row, such as ids, among the entries of a group.
_GROUP = Pattern(rb"%s?: ?\{?| = \{" % QUOTE)
_NOT_ENTRIES = (b"kind", b"metadata", b"type", b"apiVersion", b"immutable", b"stringData", b"data")
_BASE64 = Pattern(rb"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_BASE64_REST = Pattern(rb"[A-Za-z0-9+/=]*+")


def _read_element(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `<password>X</password>` and `<key>Password</key><string>X</string>`."""
    named = name_at(data, at)
    if not named or data.endswith(b"/", 0, named.start):
        return
    if element := _ELEMENT.match(data, named.end):
        start = element.start("text")
        end = start + len(element["text"].rstrip())
        # Markup also labels things: <label for="password">Password</label>.
        sure = element["inner"] or data.endswith((b"<", b":"), 0, named.start)
        syntax = Syntax.QUOTED if sure else Syntax.SAID
        yield from cut_if_secret(data, Value(start, end, True, end), named.name, syntax)


def _read_storage_key(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the keys that Azure's `keys list` prints."""
    if field := _STORAGE_KEY.match(data, at):
        yield from secret_at(data, field.end(), Name(Strength.MAYBE, "azure-key"), Syntax.CODE)


def _read_kubernetes(data: bytes, at: int) -> Iterator[Cut]:
    """Cut every entry of a Secret. kubectl sorts fields, so `data` may come before `kind`."""
    after = _NEW_OBJECT.search(data, at + 6, at + _SECRET_REACH)
    end = after.start() if after else at + _SECRET_REACH
    start = max(0, at - _SECRET_REACH)
    start = max(start, data.rfind(b"kind", start, at), data.rfind(b"apiVersion", start, at))
    for section in _DATA.compiled.finditer(data, start, end):
        yield from _entries(data, section.end(), encoded=b"string" not in section[0])


def _entries(data: bytes, at: int, *, encoded: bool) -> Iterator[Cut]:
    while (entry := _ENTRY.match(data, at)) and entry["name"] not in _NOT_ENTRIES:
        if not (value := value_at(data, entry.end())):
            return
        text, at = data[value.start : value.end], value.after
        if not value.quoted and (rest := _BASE64_REST.match(data, at)):
            value, at = value._replace(end=rest.end()), rest.end()
        if is_placeholder(text) or is_public(text):
            continue
        if encoded and len(text) >= 8 and (_BASE64.fullmatch(text) or is_random(text)):
            yield Cut(value.start, value.end, "kubernetes-secret")
        elif not encoded:
            yield from cut_if_secret(
                data, value, Name(Strength.MAYBE, "kubernetes-secret"), Syntax.ENV
            )


def _read_group(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the entries under `secrets:` or `api_keys:`, whose own names say only whose they are."""
    named = name_at(data, at)
    if not named or not (opening := _GROUP.match(data, named.end)):
        return
    at, name = opening.end(), Name(Strength.MAYBE, named.name.kind)
    syntax, facts = Syntax.SAID, 0
    if name.kind == "password":
        name, syntax = named.name, Syntax.APART
    while (entry := _ENTRY.match(data, at)) and (value := value_at(data, entry.end())):
        facts = facts + 1 if names.is_fact(entry["name"]) else 0
        if facts > _MOST_FACTS:
            return
        if not facts:
            if not (cuts := list(cut_if_secret(data, value, name, syntax))):
                return
            yield from cuts
        at = value.after


RULES = [
    Rule(rb"keyName%s?:" % QUOTE, _read_storage_key),
    Rule(
        rb"""(?i:secrets|passwords|tokens|api_?keys|-oauth)"""
        rb"""(?:[\\"']*:(?: ?\{|\r?\n|\\+[rn]|\\*",)| = \{)""",
        _read_group,
    ),
    Rule(
        rb"%s(?:%s?>|</\w+>|\\*\"? [\w:-]+=\\*\"[^<>\n]*>)" % (names.TRIGGER, QUOTE),
        _read_element,
        only_value=ALWAYS,
    ),
    Rule(rb"kind%s?: ?%s?Secret[^A-Za-z]" % (QUOTE, QUOTE), _read_kubernetes),
]
