"""NAME = VALUE, in the spellings of env files, shells, YAML, JSON, TOML, INI and code."""

from collections.abc import Iterator

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules import continued
from wind.scrub.rules.assigned_values import Assignment, Cuts, value_beside
from wind.scrub.rules.parsing import (
    ENDS_FIELD,
    NEXT_LINE,
    QUERY_END,
    bare_at,
    cut_if_secret,
    ends_line,
    name_at,
    secret_at,
    value_at,
)
from wind.scrub.syntax import (
    ALNUM,
    QUOTE,
    SPACE,
    SPACES,
    Pattern,
    run_start,
)
from wind.scrub.verdict.candidate import Syntax

_TYPE = rb"(?:&(?:'static )?)?[A-Za-z][\w.]{0,30}(?:[\[<][\w., |]{0,40}[\]>])?[?!]?(?: ?\| ?\w+)?"
_WIDE_COLON = rb"\xef\xbc\x9a|\\+uff1[aA]"
_LINK = Pattern(
    rb"(?P<quote>%s)?(?: (?:\d|\[[\w*-]{1,30}\])(?=:)|\]|\[\d{0,4}\]|\*\*)?(?P<before>%s)"
    % (QUOTE, SPACES)
    + rb"(?P<sign>(?:\??: ?%s|(?<= )(?:string|String|As String|\[\]byte)) = " % _TYPE
    + rb"|[=!]==?(?= )|=>|:=|[?+|]{1,2}=|<-|:-(?=\w)|=|:(?!:)|%s)" % _WIDE_COLON
    + rb"(?:\*\*(?= ))?(?P<after>%s)" % SPACES
)
_WRAPPER = Pattern(
    rb"(?:new )?(?:Secret(?:Str|String|Bytes)?(?:::new|::from)?|String(?:::from)?|Some|str|bytes"
    rb"|\[\]byte|Buffer\.from|aws\.String|sensitive|ConvertTo-SecureString(?: -String)?"
    rb"|(?:base64\.)?b64decode|bytes\.fromhex|Field|TEXT|_T"
    rb"|(?i:[ug]uid)(?:\.\w{1,12})?)[( ](?:default=)?"
    rb"|string\(\d+\) |&\w+ +|!!\w+ +|\(|\{(?=\\*\")"
)
_LIST = Pattern(rb"\[ ?(?=%s)" % QUOTE)
_BLOCK = Pattern(
    rb"""(?:(?P<block>[|>][+-]?|<<[-~]?[A-Z]{2,12}|(?:\\*+["']){3})|[(\[]|\\+(?=[\r\n]))?[ \t]*+"""
)
_FLAG_OR_GREP = Pattern(rb"(?: /|[a-z]:\d+:)\Z")
_NAMESPACE = Pattern(rb"[a-z_]{3,20}+:\w")
_OR = rb"(?: *(?:\|\||\?\?|\?:| or ) *|\.unwrap_or\()"
_FALLBACK = Pattern(rb"%s?[\])]?%s(?=%s)" % (QUOTE, _OR, QUOTE))
_LOOKUP = Pattern(
    rb"[\w.$:]{1,60}+(?:(?:[(\[]%s[\w.-]{1,60}+%s[)\]])?%s"
    rb"|(?:(?<=env)|(?<=environ\.get))\(%s\w{1,60}+%s, ?)"
    rb"(?=%s)" % (QUOTE, QUOTE, _OR, QUOTE, QUOTE, QUOTE)
)
_TARGETS = Pattern(rb"[\w$. ]{1,80}+,[\w$., ]{1,160}+")
_LATER_TARGETS = Pattern(rb"([\w .-]{1,40}+(?:, \w{1,40}+){1,6}) :?= ")
_COMMA = Pattern(rb", ?")
# Most of what is assigned to a sensitive name is code, and this much of it is known at a glance.
_PLAIN_CODE = Pattern(
    rb"(?<=[=:]) ?(?:None|True|False|null|true|false|str|\{\}|\[\]|\d{1,3}|self\.[a-z_.]{1,40}+)"
    rb"(?:[,)](?=[ :]|\\+n|\n)|\\+n|\n)"
    rb"|(?<= =) [a-z_][a-z_.]{0,40}+[(\[][a-z_.]{0,40}+(?:, |[)\]](?:\\+n|\n))"
    rb'|(?<=KeyId":)|(?<=KeyId\\":)'
    rb"|(?:(?<= =)=|(?<= !=)) [A-Za-z_]{3}"
    rb"|(?<=:)(?:\\+n|\n)(?: {0,8}\d{1,7}\xe2\x86\x92)? {4,40}+"
    rb"(?:(?:return|raise|if|for) |try:|self\.|[a-z_.]{1,40}+(?: = |\([a-z_.]{0,40}+[,)]))"
)
# Too short for a token or a key, and the line ends there.
_SHORT = Pattern(rb" ?(?:'[\w-]{0,7}+'|[a-z_]{1,7}+),?(?:\\+n|\n)")
_MAY_BE_SHORT = Pattern(rb"pass|secret|pw|psk|pin|phrase|mnemonic|material|seed|code")


