"""NAME = VALUE, in the spellings of env files, shells, YAML, JSON, TOML, INI and code."""

import json
import re
from collections.abc import Iterator

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules.reading import (
    ENDS_FIELD,
    NEXT_LINE,
    QUERY_END,
    Named,
    Value,
    bare_at,
    ends_line,
    judged,
    name_at,
    secret_at,
    value_at,
)
from wind.scrub.syntax import (
    ALNUM,
    BLANK,
    LINE_END,
    NEWLINE,
    QUOTE,
    SPACE,
    SPACES,
    Pattern,
    run_start,
)
from wind.scrub.values import is_random
from wind.scrub.verdict import Setting, is_chosen_words

_TYPE = rb"(?:&(?:'static )?)?[A-Za-z][\w.]{0,30}(?:[\[<][\w., |]{0,40}[\]>])?[?!]?(?: ?\| ?\w+)?"
_WIDE_COLON = rb"\xef\xbc\x9a|\\+uff1[aA]"
_LINK = Pattern(
    rb"(?P<quote>%s)?(?: \d(?=:)|\]|\[\d{0,4}\]|\*\*)?(?P<before>%s)" % (QUOTE, SPACES)
    + rb"(?P<sign>(?:\??: ?%s|(?<= )(?:string|String|As String|\[\]byte)) = " % _TYPE
    + rb"|[=!]==?(?= )|=>|:=|[?+|]{1,2}=|<-|:-(?=\w)|=|:(?!:)|%s)" % _WIDE_COLON
    + rb"(?:\*\*(?= ))?(?P<after>%s)" % SPACES
)
_WRAPPER = Pattern(
    rb"(?:new )?(?:Secret(?:Str|String|Bytes)?(?:::new|::from)?|String(?:::from)?|Some|str|bytes"
    rb"|\[\]byte|Buffer\.from|aws\.String|sensitive|ConvertTo-SecureString(?: -String)?"
    rb"|(?:base64\.)?b64decode|bytes\.fromhex|Field|TEXT|_T)[( ](?:default=)?"
    rb"|string\(\d+\) |&\w+ +|!!\w+ +|\(|\{(?=\\*\")"
)
_LIST = Pattern(rb"\[ ?(?=%s)" % QUOTE)
_NEXT_ITEM = Pattern(rb", ?(?=%s)" % QUOTE)
_BLOCK = Pattern(
    rb"""(?:(?P<block>[|>][+-]?|<<[-~]?[A-Z]{2,12}|(?:\\*+["']){3})|[(\[]|\\+(?=[\r\n]))?[ \t]*+"""
)
_WORDS = Pattern(rb"[a-z]{2,12}(?: [a-z\d]{2,12}){2,23}(?=[ \t]*+%s)" % LINE_END)
_NUMBER_END = Pattern(rb" ?[,}\]]|[\r\n]|\\+[rn]")
_SCHEME = Pattern(rb"(?i:bearer|basic|token) +")
_FLAG_OR_GREP = Pattern(rb"(?: /|[a-z]:\d+:)\Z")
_KEY_END = Pattern(rb"[ \t]*:")
_GPG_ID = Pattern(rb"[0-9A-F]{8,40}")
_OR = rb"(?: *(?:\|\||\?\?|\?:| or ) *|\.unwrap_or\()"
_FALLBACK = Pattern(rb"%s?[\])]?%s(?=%s)" % (QUOTE, _OR, QUOTE))
_LOOKUP = Pattern(
    rb"[\w.$:]{1,60}+(?:(?:[(\[]%s[\w.-]{1,60}+%s[)\]])?%s"
    rb"|(?:(?<=env)|(?<=environ\.get))\(%s\w{1,60}+%s, ?)"
    rb"(?=%s)" % (QUOTE, QUOTE, _OR, QUOTE, QUOTE, QUOTE)
)
_TRANSLATIONS = b"|".join(
    b"(?i:%s)" % spelling.replace(b"\\", rb"\\+")
    for word in names.PASSWORD_TRANSLATIONS
    for spelling in dict.fromkeys([word.encode(), json.dumps(word)[1:-1].encode()])
)
_TRANSLATED = Pattern(_TRANSLATIONS)
_JOINT = Pattern(rb" ?(?:[+.]|->|\\{1,16}?(?=%s))%s(?:\+ )?(?=%s)" % (NEWLINE, BLANK, QUOTE))
_NEXT_VARIABLE = Pattern(rb"[&;][A-Z_]{3,}=")
_TARGETS = Pattern(rb"[\w$. ]{1,80}+,[\w$., ]{1,160}+")
_COMMA = Pattern(rb", ?")
# Most of what is assigned to a telling name is code, and this much of it is known at a glance.
_PLAIN_CODE = Pattern(
    rb"(?<=[=:]) ?(?:None|True|False|null|true|false|str|\{\}|\[\]|\d{1,3}|self\.[a-z_.]{1,40}+)"
    rb"(?:[,)](?=[ :]|\\+n|\n)|\\+n|\n)"
    rb"|(?<= =) [a-z_][a-z_.]{0,40}+[(\[][a-z_.]{0,40}+(?:, |[)\]](?:\\+n|\n))"
    rb"|(?:(?<= =)=|(?<= !=)) [A-Za-z_]{3}"
    rb"|(?<=:)(?:\\+n|\n)(?: {0,8}\d{1,7}\xe2\x86\x92)? {4,40}+"
    rb"(?:(?:return|raise|if|for) |try:|self\.|[a-z_.]{1,40}+(?: = |\([a-z_.]{0,40}+[,)]))"
)
# Too short for a key, and the line ends there.
_SHORT = Pattern(rb"(?:'[\w-]{0,7}+'|[a-z_]{1,7}+),?(?:\\+n|\n)")
_MOST_LINES = 200


