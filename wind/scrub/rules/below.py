"""A value on a line to itself, below a label, a sentence or a command that announces a secret."""

from collections.abc import Iterator
from itertools import islice

from wind.scrub import names
from wind.scrub.names import NOTHING, Name, Strength
from wind.scrub.rule import HARMLESS, Cut, Rule
from wind.scrub.rules.lines import Line, line_at
from wind.scrub.rules.parsing import Value, cut_if_secret, value_at
from wind.scrub.syntax import ANY_BREAK, ANY_MARGIN, ODD_PAIR, Pattern, words
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.vocabulary import COMMON, GRAMMAR, TECHNICAL

_MOST_LINES = 20
_LINES_TO_A_PASSPHRASE = 4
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
_WORDS_ALONE = Pattern(
    rb"\s*+((?:[a-z]{3,10}+-){3,7}[a-z]{3,10}+|(?:[a-z]{3,10}+ ){11,23}[a-z]{3,10}+)\s*+"
)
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
_DERIVES = Pattern(
    rb"\| ?(?:\w+ )?(?:dgst|(?:md5|sha\d*)(?:sum)?|wc)\b|[ -]pub(?:key|out)(?: *[<|]|\Z)"
    rb"""|\w pubkey |[\[.]["']?(?i:id|jti|version)["'\]]*\Z|(?<!(?i:secret))_id\Z|/username\Z"""
)
# What a command is told to pick out, or the attribute that is typed at a prompt.
_FIELD = Pattern(
    rb"""(?:(?:-query|-fields?|jsonpath|\b[jy]q(?: -\w+)*)[ =]["']?|\A\s*>>> \w+(?=\.[\w.]+\Z))"""
    rb"""([^\s|"']++)"""
)
_IDENTIFYING = words("""
    id ids uid uuid kid jti arn accessor name username user host version fingerprint thumbprint
    serial hash digest sha checksum etag
""")
_OWN_VALUE = Pattern(rb"([^:=]++)(?:: +|=)[^\s(|>]")
_BASE64 = Pattern(rb"\s*[A-Za-z\d+/]+")
_VARIABLE = Pattern(rb"""(?<=[ "])(?:[\w-]++(?:="?|: (?:Bearer )?))\$\{?[A-Z_]{3,}+\}?""")
_LOGIN = Pattern(
    rb"(?<![\w./-])(?i:(?:password|creds|credentials)(?![\w/-]|\.\w)|login(?: [\w .-]*)?:\s*\Z)"
)
_USER = Pattern(
    rb"[\s*>-]*+`?(?:[\w.+-]++@[\w.-]++|[A-Za-z][a-z]++(?:[._-][a-z]++){0,2}\d{0,2})`?\s*"
)
_BOTH_NAMED = Pattern(rb"(?i:user|name|mail|login)(?:,? and|, then|,| ?[/&+]) ?(?i:password)")
_NAME = Pattern(rb"[a-z\d._-]+|[A-Z\d._-]+|[\w.-]+/[\w./-]+")
_SETTING = Pattern(rb"\w=[\w-]")
_CODE = Pattern(rb"(?:[({\[,;]|[^=]=)\s*\Z|[\w\])] = |\w\(\w+[,.)](?!:\d)")


def read(data: bytes, at: int) -> Iterator[Cut]:
    line = line_at(data, at)
    below = (each for each in islice(line.following(), _MOST_LINES) if not _is_filler(each))
    name = None
    for each in below:
        if not (value := _lone_value(each)):
            return
        name = name or announced(_LOG_PREFIX.compiled.sub(b"", line.text))
        if not (cuts := list(cut_if_secret(each.text, value, name, Syntax.APART))):
            return
        yield from each.in_source(cuts)