def _holds_nothing(data: bytes, at: int) -> bool:
    """Tell at a glance that what follows the sign at `at` is code, or too short for its name."""
    if _SHORT.match(data, at) and not _MAY_BE_SHORT.search(data[max(0, at - 80) : at].lower()):
        return True
    return bool(_PLAIN_CODE.match(data, at))


def _read(data: bytes, at: int) -> list[Cut]:
    named = name_at(data, at)
    if not named or not (link := _LINK.match(data, named.end)):
        return []
    if link["sign"] == b":" and named.text == b"PASS":  # A line of a test report.
        named = named._replace(name=Name(Strength.FAINT, named.name.kind))
    # Outside ${NAME:-default}, the dash begins the value.
    dashed = link["sign"] == b":-" and not data.endswith(b"${", 0, named.start)
    it = Assignment(data, named, link, link.end() - dashed)
    for step in STEPS:
        if (cuts := step(it)) is not None:
            return cuts
    return []


def colon_that_assigns_nothing(it: Assignment) -> Cuts:
    """Cut nothing after a colon in `a ? token : c`, or within an ARN, a path or a cache's key."""
    data, named, link, _ = it
    if link["sign"] != b":" or link["quote"]:
        return None
    start = named.start
    if link["before"] == b" ":
        return [] if data.find(b" ? ", max(0, start - 50), start) >= 0 else None
    if not link["after"] and named.text == b"token" and _NAMESPACE.match(data, link.end()):
        return []
    if link["after"] or it.before_name not in (b":", b"/") or ends_line(data, link.end()):
        return None
    return None if _FLAG_OR_GREP.search(data, max(0, start - 12), start) else []


def unpacking(it: Assignment) -> Cuts:
    """Cut X in `user, password = "admin", "X"`."""
    data, last, link, at = it
    if not data.endswith(b", ", 0, last.start) or it.sign not in (b"=", b":=") or not link["after"]:
        return None
    return _unpacked(data, last.end, at)


def _unpacked(data: bytes, end: int, at: int) -> Cuts:
    """Cut among the values from `at`, by the names in the list that stops at `end`."""
    targets = _TARGETS.fullmatch(data, run_start(data, end, ALNUM + b"_$., ", 120), end)
    at += data.startswith((b"[", b"("), at)
    cuts: list[Cut] = []
    for target in targets[0].split(b",") if targets else ():
        if not (value := value_at(data, at)):
            return None
        if value.quoted:
            cuts += cut_if_secret(data, value, names.classify(target.strip()), Syntax.QUOTED)
        at = comma.end() if (comma := _COMMA.match(data, value.after)) else len(data)
    return cuts or None


def comparison(it: Assignment) -> Cuts:
    """Cut X in `password == "X"`."""
    if not it.link["sign"].startswith((b"==", b"!=")):
        return None
    value = value_at(it.data, it.at)
    return it.cut_if_secret(value, Syntax.SAID) if value and value.quoted else []


