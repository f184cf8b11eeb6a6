"""A name and a value with only words or spaces between: sentences, flags and directives."""

from collections.abc import Iterator

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import ALWAYS, Cut, Rule
from wind.scrub.rules import columns
from wind.scrub.rules.parsing import (
    Named,
    Value,
    bare_at,
    cut_if_secret,
    ends_line,
    name_at,
    value_at,
)
from wind.scrub.syntax import ALNUM, LINE_END, NEWLINE, QUOTE, SPACE, SPACES, Pattern, run_start
from wind.scrub.values import is_structural
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.verdict.passphrase import is_chosen_words

_ABOUT = rb"(?:for|of|on|to|in|at|from|I|we|you|that|they|is|was|has|here|below|again|instead)"
_VERB = (
    rb"(?: (?:is|was|are|to|be|as|ist|es|est|now|still|just|currently|actually|simply"
    rb"|(?:changed|reset|set|updated) to))"
)
_WILL = rb" (?:will|should|would|must)"
_MARK = rb"\xe2\x80[\x93\x94\xa6\xba]|\xe2\x86\x92|\\+u(?:201[34]|2026|203a|2192)"
_LINK = rb"(?:%s+:?|:|'s| ->?| (?:%s)) +" % (_VERB, _MARK)
_SENTENCE = Pattern(
    rb"(?:[`*]{1,2}|\\*+\")?(?:(?:%s)?|(?: %s\b| \()(?:[\w .'`@/()-]|://){0,70}?)" % (_WILL, _ABOUT)
    + rb"%s(?!(?:is|was|to|be)\b)" % _LINK
)
_LATER_VERB = Pattern(rb"[\w .'@/-]{1,60}?(?: is:?| was:?| to|:) +")
_ENDS_SENTENCE = Pattern(rb"(?![\w .'@/-]{1,60}?(?: is| was| to|:))")  # No later verb.
_IT_IS = (
    rb"(?i:pass(?:word|phrase|code)|(?:seed|recovery) phrase)"
    rb"(?:(?: (?:for|of|on|to) [\w .'@/-]{1,40}?)? (?:is|was):?| for [\w .'@/-]{1,40}?:) "
)
_PLAIN_WORDS = Pattern(
    rb"%s(?:(?:now|still|just) )?([A-Za-z]{3,40}+(?: (?!and |but )[a-z]{3,12}+){0,23})"
    rb"(?:[.!]?[ \t]*+%s|[.,;!] | (?:and|but|so|if) | - )" % (_IT_IS, LINE_END)
)
_SET_TO = Pattern(
    rb"password to ([a-z]{6,40}+)(?:[.!]?[ \t]*+%s|[.,;!] | (?:and|but|so|for now)\b)" % LINE_END
)
_SETTING_IT = Pattern(rb"(?i)(?:set|changed?|updated?) (?:[\w']{1,20} ){0,3}\Z")
_IN_COMMAS = Pattern(rb"(?i:password|passphrase), ")
_OWNED = Pattern(rb"(?i)(?:the|my|our|your|'s) (?:\w{1,20} )?\Z")
_LOGIN_START = (
    rb"(?i:(?:creds|credentials|login|(?:/ ?|(?:name|user|email) and )pass(?:word)?)(?: are| is|:)"
    rb"|(?:log ?in|sign in) (?:with|as)) "
)
_LOGIN = Pattern(rb"%s`?[\w.@-]{2,60}+`?(?: / |[/:](?!/))" % _LOGIN_START)
_SPACES = Pattern(rb"[`*]{0,2}%s(?:(?:\||\xe2\x94\x82|\\+u2502)%s)?" % ((SPACE + SPACES,) * 2))
_COMMAND_GOES_ON = Pattern(rb" +(?:--?\w|[|>&]|\\+[\r\n]|\\{2,}n)")
_DIRECTIVE = Pattern(
    rb"(?:ENV|ARG|#define|setenv|setx|SetEnv|set(?: -\w+)?|login \S{1,80}|user \S{1,80}) +\Z"
    rb"|login \S{1,80}%s[^\n]{0,60} \Z" % NEWLINE
)
_BY_ITS_NAME = Pattern(
    rb"(?:get|describe|delete|edit|patch|rm) secrets? \Z"
    rb"|(?:clear|delete|remove|expire)[-_]password \Z|[/ ]\.\w+ \Z"
    rb"|(?:sudo|\$) passwd \Z"
)
_BRANCH = Pattern(rb"(?:[ \t]|origin/|heads/)(?:(?:bug|hot)?fix|feat|feature|chore)/\Z")
_SUBCOMMAND = Pattern(rb"passwd|(?:re)?set-password|change[-_]?password")
_OWNER = Pattern(rb"\w{8} ([\w.@-]{1,60}+) = ")
_ARGUMENT = Pattern(rb'[Aa]rgument \\*+"\Z')  # As in `Argument "password" to "connect"`.
_FOR_AN_ID = Pattern(rb" (?:for request|for trace|[iI][dD]): +\Z")
_ALWAYS = (b"requirepass", b"masterauth", b"auth_pass", b"rootpw", b"bindpw")
_AFTERWARDS = Pattern(
    rb" (?:as |(?:is|for) (?=the|my|our|your))(?:(?:the|my|our|your) )?((?:\w{1,20} ){0,2}\w{1,20})"
)
_WHERE = Pattern(rb" (?:in|into|to|under)(?: [\w.]{1,20}){1,3}\Z")
_VALUE_CHARACTERS = ALNUM + b"_-+/=.!@#$%^&*~"