def _read(data: bytes, at: int) -> Iterator[Cut]:
    named = name_at(data, at)
    if not named or not (link := _LINK.match(data, named.end)):
        return
    name, at, sign = named.name, link.end(), link["sign"]
    if name.strength < Strength.TOKEN and _SHORT.match(data, at):
        return
    before = data[named.start - 1 : named.start]
    if sign == b":" and not link["quote"] and not _colon_assigns(data, named, link):
        return
    if sign == b":" and named.text == b"PASS":  # A line of a test report.
        name = Name(Strength.FAINT, name.kind)
    if sign == b":-" and not data.endswith(b"${", 0, named.start):
        at -= 1
    if sign in (b"=", b":=") and link["after"] and (cuts := _unpacked(data, at, named)):
        yield from cuts
    elif sign[:2] in (b"==", b"!="):
        if (value := value_at(data, at)) and value.quoted:
            yield from judged(data, value, name, Setting.SAID)
    elif (block := _BLOCK.match(data, at)) and NEXT_LINE.match(data, block.end()):
        yield from _below(data, block.end(), name, bool(block["block"]))
    elif items := _LIST.match(data, at):
        yield from _items(data, items.end(), name)
    elif (wrapper := _WRAPPER.match(data, at)) and (
        (value := value_at(data, wrapper.end())) and (value.quoted or wrapper[0][0] in b"&!")
    ):
        if not _KEY_END.match(data, value.after):
            yield from judged(data, value, name, Setting.QUOTED)
    elif lookup := _LOOKUP.match(data, at):
        yield from secret_at(data, lookup.end(), name, Setting.SAID, Setting.SAID)
    elif before in (b"?", b"&") and link[0] == b"=":
        name = name if name.strength > Strength.FAINT else Name(Strength.MAYBE, "api-key")
        yield from judged(data, bare_at(data, at, QUERY_END), name, Setting.QUOTED)
    else:
        yield from _beside(data, at, named._replace(name=name), link.groupdict(b""))


def _unpacked(data: bytes, at: int, last: Named) -> list[Cut]:
    """`user, password = "admin", "X"`"""
    if not data.endswith(b", ", 0, last.start):
        return []
    targets = _TARGETS.fullmatch(data, run_start(data, last.end, ALNUM + b"_$., ", 120), last.end)
    at += data.startswith((b"[", b"("), at)
    cuts: list[Cut] = []
    for target in targets[0].split(b",") if targets else ():
        if not (value := value_at(data, at)):
            return []
        if value.quoted:
            cuts += judged(data, value, names.meaning(target.strip()), Setting.QUOTED)
        at = comma.end() if (comma := _COMMA.match(data, value.after)) else len(data)
    return cuts


