"""Reads a name, and the quoted or bare value that follows it."""

from collections.abc import Iterator
from typing import NamedTuple

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import MARKER_START, Cut
from wind.scrub.syntax import (
    ALNUM,
    BREAK,
    LINE_END,
    MARGIN,
    SPACES,
    Pattern,
    possessive,
    quote_depth,
    run_start,
    unescaped,
)
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.verdict.secret import is_doubtful, is_secret

MOST_JUDGED = 256  # A longer value is judged by this much of it, and then goes whole.

NEXT_LINE = Pattern(
    rb"\\{0,16}?(?:%s%s(?:```\w{0,12})?(?=%s)){0,2}%s(?P<margin>%s)(?P<item>- )?"
    % (BREAK, MARGIN, BREAK, BREAK, MARGIN)
)

_NEXT_KEY = Pattern(rb'\w{1,40}+\\*+":')

# A value that ends its JSON field or its line, or that the next setting follows.
ENDS_FIELD = Pattern(
    rb"""(?:[^\s"'`\\]++\\*+["'](?:[}\]]|, ?\\*+["'][\w.@-]{1,80}+\\*+["']:| \w{1,80}+=)"""
    rb"""|[^\s"'`\\&;]++(?:&[a-z_]{3,80}+=|;? \w|;[A-Za-z][a-z]{2})"""
    rb"""|(?<=[\w"]=)[^\s"'`\\]++(?:\n|\\++n))"""
)

_NAME_CHARACTERS = ALNUM + b"_.-"
# Some triggers begin a little before the name.
_LEAD = Pattern(
    rb"""["' .]|(?i:(?:api|access|secret|private|licen[cs]e|unseal) (?=key|code))|auth (?=token)"""
)
_NAME_REST = Pattern(rb"[\w-]{0,200}+(?:\.[\w-]{1,60}+){0,8}")
_OPENING = Pattern(rb"""(?:[bruf@LN$]|rb|br|u8)?((\\*+)(["'`]))(?:\1\1)?""")
_QUOTE_OR_BREAK = Pattern(rb"""(?<!\\)(\\*+)(?:(["'`])|[\r\n]|(?<=\\)[nr])""")
# An apostrophe, or the doubled quote of SQL and YAML.
_QUOTED_GOES_ON = Pattern(rb"'?[A-Za-z0-9]")
_ENDS_STRING = Pattern(rb'[,}\]]+(?: ?["{\[]|\r?\n|\Z)')
# What follows a quote that closes a string rather than opening one: "token=" + token.
_BETWEEN_STRINGS = Pattern(
    rb"""[ \t]|[,;:)\]}]+(?:[ \t"'{\[]|\\+["nr]|\Z)|[+.,&%]\$?[A-Za-z_][\w.()\[\]]*[+.,&]\Z"""
    rb"|\)?\.[a-z]+\("
)
# Typographic punctuation and box drawing end a value, in UTF-8 or escaped.
_BARE_CHARACTER = (
    rb"""(?:[^\s"'`\\\x00-\x1f\xc2\xe2\xe3\xef]|\xe2[^\x80-\x97]|\xe3[^\x80]|\xef[^\xbc]"""
    rb"""|\xc2[^\xa0]|\\*+["'`](?=[A-Za-z0-9])|(?<=\w)\\++ (?=\w)"""
    rb"""|\\++(?![nrt"'`\s]|\Z|u(?:00[01]|2[0-5]|30[0-3]|(?i:ff|00a0))))"""
)
_BARE = Pattern(possessive(_BARE_CHARACTER, b"{1,%d}" % MOST_JUDGED))
_REST = Pattern(rb"[\w+/=.~%|:!#$*@^-]*+")
_NEXT_SETTING = Pattern(
    rb"[&;,|](?:[A-Za-z_][a-z_.-]{2,}[A-Za-z_]*|[A-Z_]{3,})(?: [A-Za-z]+){0,2}="
    rb"|%26\w+=|&&|</\w+[>:]|<br|/>|\]\]>"
)
QUERY_END = Pattern(rb"[&<>]|%26|#(?=/|\w+=)")
_DECORATION = Pattern(rb"\*\*|\xe2\x80[\x9c\x98]|\\+u201[8cC]|\xc2\xab|\xe3\x80\x8c")
_AT_LINE_END = Pattern(rb"%s(?:%s|(?<=[ \t])#)" % (SPACES, LINE_END))
_BRACKETS = {ord(")"): b"(", ord("]"): b"[", ord("}"): b"{", ord(">"): b"<"}
_SCHEME = Pattern(rb"(?i:bearer|basic|token|bot|key|apikey|api-key|oauth|ssws|splunk) +(?=\S{8})")
_KEY_ID = Pattern(rb"(?:0x)?(?i:[0-9a-f]{8}|[0-9a-f]{16}|[0-9a-f]{40})!?")
_PRINTED_ID = Pattern(rb"[0-9a-f-]{32,}")
_AFTER_A_PROMPT = Pattern(
    rb"(?:Enter password|\] password for \S+|\w's password): ?%s%s\Z" % (BREAK, MARGIN)
)
_ABOUT_PGP = Pattern(rb"(?:signingkey|user\.signingKey|gpg2?[ :][\w -]*)\W*\Z")
_ABOUT_SIGNING = Pattern(rb"(?i:signingkey|signing key|default-key|gpg|pgp)[\w -]*\W*\Z")
_LOGIN_FIELD = Pattern(rb"""(?i)(?:user(?:name)?|login|host|email|account)[\\"']* ?[:=]""")
_VERDICT = Pattern(rb"""(?i)(?:fail|skip)(?:[\\"']* ?[:=]|(?:p?ed|ures?)[\\"']* ?[:=] ?\d)""")
_WHICH_PASS = Pattern(
    rb"(?i)(?:first|second|third|last|next|final|\d(?:st|nd|rd|th)|running|compiler|render"
    rb"|optimi[sz]ation|forward|backward) \Z"
)


