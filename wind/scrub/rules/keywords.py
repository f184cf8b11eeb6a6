"""Values that follow a fixed keyword: a name too weak for the other rules, or a product's own."""

from collections.abc import Iterator
from functools import partial

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules.parsing import bare_at, cut_if_secret, value_at
from wind.scrub.syntax import BLANK, LINE_END, QUOTE, Pattern
from wind.scrub.values import DIGIT, is_random, is_structural
from wind.scrub.verdict.candidate import Syntax

_IS = rb"""[\\"']* ?[=:] ?"""
_SECRET = Name(Strength.MAYBE, "secret")
_TOKEN = Name(Strength.MAYBE, "token")
_KEY = Name(Strength.MAYBE, "api-key")

# What a trigger sees of the keyword, the rest of it, and what follows it.
_KEYWORDS = (
    (rb"(?:_HMAC|_hmac|salt|Salt)%s" % _IS, b"", _SECRET),
    (rb"(?:_SESSION|OP_SESSION_\w+)%s" % _IS, b"", _TOKEN),
    (rb"(?i:x-session(?:-id)?)%s" % _IS, b"", _TOKEN),
    (rb"(?i:x-honeycomb-team)%s" % _IS, b"", _KEY),
    (rb"(?:SECRET|TOKEN)_UR[LI]=", b"", _SECRET),
    (rb"BUNDLE_[A-Z0-9_]+__[A-Z]+%s" % _IS, rb"%s?[\w.-]{1,80}+:" % QUOTE, names.PASSWORD),
    (rb"auth\.user\.info%s" % _IS, rb"%s?[\w.-]{1,80}+:" % QUOTE, names.PASSWORD),
    (rb"\]:(?:25|465|587|2525)[ \t]", rb"[ \t]{0,40}+[\w.@+-]{1,80}+:", names.PASSWORD),
    (
        rb"""assword:? ?[\\"']""",
        rb"%s?\)?%s(?:send(?: --)? |\w{1,20}\.sendline\()%s" % (QUOTE, BLANK, QUOTE),
        names.PASSWORD,
    ),
    (rb"[a-z] auth [\w.-]+:", rb"(?!/)", names.PASSWORD),
    (rb"(?:PRAGMA|pragma) (?:re)?key ?= ?", b"", names.PASSWORD),
    (rb"::add-mask::", b"", names.PASSWORD),
    (rb"(?i:key (?:content|material)) +: ", b"", names.PASSWORD),
    (rb"snmp-server community ", b"", names.PASSWORD),
    (  # A router's. Its 0 means plain text.
        rb"(?:enable|shared|username \S+(?: privilege \d\d?)?) secret ",
        rb"(?:0 )?(?=[^\s\\]{1,200}? *+%s)" % LINE_END,
        Name(Strength.PASSWORD, "secret"),
    ),
    (rb"(?:ACL SETUSER|acl setuser) ", rb"(?:[\w~*+@&:-]{1,60}+ ){1,8}>", names.PASSWORD),
    (rb"""(?:Client|[tT]wilio|init)\([\\"']+AC""", rb"[0-9a-f]{32}%s, ?" % QUOTE, _TOKEN),
    (rb"""encrypt[\\"']* ?[=:] ?\\*\"""", rb"(?=[\w+/]{22,43}+=)", _SECRET),
)

_LINK = (
    rb"/(?:reset[-_]password|password[-_/]reset|magic[-_]?link|verify[-_]email|accept[-_]invite)/"
)
_IN_LINK = Pattern(rb"%s(?:confirm/)?(?:\w{1,8}/)?(?=[\w.~-]{20})" % _LINK)
_STREAM = Pattern(rb"rtmps?://[\w.:-]{1,200}+/(?:[\w-]{1,20}+/){1,2}(?=[\w-]{16})")
_END_OF_SEGMENT = Pattern(rb"[/?#&<>]")
_STREAM_KEY = Pattern(rb"(?:[a-z\d]{4}-){3,4}[a-z\d]{4}")
_USER_SECRET = Pattern(rb"user-secrets set %s?([\w:.-]{1,120}+)%s? " % (QUOTE, QUOTE))
_OLD_VAULT = Pattern(rb"s\.([A-Za-z0-9]{24})(?:\.[A-Za-z0-9]{5})?(?![\w(])")


def _read_keyword(keyword: Pattern, name: Name, data: bytes, at: int) -> Iterator[Cut]:
    if not (found := keyword.match(data, at)) or not (value := value_at(data, found.end())):
        return
    if not is_structural(data[value.start : value.end]):  # An agent's own session has a UUID.
        yield from cut_if_secret(data, value, name, Syntax.SAID)


def _read_path(keyword: Pattern, data: bytes, at: int) -> Iterator[Cut]:
    """Cut the token in a link that signs its holder in, or lets them broadcast."""
    if (found := keyword.match(data, at)) and (
        value := bare_at(data, found.end(), _END_OF_SEGMENT)
    ):
        text = data[value.start : value.end]
        if _STREAM_KEY.fullmatch(text) and DIGIT.search(text):
            yield Cut(value.start, value.end, "token")
        else:
            yield from cut_if_secret(data, value, _TOKEN, Syntax.QUOTED)


def _read_user_secret(data: bytes, at: int) -> Iterator[Cut]:
    if command := _USER_SECRET.match(data, at):
        name = max(names.classify(command[1]), _SECRET)
        if not names.is_fact(command[1]):
            yield from cut_if_secret(data, value_at(data, command.end()), name, Syntax.QUOTED)


def _read_old_vault(data: bytes, at: int) -> Iterator[Cut]:
    """Cut an old Vault token, `s.X`, if it is random: code also reaches into an `s` that way."""
    token = _OLD_VAULT.search(data, at, at + 36)
    if token and is_random(token[1]):
        yield Cut(*token.span(), "vault-token")


def _keyword(seen: bytes, rest: bytes, name: Name) -> Rule:
    return Rule(seen, partial(_read_keyword, Pattern(seen + rest), name))


RULES = [
    *(_keyword(*row) for row in _KEYWORDS),
    Rule(_LINK, partial(_read_path, _IN_LINK)),
    Rule(rb"rtmps?://", partial(_read_path, _STREAM)),
    Rule(rb"user-secrets set ", _read_user_secret),
    Rule(rb"""(?:[ "'=:`\n]|\\n)s\.[A-Za-z0-9]{24}""", _read_old_vault),
]