_STRONG = rb"(?:(?i:pass(?:w(?:or[dt]|d)|phrase|code)|secret|token|key|credentials?|pwd|pw|pin))"
# Some digit, symbol or turn of case, or a quote: plain words are too many to look at.
_NOT_A_WORD = (
    rb"""(?:%s[^\s,"\\]|[A-Z]{16}|[a-z]{16}"""
    rb"""|[^\s"\\(]{0,24}(?:\d|[a-z][A-Z]|[A-Za-z][!@#$%%^&*]|-[a-z]+-))""" % QUOTE
)


def _read_sentence(data: bytes, at: int) -> Iterator[Cut]:
    if not (named := name_at(data, at)):
        return
    if _ARGUMENT.search(data, max(0, named.start - 30), named.start):
        return
    start = named.end
    # The first verb may not be the one: "the password to the db is X".
    for sentence in (_SENTENCE, _LATER_VERB):
        if link := sentence.match(data, start):
            if _FOR_AN_ID.search(link[0]):
                return
            if value := value_at(data, link.end()):
                sure = value.quoted and named.name.kind == "password" and len(link[0]) < 12
                syntax = Syntax.QUOTED if sure else Syntax.SAID
                if link[0].endswith(b" to ") and named.name.kind != "password":
                    syntax = Syntax.NEAR  # "Give the token to the deploy-bot-2 job."
                name = _in_prose(data, named)
                stated = data.endswith((b"the key is ", b"The key is "), 0, link.end())
                if stated and not is_structural(data[value.start : value.end]):
                    name = Name(Strength.MAYBE, name.kind)
                yield from cut_if_secret(data, value, name, syntax)
            start = link.end()