def value_below(it: Assignment) -> Cuts:
    """Cut a value on the next line, a list of them, or a YAML block scalar."""
    block = _BLOCK.match(it.data, it.at)
    if not block or not NEXT_LINE.match(it.data, block.end()):
        return None
    return list(continued.lines(it.data, block.end(), it.named.name, block=bool(block["block"])))


def list_of_values(it: Assignment) -> Cuts:
    """Cut X and Y in `tokens = ["X", "Y"]`."""
    opening = _LIST.match(it.data, it.at)
    return list(continued.items(it.data, opening.end(), it.named.name)) if opening else None


def wrapped_value(it: Assignment) -> Cuts:
    """Cut X in `token = SecretStr("X")`, or a value after a YAML anchor or tag."""
    wrapper = _WRAPPER.match(it.data, it.at)
    value = value_at(it.data, wrapper.end()) if wrapper else None
    if not wrapper or not value or not (value.quoted or wrapper[0][0] in b"&!"):
        return None
    return [] if continued.is_key(it.data, value) else it.cut_if_secret(value, Syntax.QUOTED)


def default_of_a_lookup(it: Assignment) -> Cuts:
    """Cut X in `token = getenv("NAME", "X")`."""
    if not (lookup := _LOOKUP.match(it.data, it.at)):
        return None
    name = it.named.name._replace(ambiguous=False)
    return list(cut_if_secret(it.data, value_at(it.data, lookup.end()), name, Syntax.SAID))


def query_parameter(it: Assignment) -> Cuts:
    """Cut X in `?key=X&page=2`."""
    if it.link[0] != b"=" or it.before_name not in (b"?", b"&"):
        return None
    name = it.named.name
    name = name if name.strength > Strength.FAINT else Name(Strength.MAYBE, "api-key")
    return list(cut_if_secret(it.data, bare_at(it.data, it.at, QUERY_END), name, Syntax.QUOTED))


STEPS = (
    colon_that_assigns_nothing,
    unpacking,
    comparison,
    value_below,
    list_of_values,
    wrapped_value,
    default_of_a_lookup,
    query_parameter,
    value_beside,
)


def _read_first_target(data: bytes, at: int) -> list[Cut]:
    """Cut X in `api_key, region = "X", "eu"`."""
    rest = _LATER_TARGETS.match(data, at)
    return (_unpacked(data, rest.end(1), rest.end()) if rest else None) or []


def _read_fallback(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `process.env.KEY || "X"`, and the like."""
    if (named := name_at(data, at)) and (link := _FALLBACK.match(data, named.end)):
        yield from secret_at(data, link.end(), named.name, Syntax.QUOTED)


RULES = [
    Rule(
        rb"""%s[\\"'`\]*]*(?:\[\d*\]| \d| \[[\w*-]+\])?%s*""" % (names.TRIGGER, SPACE)
        + rb"(?:[=:]|[?+!|]\|?=|\?:|<-|\xef\xbc\x9a|\\uff1[aA]| (?:As S|s|S)tring =)",
        _read,
        _holds_nothing,
        only_value=ENDS_FIELD,
    ),
    Rule(
        rb"""pass ?[=:]|keys?[\\"']* ?[=:]>? ?b?[\\"']*[\w+/-]{16}""", _read, only_value=ENDS_FIELD
    ),
    Rule(rb"""(?:(?i:password|secret|token)|_key|_KEY), [\w, ]+[:=]+ [\\"']""", _read_first_target),
    Rule(rb"""tokens[\\"']* ?[=:] ?[^\d\s]""", _read, only_value=ENDS_FIELD),
    Rule(
        rb"""(?:[_.]pat|_PAT|(?i:pin)|[_."nN ]pw|PW|Pw)(?:=|:| =|"|'|\\")""",
        _read,
        only_value=ENDS_FIELD,
    ),
    Rule(rb"(?i:password|secret|token|key)\.(?:value|prod|dev|test|base|default)\w* ?[=:]", _read),
    Rule(rb"""%s[\\"'\])]*%s%s""" % (names.TRIGGER, _OR, QUOTE), _read_fallback),
]