class Named(NamedTuple):
    start: int
    end: int
    text: bytes
    name: Name


class Value(NamedTuple):
    start: int
    end: int
    quoted: bool
    after: int  # Past its closing quote.


def name_at(data: bytes, at: int) -> Named | None:
    """Find the sensitive name that holds offset `at`."""
    if lead := _LEAD.match(data, at):
        at = lead.end()
    end = rest.end() if (rest := _NAME_REST.match(data, at)) else at
    start = run_start(data, end, _NAME_CHARACTERS, end - at + 80)
    if data.endswith((MARKER_START, b"checksum/"), 0, start) or names.follows_fact(data, start):
        return None
    name = names.classify(text := data[start:end])
    if data[start - 1 : start] == b" " and text.lower() in (b"key", b"phrase", b"code"):
        first = run_start(data, start - 1, ALNUM, 20)  # "API key", "seed phrase", "public key"
        both = names.classify(data[first:end])
        if both.strength >= Strength.TOKEN or not both.strength or not name.strength:
            name = both
    if text.lower() == b"pass":
        name = _in_context(data, start, end, name)
    return Named(start, end, text, name) if name.strength else None


def value_at(data: bytes, at: int) -> Value | None:
    if opening := _OPENING.match(data, at):
        return _quoted(data, opening.end(), opening[3], len(opening[2]))
    decoration = _DECORATION.match(data, at)
    return bare_at(data, decoration.end() if decoration else at)


def bare_at(data: bytes, at: int, ending: Pattern = _NEXT_SETTING) -> Value | None:
    if not (bare := _BARE.match(data, at)):
        return None
    end = bare.end()
    stop = ending.search(data, at, end + 24)
    if stop and stop.start() < end:
        end = stop.start()
    while end > at:
        last = data[end - 1]
        if data.endswith(b"**", at, end) and data.rfind(b"**", max(0, at - 60), at) >= 0:
            end -= 2
        elif (last in b",;:." and not data.endswith(b"...", at, end)) or (
            last in _BRACKETS and data.find(_BRACKETS[last], at, end) < 0
        ):
            end -= 1
        else:
            return Value(at, end, False, end)
    return None


def is_next_key(data: bytes, at: int) -> bool:
    """Tell whether the string that opens before `at` is the key of the next field."""
    return bool(_NEXT_KEY.match(data, at))


def ends_line(data: bytes, at: int) -> bool:
    return bool(_AT_LINE_END.match(data, at))


def cut_if_secret(data: bytes, value: Value | None, name: Name, syntax: Syntax) -> Iterator[Cut]:
    """Yield a cut of `value`, if it is a secret."""
    if value is None:
        return
    start, end = value.start, value.end
    if value.quoted and (scheme := _SCHEME.match(data, start, end)):
        start = scheme.end()
    text = unescaped(data[start : min(end, start + MOST_JUDGED)])
    if is_secret(text, name, syntax) and not _is_id(data, start, text, name):
        if not value.quoted and end - start >= MOST_JUDGED - 8 and (rest := _REST.match(data, end)):
            end = rest.end()
        yield Cut(start, end, name.kind, doubtful=is_doubtful(text, name, syntax))


def secret_at(
    data: bytes, at: int, name: Name, bare: Syntax, quoted: Syntax = Syntax.QUOTED
) -> Iterator[Cut]:
    if value := value_at(data, at):
        yield from cut_if_secret(data, value, name, max(bare, quoted) if value.quoted else bare)


def _is_id(data: bytes, start: int, text: bytes, name: Name) -> bool:
    """Tell whether `text` is a PGP key's id, or an id that a command printed after its prompt."""
    if name.kind == "password" and _PRINTED_ID.fullmatch(text):
        return bool(_AFTER_A_PROMPT.search(data, max(0, start - 160), start))
    if name.kind not in ("key", "secret") or not _KEY_ID.fullmatch(text):
        return False
    about = _ABOUT_PGP if text.islower() else _ABOUT_SIGNING
    return bool(about.search(data, max(0, start - 80), start))


def _in_context(data: bytes, start: int, end: int, name: Name) -> Name:
    """Tell a login's `pass` from a test's or a compiler's, by the words around it."""
    around = max(0, start - 120), end + 120
    if _LOGIN_FIELD.search(data, *around):
        return name._replace(ambiguous=False)
    other = _VERDICT.search(data, *around) or _WHICH_PASS.search(data, max(0, start - 20), start)
    return name._replace(strength=Strength.FAINT) if other else name


def _quoted(data: bytes, start: int, quote: bytes, backslashes: int) -> Value | None:
    depth = quote_depth(backslashes)
    for mark in _QUOTE_OR_BREAK.compiled.finditer(data, start, start + 2 * MOST_JUDGED):
        at = mark.end() - 1
        if mark[2] is None:
            break
        if quote == b'"':
            if mark[2] != quote or (own := quote_depth(len(mark[1]))) > depth:
                continue
            if own < depth or data[at + 1 : at + 2].isalnum():
                break
            end = at - (2**depth - 1)
        elif mark[2] == quote and not _QUOTED_GOES_ON.match(data, at + 1):
            end = mark.start()
        elif mark[2] == b'"' and _ENDS_STRING.match(data, at + 1):
            break
        else:
            continue
        if start == end or _BETWEEN_STRINGS.match(data, start, end):
            return None
        return Value(start, end, True, at + 1)
    # It was cut short, is very long, or that quote closed a string.
    value = None if data[start : start + 1] in b",:}]);." else bare_at(data, start)
    return value if value and value.end - start >= 12 else None