def _read_plain_words(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the word in `the password is walnut.`, but not in `the password is wrong.`"""
    said = _PLAIN_WORDS.match(data, at)
    if said and is_chosen_words(said[1]):
        yield Cut(*said.span(1), "password")


def _read_set_to(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the word in `set the password to walnut`, but not in `send the password to walter`."""
    said = _SET_TO.match(data, at)
    if said and _SETTING_IT.search(data, max(0, at - 70), at) and is_chosen_words(said[1]):
        yield Cut(*said.span(1), "password")


def _read_in_commas(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `the password, X, has to change`."""
    if (word := _IN_COMMAS.match(data, at)) and _OWNED.search(data, max(0, at - 30), at):
        value = value_at(data, word.end())
        if value and data.startswith(b", ", value.after):
            yield from cut_if_secret(data, value, names.PASSWORD, Syntax.NEAR)


def _in_prose(data: bytes, named: Named) -> Name:
    """Classify a name in a sentence.

    There, `pass` and `secret` are ordinary words, unless the word before says more.
    """
    before = data[run_start(data, max(0, named.start - 1), ALNUM, 12) : named.end]
    if named.name.strength is Strength.FAINT and named.name.kind == "password":
        return named.name
    if (
        named.text == b"pass"
        and b" " in before.strip()
        and names.classify(before) == names.PASSWORD
    ):
        return names.PASSWORD
    if before.lower() in (b"my key", b"your key", b"our key"):
        return Name(Strength.MAYBE, named.name.kind)
    if named.text.lower() in (b"pass", b"secrets", b"passwords"):
        return Name(Strength.MAYBE, named.name.kind)
    if named.name.kind == "secret":
        return named.name._replace(strength=Strength.TOKEN)
    return named.name


def _read_spaced(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `--token X`, `ENV API_KEY X`, `PASSWORD 'X'`, a line of .netrc or a table's row."""
    named = name_at(data, at)
    if not named or not (link := _SPACES.match(data, named.end)):
        return
    value = value_at(data, link.end())
    if not value or (data[value.start] in b"-=" and value.end - value.start < 20):
        return
    if data.startswith((b"value=", b"Value:"), value.start):  # The rule for records reads on.
        return
    if _labels_nothing(data, named, link[0], value):
        return
    last = ends_line(data, value.after)
    name, syntax = _in_prose(data, named), Syntax.NEAR
    if data.endswith(b"=", 0, named.start):  # The word is itself a value: `--field=password X`.
        name = name._replace(strength=min(name.strength, Strength.MAYBE))
    if named.text.startswith(b"-"):
        sure = value.quoted or last or _COMMAND_GOES_ON.match(data, value.after)
        name, syntax = named.name, Syntax.CONFIG if sure else Syntax.SAID
    elif named.text in _ALWAYS or _DIRECTIVE.search(data, max(0, named.start - 90), named.start):
        name, syntax = named.name, Syntax.CONFIG if last or value.quoted else Syntax.SAID
    elif value.quoted and named.text.isupper() and name.kind == "password":
        syntax = Syntax.CONFIG
    elif _SUBCOMMAND.fullmatch(named.text):
        if not last:  # A user's name is next, then.
            return
        syntax = Syntax.APART
    elif last and named.text == b"secret":
        name = named.name
    elif len(link[0]) > 1 and name.strength >= Strength.TOKEN:
        syntax = Syntax.SAID
    if value.quoted and syntax is Syntax.CONFIG:
        syntax = Syntax.QUOTED
    yield from cut_if_secret(data, value, name, syntax)


def _labels_nothing(data: bytes, named: Named, gap: bytes, value: Value) -> bool:
    """Tell whether a name is a branch, a path, a macro or a row that no secret follows."""
    start = named.start
    if data.endswith(b"/", 0, start):
        if named.name.strength is Strength.MAYBE and named.text.islower():
            return True
        if _BRANCH.search(data, max(0, start - 30), start):
            return True
    if data.endswith(b"#define ", 0, start):
        return not value.quoted and b"_" in data[value.start : value.end]  # Another identifier.
    if data.endswith(b" !", 0, start):  # A YAML tag, which a secret's name follows.
        return True
    by_its_name = _BY_ITS_NAME.search(data, max(0, start - 20), named.end + len(gap))
    return bool(by_its_name) or (gap != b" " and columns.is_listing(data, start))


def _read_owned(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `PASSWORD ada = X`."""
    if (owner := _OWNER.match(data, at)) and not names.is_fact(owner[1]):
        yield from cut_if_secret(data, value_at(data, owner.end()), names.PASSWORD, Syntax.APART)


def _read_directive(data: bytes, at: int) -> Iterator[Cut]:
    start = data.index(b" ", at) + 1
    if (value := value_at(data, start)) and (value.quoted or ends_line(data, value.end)):
        yield from cut_if_secret(data, value, names.PASSWORD, Syntax.QUOTED)


def _read_afterwards(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `use X as the password`."""
    if not (phrase := _AFTERWARDS.match(data, at)):
        return
    if where := _WHERE.search(data, max(0, at - 70), at):  # "put X in the env as the key"
        yield from _before(data, where.start(), phrase[1])
    yield from _before(data, at, phrase[1])


def _before(data: bytes, at: int, role: bytes) -> Iterator[Cut]:
    end = run_start(data, at, b"\\\"'`", 8)
    start = run_start(data, end, _VALUE_CHARACTERS, 200)
    pieces = role.split()
    name = max(names.classify(b" ".join(pieces[:count])) for count in (1, 2, 3))
    value = bare_at(data, start) if start < end else None
    yield from cut_if_secret(data, value, name, Syntax.NEAR)


def _read_login(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `the credentials are admin / X`."""
    if login := _LOGIN.match(data, at):
        yield from cut_if_secret(data, value_at(data, login.end()), names.PASSWORD, Syntax.NEAR)


RULES = [
    Rule(_IT_IS.replace(b"{1,40}?", b"+") + b"[A-Za-z]{3}", _read_plain_words),
    Rule(rb"%s`?[\w.@-]+`? ?[/:]" % _LOGIN_START, _read_login),
    Rule(
        rb"(?:%s|(?i:phrase|jwt|access code))[`*\\\"]*" % _STRONG
        + rb"(?:(?: %s[ :]| \()[\w .'`@/():-]*|%s)?%s%s" % (_ABOUT, _WILL, _LINK, _NOT_A_WORD),
        _read_sentence,
        only_value=_ENDS_SENTENCE,
    ),
    Rule(
        rb"%s[`*]*%s+(?:(?:\||\xe2\x94\x82|\\+u2502)%s+)?%s"
        % (names.TRIGGER, SPACE, SPACE, _NOT_A_WORD),
        _read_spaced,
        only_value=ALWAYS,
    ),
    Rule(rb"(?i:password) [\w.@-]+ = %s" % _NOT_A_WORD, _read_owned),
    Rule(rb"password to [a-z]{6}", _read_set_to),
    Rule(rb"(?i:password|passphrase), %s" % _NOT_A_WORD, _read_in_commas),
    Rule(rb" pass is %s" % _NOT_A_WORD, _read_sentence),
    Rule(rb" key [\w-]{20}", _read_spaced, only_value=ALWAYS),
    Rule(
        rb"(?:password|PASSWORD|passphrase|-pass|-secret|_SECRET) +[a-z]",
        _read_spaced,
        only_value=ALWAYS,
    ),
    Rule(rb"(?:%s) \S" % b"|".join(_ALWAYS), _read_directive),
    Rule(
        rb" as password| (?:as|is|for) (?:the|my|our|your) "
        rb"(?i:(?:admin |root |db |database |wifi |new |api |access |auth |secret )?"
        rb"(?:password|token|key|secret))",
        _read_afterwards,
    ),
]