def _colon_assigns(data: bytes, named: Named, link: re.Match[bytes]) -> bool:
    """Not in `a ? b : c`, nor in the middle of an ARN, a path or a tag."""
    start = named.start
    if link["before"] == b" ":
        return data.find(b" ? ", max(0, start - 50), start) < 0
    if link["after"] or not data.endswith((b":", b"/"), 0, start) or ends_line(data, link.end()):
        return True
    return bool(_FLAG_OR_GREP.search(data, max(0, start - 12), start))


def _beside(data: bytes, at: int, named: Named, link: dict[str, bytes]) -> Iterator[Cut]:
    name, sign = named.name, link["sign"]
    if scheme := _SCHEME.match(data, at):
        at = scheme.end()
    if not (value := value_at(data, at)):
        return
    tight = sign in (b"=", b":-") and not link["before"] and not link["after"]
    shouted = tight and named.text.isupper() and not link["quote"]
    if named.text.lower().endswith(b"signingkey") and _GPG_ID.fullmatch(data, at, value.end):
        return  # Git's setting holds the id of a public key.
    if shouted and name.strength is Strength.FAINT:
        name = Name(Strength.MAYBE, name.kind)
    if value.quoted:
        if shouted and data[value.start - 1] == ord("`"):
            return  # The shell runs it.
        for cut in judged(data, value, name, Setting.ENV if shouted else Setting.QUOTED):
            yield cut
            yield from _joined(data, value.after, name)
    elif link["quote"].endswith(b'"') and data[value.start : value.end].isdigit():
        if _NUMBER_END.match(data, value.end) and named.text != b"pass":
            for cut in judged(data, value, name, Setting.QUOTED):
                yield cut._replace(quote=link["quote"])
    elif shouted and (whole := _whole_line(data, named, value)):
        yield from judged(data, whole, name, Setting.ENV)
    elif phrase := _phrase_at(data, at, named):
        yield from judged(data, phrase, name, Setting.QUOTED)
    else:
        yield from judged(data, value, name, _setting(data, named, value, link, shouted, tight))


def _joined(data: bytes, at: int, name: Name) -> Iterator[Cut]:
    """More strings of the same value, or the value that takes its place."""
    for _ in range(_MOST_LINES):
        joint = _JOINT.match(data, at)
        if not joint or not (value := value_at(data, joint.end())):
            return
        if _KEY_END.match(data, value.after) or not is_random(data[value.start : value.end]):
            return
        yield from judged(data, value, name, Setting.NEAR)
        at = value.after


def _whole_line(data: bytes, named: Named, value: Value) -> Value | None:
    """In an env file, what looks like the next setting may be more of a generated value."""
    if data[value.end : value.end + 1] != b"&" or data.endswith((b"&", b";"), 0, named.start):
        return None
    whole = bare_at(data, value.start, _NEXT_VARIABLE)
    sure = whole and ends_line(data, whole.end) and is_random(data[whole.start : whole.end])
    return whole if sure else None


def _phrase_at(data: bytes, at: int, named: Named) -> Value | None:
    """Unquoted words that fill the line."""
    phrase = _WORDS.match(data, at) if named.name.kind == "password" else None
    if phrase and (
        phrase[0].count(b" ") >= 3 or b"phrase" in named.text.lower() or is_chosen_words(phrase[0])
    ):
        return Value(at, phrase.end(), True, phrase.end())
    return None


def _setting(
    data: bytes, named: Named, value: Value, link: dict[str, bytes], shouted: bool, tight: bool
) -> Setting:
    before = data[named.start - 1 : named.start]
    follower = data[value.end : value.end + 1]
    flag = named.text.startswith(b"-")
    if tight and (flag or before == b";" or (shouted and follower not in (b",", b")"))):
        return Setting.ENV
    if link["quote"].endswith((b'"', b"'")) or len(link["sign"]) > 3:
        return Setting.CODE
    if not ends_line(data, value.end):
        if tight and follower in b" &" and before != b"(":
            return Setting.CONFIG  # A form's body, or a line of a log.
        return Setting.SAID if link["sign"] == b":" and follower in b" ." else Setting.CODE
    if link["sign"] == b":":
        return Setting.CONFIG if link["after"] else Setting.SAID
    # Code that assigns is indented, or sets an attribute; a settings file does neither.
    indented = run_start(data, named.start, b" ", 2) == named.start - 2
    attribute = not tight and b"." in named.text
    return Setting.CODE if indented or attribute or before in (b"$", b">", b"(") else Setting.CONFIG