def _read_login(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the second of two lone values below `Login for staging:`, if the first is a user."""
    line = line_at(data, at)
    if _CODE.search(line.text) or _PROMPT.match(line.text) or not _LOGIN.search(line.text):
        return
    below = (each for each in islice(line.following(), _MOST_LINES) if not _is_filler(each))
    user, secret = next(below, None), next(below, None)
    if not (user and secret and _USER.fullmatch(user.text) and (value := _lone_value(secret))):
        return
    is_sure = bool(_BOTH_NAMED.search(line.text))
    # In a list of users, branches or machines, the second is a name too.
    if is_sure or not _NAME.fullmatch(secret.text, value.start, value.end):
        cuts = cut_if_secret(secret.text, value, Name(Strength.PASSWORD, "password"), Syntax.APART)
        is_sure = is_sure or b"@" in user.text
        yield from secret.in_source(cut._replace(doubtful=not is_sure) for cut in cuts)


def _lone_value(line: Line) -> Value | None:
    start = _BEFORE_VALUE.match(line.text)
    value = value_at(line.text, start.end()) if start else None
    return value if value and _AFTER_VALUE.fullmatch(line.text, value.after) else None


def _read_passphrase(data: bytes, at: int) -> Iterator[Cut]:
    """Cut a line of nothing but unusual words, soon after `passphrase` or `recovery phrase`."""
    own = line_at(data, at)
    yield Cut(at, own.end, HARMLESS)
    for line in islice(own.following(), _LINES_TO_A_PASSPHRASE):
        if alone := _WORDS_ALONE.fullmatch(line.text):
            parts = names.split(alone[1])
            if sum(part in COMMON or part in TECHNICAL for part in parts) <= len(parts) // 4:
                yield from line.in_source([Cut(*alone.span(1), "password")])


def announced(line: bytes) -> Name:
    """Return the name of the secret that `line` says is next, if any."""
    if b"echo" not in line and b"print" not in line:  # Any other command only uses a variable.
        line = _VARIABLE.compiled.sub(b"", line)
    name = names.in_phrase(line := _TAG.compiled.sub(b" ", line))
    if name.strength < Strength.MAYBE or _CODE.search(line) or prints_a_fact(line):
        return NOTHING
    if len(line) >= 60 and _BASE64.fullmatch(line):  # Any word turns up in a long enough blob.
        return NOTHING
    if names.ends_in_fact(line) and not _PROMPT.match(line):
        return NOTHING
    parts = names.split(line)
    steps = {step for step in STEPS if step(line, parts, name)}
    if steps & {command_that_prints, here_document}:  # No secret's name follows these.
        return name._replace(ambiguous=False)
    return name if steps else NOTHING


def prints_a_fact(line: bytes) -> bool:
    """Tell whether a command prints only a secret's digest, public half, or a field like its id."""
    if b";" in line or b"&&" in line:  # Another command may print the secret.
        return False
    field = b"".join(_FIELD.compiled.findall(line)[-1:])
    picks_id = b"," not in field and not _IDENTIFYING.isdisjoint(names.split(field)[-1:])
    return picks_id or bool(_DERIVES.search(line))


def label(line: bytes, parts: list[bytes], name: Name) -> bool:
    """`API key`, `[db_password]` or `==> /run/secrets/token <==`."""
    pieces = [piece for piece in line.split() if names.split(piece) or not piece.isascii()]
    plain = (
        not _SETTING.search(line) and GRAMMAR.isdisjoint(parts) and _OTHER_OUTPUT.isdisjoint(parts)
    )
    ends_in_name = names.in_phrase(b" ".join(pieces[-2:])).strength >= Strength.MAYBE
    own = _OWN_VALUE.match(line)
    is_filled = own and names.in_phrase(own[1]).strength >= Strength.TOKEN
    return len(pieces) <= 3 and plain and ends_in_name and not (is_filled or _PROMPT.match(line))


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
    if b" access " in line and b"secrets" in parts:  # Here it is a verb.
        return True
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
_USER_LINE = rb"[\w.+@`-]+ *" + ANY_BREAK + ANY_MARGIN
_LOGIN_WORD = rb"(?i:password|creds|credentials|login)"
RULES = [
    Rule(
        _LOGIN_WORD + _REST_OF_LINE + ANY_BREAK + ANY_MARGIN + _USER_LINE + _LONE_VALUE, _read_login
    ),
    Rule(_WORD + _REST_OF_LINE + ANY_BREAK + _MARGIN + _BETWEEN + _LONE_VALUE, read),
    Rule(rb"(?i:passphrase|(?:seed|recovery) phrase)", _read_passphrase),
]
