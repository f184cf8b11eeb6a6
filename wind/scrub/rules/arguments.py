"""A value that any command is given by position or on its input, where its words call it secret."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from wind.scrub import names
from wind.scrub.names import NOTHING, Name, Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules.parsing import Value, cut_if_secret, value_at
from wind.scrub.syntax import GUTTER, ODD_PAIR, QUOTE, Pattern, words
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.vocabulary import GRAMMAR

_MOST_WORDS = 24
# A backslash carries the command over to the next line.
_GOES_ON = rb'(?:\\++\r?\n|\\{2,}+(?:(?:r\\++)?n|", ?"))(?:%s)?\+?' % GUTTER
_WORD = Pattern(
    rb"(?: |(?<= )%s)*+" % _GOES_ON
    + rb"""(?P<word>(\\*+["'])[^"'\r\n]{0,400}?\2|<<<|(?:[^\s"'`\\|;<>&]|\\(?=[A-Z])){1,400}+)"""
)
_SO_FAR = Pattern(
    rb"(?<![\w ./:=@-])(?:(?<=\\)[nt])?(?:%s)?" % GUTTER
    + rb"""((?:[\w ./:=@-]|(?<= )\\*+["'][\w ./:@-]*+\\*+["']|(?<= )%s)*)\Z""" % _GOES_ON
)
_STORING = "set setx put add create store save write update change reset rotate insert"
_STORES = words(_STORING)
# Commands that take a password, though they do not say so.
_UNLOCKS = words(
    "login signin auth authenticate unlock unseal kinit cryptsetup keyring su chpasswd AUTH"
)
_SETS_PASSWORD = (b"passwd", b"passphrase", b":password")
_TAKE_ONE = words("unseal unlock auth AUTH")
_KINDS = words("secret generic tls docker-registry")  # In `create secret KIND NAME`.
_READS = words("""
    get show list ls describe delete rm remove grep rg sed awk jq git log logs cat find checkout wc
    whoami status
""")
_VALUE_FLAG = Pattern(rb"(?i:--?(?:value|body|data|string|secret-?(?:string|value)|text)|/d)")
_SWITCH = Pattern(rb"--(?:name|secret|secure|sensitive|global|local|force|yes|plaintext)|-[gfy]")
_FROM_STDIN = Pattern(rb"(?:-on|-from)?-stdin\Z")
_ECHO = Pattern(
    rb"""(?:echo|printf|yes)(?: -[neE]{1,2})?(?: %s?%%s(?:\\+n)?%s?)? """ % (QUOTE, QUOTE)
)
_PIPE = Pattern(rb" ?\| ?(?:(?:base64|tr)[^|\r\n]{0,30}\| ?)?")
_REPEATED = Pattern(rb"""\\*+["']([^\s"'\\]{4,200}+)\\++n([^\s"'\\]{4,200}+)(?:\\++n)?\\*+["']""")


class Word(NamedTuple):
    start: int
    text: bytes


def _words(data: bytes, at: int) -> list[Word]:
    """Split the rest of a simple command."""
    found: list[Word] = []
    while len(found) < _MOST_WORDS and (word := _WORD.match(data, at)):
        if found and word.start("word") == at:  # A quote that closes what holds the command.
            break
        found.append(Word(word.start("word"), word["word"].strip(b"\\\"'")))
        at = word.end()
    return found


def _name(command: list[Word]) -> Name:
    """Return what the words of a command that takes a secret call it."""
    texts = [word.text.removesuffix(b":") for word in command]
    if not _READS.isdisjoint(texts) or not GRAMMAR.isdisjoint(texts):
        return NOTHING
    name = max((_said_by(text) for text in texts if len(text) < 80), default=NOTHING)
    return name if name.strength >= Strength.MAYBE else NOTHING


def _said_by(word: bytes) -> Name:
    word = _FROM_STDIN.compiled.sub(b"", word.partition(b"=")[0])
    if word in _UNLOCKS or word.startswith(b"secret/"):
        return names.PASSWORD
    return names.classify(word.rpartition(b"/")[2])


def _read_piped(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `echo X | tool secret create db`."""
    if not (echo := _ECHO.match(data, at)):
        return
    if typed := _REPEATED.match(data, echo.end()):  # A password and its confirmation.
        given = [Value(*typed.span(index), True, typed.end()) for index in (1, 2)]
    else:
        given = [value] if (value := value_at(data, echo.end())) else []
    if given and (pipe := _PIPE.match(data, given[0].after)):
        command = _words(data, pipe.end())
        # Its input is `user:password`, which the rule for that program cuts more finely.
        name = NOTHING if any(word.text == b"chpasswd" for word in command) else _name(command)
        for value in given:
            yield from cut_if_secret(data, value, name, Syntax.APART)


def _read_command(data: bytes, at: int) -> Iterator[Cut]:
    so_far = _SO_FAR.search(data[max(0, at - 200) : at])
    command = _words(data, at - len(so_far[1]) if so_far else at)
    if (name := _name(command)).strength:
        for step in STEPS:
            is_sure = step is not after_its_owner  # It is the value, and no secret's name.
            called = name._replace(ambiguous=name.ambiguous and not is_sure)
            syntax = Syntax.SAID if is_sure else Syntax.APART
            for word in step(command):
                yield from cut_if_secret(data, value_at(data, word.start), called, syntax)


def here_string(command: list[Word]) -> list[Word]:
    """`tool secret put db <<< X`."""
    return [word for before, word in pairwise(command) if before.text == b"<<<"]


def flag_for_the_value(command: list[Word]) -> list[Word]:
    """`tool variable create --value X --key API_TOKEN`, or the same with `value=X`."""
    after = [word for flag, word in pairwise(command) if _VALUE_FLAG.fullmatch(flag.text)]
    joined = [word for word in command if word.text.startswith((b"value=", b"--value="))]
    return after + [word._replace(start=word.start + word.text.index(b"=") + 1) for word in joined]


def after_its_owner(command: list[Word]) -> list[Word]:
    """`tool secrets set db X` or `tool passwd ada X`: the last word, where two follow the verb."""
    positional = [
        word
        for before, word in pairwise([Word(0, b""), *command])
        if not word.text.startswith((b"-", b"<"))
        and (not before.text.startswith((b"-", b"<")) or b"=" in before.text or _is_switch(before))
    ]
    verbs = [index for index, word in enumerate(positional) if _is_verb(word.text)]
    operands = positional[verbs[-1] + 1 :] if verbs else []
    operands = [word for word in operands if word.text not in _KINDS]
    alone = len(operands) == 1 and positional[verbs[-1]].text in _TAKE_ONE
    named = len(operands) > 1 and names.is_fact(operands[-2].text)  # `set ClientId X`
    return operands[-1:] if alone or (2 <= len(operands) <= 3 and not named) else []


def _is_switch(word: Word) -> bool:
    return bool(_SWITCH.fullmatch(word.text))


def _is_verb(word: bytes) -> bool:
    if not word.replace(b"-", b"").replace(b"_", b"").replace(b":", b"").isalpha():
        return False
    parts = names.split(word) if word.islower() else []
    return word in _UNLOCKS or bool(_STORES & set(parts)) or word.endswith(_SETS_PASSWORD)


STEPS = (here_string, flag_for_the_value, after_its_owner)

_TELLING = rb"(?:(?i:password|secret|token|credential)|[_-]KEY|[_-]key|Key|_PASS)"
_VERB = rb"(?:%s)" % _STORING.replace(" ", "|").encode()
# Spelt out, or hyperscan would search for each short verb.
_VERB_FIRST = b"|".join(
    b"".join(parts)
    for parts in product(
        (b"set", b"add", b"create", b"change", b"update"),
        (b" ", b"-", b"_", b" --"),
        (b"password", b"secret", b"token"),
    )
)
_MORE = rb"""(?:[\w ./:=@'-]|\\+["A-Z])*"""
_THEN_VALUE = rb"""%s [\\"']*[^\s\\"(]*%s""" % (_MORE, ODD_PAIR)
RULES = [
    Rule(
        rb"""(?:echo|printf|yes) (?:[^|\n\\]|\\+["']|\\+n[^\s\\]*\\*["'])+\| ?[a-z]""", _read_piped
    ),
    Rule(rb" <<< | (?:--value|-Value|-string|/d)[ =]", _read_command),
    Rule(rb"(?:%s)%s" % (_VERB_FIRST, _THEN_VALUE), _read_command),
    Rule(rb" secret/[\w/-]+ value=", _read_command),
    Rule(rb"%ss?[ :]%s%s" % (_TELLING, _VERB, _THEN_VALUE), _read_command),
    Rule(
        rb"(?:passwd|[a-z]:password|_passphrase| login| AUTH| unseal| unlock)%s" % _THEN_VALUE,
        _read_command,
    ),
]