def _items(data: bytes, at: int, name: Name) -> Iterator[Cut]:
    for _ in range(_MOST_LINES):
        if not (value := value_at(data, at)):
            return
        cuts = list(judged(data, value, name, Setting.SAID))
        yield from cuts
        if not cuts or not (comma := _NEXT_ITEM.match(data, value.after)):
            return
        at = comma.end()


def _below(data: bytes, at: int, name: Name, block: bool) -> Iterator[Cut]:
    """A value on the next line, a list of them, or the lines of a YAML block scalar."""
    first = b""
    for _ in range(_MOST_LINES):
        line = NEXT_LINE.match(data, at)
        if not line or not (value := value_at(data, line.end())):
            return
        text = data[value.start : value.end]
        if block and (phrase := _WORDS.match(data, line.end())):
            value = Value(line.end(), phrase.end(), True, phrase.end())
        if _KEY_END.match(data, value.after) or not (value.quoted or ends_line(data, value.end)):
            return
        if not value.quoted and b"=" in text.rstrip(b"=") and not block:
            return
        if first and block and (line["margin"] or is_random(text)):
            cuts = [Cut(value.start, value.end, name.kind, first)]
        elif first and not (value.quoted or line["item"]):
            return
        else:
            loose = Setting.SAID if line["margin"] or value.quoted else Setting.NEAR
            cuts = list(judged(data, value, name, Setting.QUOTED if block else loose))
        if not cuts:
            return
        yield from cuts
        first, at = first or text, value.after + (data[value.after : value.after + 1] == b",")


def _read_translated(data: bytes, at: int) -> Iterator[Cut]:
    """Under the word for a password in another language, which more often labels a form."""
    if (word := _TRANSLATED.match(data, at)) and (link := _LINK.match(data, word.end())):
        yield from secret_at(data, link.end(), names.PASSWORD, Setting.NEAR, Setting.NEAR)


def _read_fallback(data: bytes, at: int) -> Iterator[Cut]:
    """`process.env.KEY || "value"`, and the like."""
    if (named := name_at(data, at)) and (link := _FALLBACK.match(data, named.end)):
        yield from secret_at(data, link.end(), named.name, Setting.QUOTED)


RULES = [
    Rule(
        rb"""%s[\\"'`\]*]*(?:\[\d*\]| \d)?%s*""" % (names.TRIGGER, SPACE)
        + rb"(?:[=:]|[?+!|]\|?=|\?:|<-|\xef\xbc\x9a|\\uff1[aA]| (?:As S|s|S)tring =)",
        _read,
        _PLAIN_CODE,
        only_value=ENDS_FIELD,
    ),
    Rule(
        rb"""pass ?[=:]|keys?[\\"']* ?[=:]>? ?b?[\\"']*[\w+/-]{16}""", _read, only_value=ENDS_FIELD
    ),
    Rule(rb"(?:%s)%s? ?(?:[=:]|%s)" % (_TRANSLATIONS, QUOTE, _WIDE_COLON), _read_translated),
    Rule(rb"""tokens[\\"']* ?[=:] ?[^\d\s]""", _read, only_value=ENDS_FIELD),
    Rule(
        rb"""(?:[_.]pat|_PAT|(?i:pin)|[_."nN ]pw|PW|Pw)(?:=|:| =|"|'|\\")""",
        _read,
        only_value=ENDS_FIELD,
    ),
    Rule(rb"(?i:password|secret|token|key)\.(?:value|prod|dev|test|base|default)\w* ?[=:]", _read),
    Rule(rb"""%s[\\"'\])]*%s%s""" % (names.TRIGGER, _OR, QUOTE), _read_fallback),
]
