"""A value on a line to itself, below a label, a sentence or a command that announces a secret."""

from collections.abc import Iterator
from itertools import islice

from wind.scrub import names
from wind.scrub.names import NOTHING, Name, Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules.lines import Line, line_at
from wind.scrub.rules.parsing import cut_if_secret, value_at
from wind.scrub.syntax import ANY_BREAK, ANY_MARGIN, ODD_PAIR, Pattern, words
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.vocabulary import GRAMMAR

_MOST_LINES = 20
_FRAME = rb"(?:[\s|*#>]|=>|\xe2[\x94\x95].)*+"
# What a logger puts before each line: a time, a level, or a container's name.
_LOGGED = rb"(?:\d{4}-\d\d-\d\d[T ][\d:.,]+Z? |\[[A-Za-z]+\] |[a-z][\w-]+ +\| )"
_LOG_PREFIX = Pattern(rb"\A%s{1,3}" % _LOGGED)
# What may stand between the two: a blank line, a rule, a fence, or a word for a change.
_FILLER = Pattern(rb"%s{0,3}(?:[^A-Za-z0-9]|```\w+)*+(?:(?:value change|old:|new:)\s*)?" % _LOGGED)
_BEFORE_VALUE = Pattern(
    rb"%s{0,3}%s(?:[-+] +|\[[-+]\] |\d\d?[.)] |string\(\d+\) )?" % (_LOGGED, _FRAME)
)
_AFTER_VALUE = Pattern(rb"%s%%?" % _FRAME)
_TAG = Pattern(rb"</?\w+>")
_PROMPT = Pattern(rb"\s*(?:\S{0,60}[$%>#]|\xe2\x9d\xaf) ")
_PRINTING = words("""
    cat echo printenv get show print output read reveal view decrypt lookup find jq hget generate
""")
_MAKING = words("create issue generate rotate")
_PRESENTING = words("""
    your new generated created issued copy save store following here below temporary initial
""")
_ABOUT_SECRETS = words("git list describe delete sum uid")
_OTHER_OUTPUT = words("git ls sum wc stat docker podman list describe delete import def class if")
_HERE_DOCUMENT = Pattern(rb"""<<-? ?["']?[A-Z]+["']?\Z""")
_SETTING = Pattern(rb"\w=[\w-]")
_CODE = Pattern(rb"(?:[({\[,;]|[^=]=)\s*\Z|[\w\])] = |\w\(\w+[,.)](?!:\d)")


def read(data: bytes, at: int) -> Iterator[Cut]:
    line = line_at(data, at)
    below = (each for each in islice(line.following(), _MOST_LINES) if not _is_filler(each))
    name = None
    for each in below:
        start = _BEFORE_VALUE.match(each.text)
        value = value_at(each.text, start.end()) if start else None
        if not start or not value or not _AFTER_VALUE.fullmatch(each.text, value.after):
            return
        name = name or announced(_LOG_PREFIX.compiled.sub(b"", line.text))
        if not (cuts := list(cut_if_secret(each.text, value, name, Syntax.APART))):
            return
        yield from each.in_source(cuts)


def announced(line: bytes) -> Name:
    """Return the name of the secret that `line` says is next, if any."""
    name = names.in_phrase(line := _TAG.compiled.sub(b" ", line))
    if name.strength < Strength.MAYBE or _CODE.search(line):
        return NOTHING
    parts = names.split(line)
    return name if any(step(line, parts, name) for step in STEPS) else NOTHING


def label(line: bytes, parts: list[bytes], name: Name) -> bool:
    """`API key`, `[db_password]` or `==> /run/secrets/token <==`."""
    pieces = [piece for piece in line.split() if names.split(piece) or not piece.isascii()]
    plain = (
        not _SETTING.search(line) and GRAMMAR.isdisjoint(parts) and _OTHER_OUTPUT.isdisjoint(parts)
    )
    ends_in_name = names.in_phrase(b" ".join(pieces[-2:])).strength >= Strength.MAYBE
    return len(pieces) <= 3 and plain and ends_in_name and not _PROMPT.match(line)


def sentence(line: bytes, parts: list[bytes], name: Name) -> bool:
    """`Here is your API key. Keep it safe.`"""
    presents = line.rstrip(b" *").endswith((b":", b"\xef\xbc\x9a")) or _PRESENTING & set(parts)
    only_stored = (
        name.ambiguous and name.kind == "secret" and b"created" in parts
    )  # Its id follows.
    return bool(presents) and not (only_stored or names.has_label(line) or _PROMPT.match(line))


def command_that_prints(line: bytes, parts: list[bytes], name: Name) -> bool:
    """`cat .vault_pass` or `tool token create`. Creating a stored secret prints only its id."""
    verbs = _PRINTING if b"secret" in parts else _PRINTING | _MAKING
    if b" " not in line.strip():  # A path, as in `examples/get-token.md`.
        return False
    return not verbs.isdisjoint(parts) and not _ABOUT_SECRETS & set(parts)


def here_document(line: bytes, parts: list[bytes], name: Name) -> bool:
    """`tool secret create db <<EOF`."""
    return bool(_HERE_DOCUMENT.search(line))


def expression_at_a_prompt(line: bytes, parts: list[bytes], name: Name) -> bool:
    """`>>> settings.SECRET_KEY`, or any command that ends in the secret's name."""
    prompt = _PROMPT.match(line)
    pieces = line[prompt.end() :].split() if prompt else []
    asks = len(pieces) <= 3 or names.in_phrase(pieces[-1]).strength >= Strength.TOKEN
    other = (_OTHER_OUTPUT | _MAKING) & set(names.split(b" ".join(pieces)))
    return bool(pieces) and asks and not other


def _is_filler(line: Line) -> bool:
    return bool(_FILLER.fullmatch(line.text))


STEPS = (label, sentence, command_that_prints, here_document, expression_at_a_prompt)

# The trigger: a telling word, the rest of its line, a line that may intervene, and a lone value.
_WORD = (
    rb"(?:(?i:password|passphrase|secret|token|credentials?|(?:api|access|license|[a-z]\.)[ _-]?key"
    rb"|(?:key|token|password)s:|(?:recovery|backup) codes?)"
    rb"|[_.e-]pass|_KEY|_key|[a-z]Key|pass show|genkey)"
)
# It starts with no s, since every turn of a transcript counts its `tokens`.
_REST_OF_LINE = rb"""(?:(?:[^\n\\"s]|"[^,\n]|\\+["u])(?:[^\n\\"]|"[^,\n\\]|\\+["u])*)?"?"""
_MARGIN = rb"(?:%s%s)*%s" % (ANY_MARGIN, _LOGGED, ANY_MARGIN)
_BETWEEN = rb"(?:(?:[a-z]+(?: [a-z]+|:)%s|```[a-z]+|[a-z]+\(\d+\) )%s)?" % (ANY_BREAK, ANY_MARGIN)
_LONE_VALUE = rb"""[^\s\\"(]*%s[^\s\\"(]*(?:[\r\n"]|\\+[rn"]| +[|\xe2]|$)""" % ODD_PAIR
RULES = [Rule(_WORD + _REST_OF_LINE + ANY_BREAK + _MARGIN + _BETWEEN + _LONE_VALUE, read)]
