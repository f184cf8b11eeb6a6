"""Secrets as the arguments of calls."""

from collections.abc import Iterator

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules.parsing import cut_if_secret, is_next_key, name_at, value_at
from wind.scrub.syntax import QUOTE, Pattern, run_start
from wind.scrub.verdict.candidate import Syntax

_THEN = (
    rb"""(?:(?:\\*["'])?\])?\\*["'](?:, {0,24}(?:default=)?|\)\)?\.(?:fill|type|send_?[kK]eys)\("""
    rb"|;s:\d{1,4}:|>>, ?<<)"  # As PHP and Erlang write a pair.
)
_SECOND = Pattern(rb"%s(?=b?%s)" % (_THEN, QUOTE))
_IN_TUPLE = Pattern(rb", ?(?:<<)?")
_ONLY = Pattern(rb"(?:\(|\.equals\()(?=b?%s)" % QUOTE)
_AFTER_A_STRING = Pattern(rb"""[\[(]\\*["']\w+\\*["'], ?\\*\Z""")
_GETTER = Pattern(rb"(?i)(?:.*\.)?(?:get|read|load|fetch|delete|describe)")
_SETTER = Pattern(rb"(?i)(?:.*\.)?(?:set|with)|.*\.(?:password|api_?key|token|secret)\Z")
_DEFINER = Pattern(
    rb"(?i)(?:define|env|environ\.get|fetch|setdefault|set\w{0,20}|put|add\w{0,12}|config)\( ?\\*\Z"
)

_LOGINS = (
    rb"(?:[aA]uth ?[=:] ?[(\[]|Basic(?:Auth(?:entication)?|AWSCredentials|Credentials)\("
    rb"|basic_?[aA]uth\(|DigestAuth\(|Credentials?\(|[lL]ogin\(|\.auth\(|[aA]uthenticate\("
    rb"|PasswordAuthentication\(|getConnection\(|mysqli(?:_connect)?\(|new PDO\(|simple_bind_s\("
    rb"|WiFi\.begin\(|[a-z_][pP]assword\()"
)
_ARGUMENT = rb"""(?:\\*+["'][^"'\n\\]{0,160}+\\*+["']|[\w.$]{1,40}+), ?"""
_LOGIN = Pattern(
    rb"(?:(?:getConnection|mysqli|mysqli_connect|new PDO)\(%s|%s)%s(?=%s)"
    % (_ARGUMENT, _LOGINS, _ARGUMENT, QUOTE)
)

# Calls that take a key first, and calls that take one second.
_KEY_FIRST = (
    rb"(?:Fernet|hmac\.new|SecretKeySpec|hmacShaKeyFor|HMAC(?:256|512)|cookieParser|AES\.new"
    rb"|bcrypt\.(?:hash|hashSync|hashpw|compare))\("
)
_KEY_SECOND = rb"(?:(?i:jwt)\.(?:sign|verify|encode|decode)|createHmac|createCipheriv)\("
_KEY = Pattern(
    rb"(?:%s|%s(?:\{[^{}\n]{0,200}+\}, ?|%s))(?=b?%s)" % (_KEY_FIRST, _KEY_SECOND, _ARGUMENT, QUOTE)
)


def _read_named(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `define("DB_PASSWORD", "X")` and `setPassword("X")`."""
    if not (named := name_at(data, at)):
        return
    name = named.name
    if link := _SECOND.match(data, named.end):
        quote = run_start(data, named.start, b"\"'", 1)
        sure = named.text.startswith(b"--") or _DEFINER.search(data, max(0, quote - 40), quote)
        if quote == named.start and data[quote - 1 : quote] not in b"#=":  # Or a selector.
            return
        if not sure and _AFTER_A_STRING.search(data, max(0, quote - 80), quote):
            name = Name(Strength.MAYBE, name.kind)  # It may be a list of names.
        syntax = Syntax.QUOTED if sure else Syntax.NEAR
    elif link := _ONLY.match(data, named.end):
        syntax = Syntax.QUOTED if _SETTER.match(named.text) else Syntax.NEAR
        if _GETTER.match(named.text):
            name = Name(Strength.FAINT, name.kind)  # It is given the secret's name.
    else:
        return
    value = value_at(data, link.end())
    # Not the next key of an object, nor the next flag.
    if value and not data.startswith(b":", value.after) and data[value.start] != ord("-"):
        yield from cut_if_secret(data, value, name, syntax)


def _read_tuple(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `{default_pass, <<"X">>}`."""
    if (named := name_at(data, at)) and (link := _IN_TUPLE.match(data, named.end)):
        yield from cut_if_secret(data, value_at(data, link.end()), named.name, Syntax.APART)


def _read_login(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `auth=("user", "X")`."""
    if login := _LOGIN.match(data, at):
        yield from cut_if_secret(data, value_at(data, login.end()), names.PASSWORD, Syntax.CONFIG)


def _read_key(data: bytes, at: int) -> Iterator[Cut]:
    if call := _KEY.match(data, at):
        yield from cut_if_secret(
            data, value_at(data, call.end()), names.classify(b"secret"), Syntax.QUOTED
        )


RULES = [
    Rule(_KEY_FIRST + b"|" + _KEY_SECOND, _read_key),
    Rule(rb"%s(?:%s|\()b?%s" % (names.TRIGGER, _THEN, QUOTE), _read_named, is_next_key),
    Rule(rb"""%s, ?(?:<<)?%s[^\s"']+["'](?:>>)?\}""" % (names.STRONG, QUOTE), _read_tuple),
    Rule(_LOGINS, _read_login),
]
