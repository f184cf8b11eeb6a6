"""A long random value soon after a sensitive name, in a syntax that no other rule knows.

Here the value has to speak for itself, so these rules need to know little of what lies between.
"""

from collections.abc import Iterator

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import ALWAYS, Cut, Rule
from wind.scrub.rules.parsing import (
    NEXT_LINE,
    Named,
    Value,
    cut_if_secret,
    ends_line,
    is_next_key,
    name_at,
    value_at,
)
from wind.scrub.syntax import ALNUM, BASE64, NEWLINE, QUOTE, Pattern, run_start
from wind.scrub.values import is_structural
from wind.scrub.verdict.candidate import Syntax

_SENSITIVE = rb"(?i:password|passphrase|secret|token|(?:api|access|private|secret)[ _]?key)"
_BREAK = rb'(?:%s|\\*", ?\\*")' % NEWLINE
_LAST_WORD = rb"(?:PASSWORD|_PASS|SECRET|TOKEN|KEY|[_/]password|(?:[_/]|auth )token)"

_WORDS = Pattern(rb"[,.!?]?(?: [A-Za-z][a-z']{0,11}[,.:]?){1,10}(?: -)? ")
# Whatever declares the name, one assignment, and whatever wraps the literal.
_EXPRESSION = Pattern(
    rb"""(?:(?:[^\n\\"'`=,()]|\([\w -]{0,30}+\)){0,50}=(?!=)[^\n\\"'`=,;]{0,70}?"""
    rb"|\{|, )(?=[b@]?%s)" % QUOTE
)
_OTHERWISE = Pattern(rb" : (?=%s)" % QUOTE)
_REMARK = Pattern(rb" ?\([\w ,-]{1,40}+\) ?= ?")
_INTRODUCTION = Pattern(rb"""(?:[ ,][A-Za-z ,.'`/()-]{0,80}+)?: ?""")
_ASKED_FOR = Pattern(rb"""(?:echo (?:\\*")?\$\{?|printenv |cat [\w./~-]{0,80}| auth )\Z""")
_PRINTED = Pattern(rb"""(?:[$%>#] echo (?:\\*")?\$\{?|printenv )\Z""")
_HEREDOC = Pattern(
    rb"cat ?> ?(?:[\w.~$-]{0,60}+/){0,8}([\w.-]{1,60}+) ?<<-? ?(?:\w{1,20}+|%s\w{1,20}+%s)"
    % (QUOTE, QUOTE)
)
# Fixed words keep the scan fast.
_CALLED = (
    rb"(?i:[#/] (?:the |my )?(?:secret|token|password|key(?:[\r\n\\\"]|$))"
    rb"|(?:api|access|private|secret) key|(?:jwt|client|signing|webhook|api|app) secret"
    rb"|(?:api|access|auth|bot|bearer) token)"
)
_COMMENT = Pattern(
    rb"""["'][^\n\\"'#]{0,80}? (?:#|//) ((?:[\w'-]{1,20} ){0,4}?%s(?: [A-Za-z]{1,12})?)\b"""
    % (rb"(?:%s|key)" % _SENSITIVE)
)
_ALPHABET = Pattern(rb"(?i)abcdefgh")
_CLOSING = Pattern(rb'\}?(?:\\*+"(?!,))?')


def _read_words(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `the token that you asked me about, X`."""
    if (named := name_at(data, at)) and (gap := _WORDS.match(data, named.end)):
        yield from _beyond(data, gap[0], value_at(data, gap.end()), named, Strength.FAINT)


def _read_literal(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `secret: &[u8] = encoder.encode("X")`."""
    if not (named := name_at(data, at)):
        return
    if gap := _REMARK.match(data, named.end) or _EXPRESSION.match(data, named.end):
        value = value_at(data, gap.end())
        other = _OTHERWISE.match(data, value.after) if value else None
        for each in (value, value_at(data, other.end()) if other else None):
            if each and not is_structural(data[each.start : each.end]):
                yield from _beyond(data, gap[0], each, named, Strength.MAYBE)


def _read_below(data: bytes, at: int) -> Iterator[Cut]:
    """Cut a value on a line to itself, after `Your new token is:` or `echo $TOKEN`."""
    if not (named := name_at(data, at)):
        return
    gap = _INTRODUCTION.match(data, named.end)
    if not gap and _ASKED_FOR.search(data, max(0, named.start - 90), named.start):
        gap = _CLOSING.match(data, named.end)
    if gap and (line := NEXT_LINE.match(data, gap.end())):
        value = value_at(data, line.end())
        if value and ends_line(data, value.after):
            # After a prompt, the next line is output. In a script, it is another command.
            printed = _PRINTED.search(data, max(0, named.start - 20), named.start)
            strength = named.name.strength if printed else Strength.MAYBE
            yield from _beyond(data, gap[0], value, named, strength)


def _read_written(data: bytes, at: int) -> Iterator[Cut]:
    """Cut a value on a line to itself, after `cat > token.txt <<EOF`."""
    if (command := _HEREDOC.match(data, at)) and (line := NEXT_LINE.match(data, command.end())):
        name = names.classify(command[1].removesuffix(b".txt"))
        value = value_at(data, line.end())
        if name.strength < Strength.TOKEN or not value or not ends_line(data, value.after):
            return
        if b"=" not in data[value.start : value.end - 2]:
            yield from cut_if_secret(data, value, Name(Strength.MAYBE, name.kind), Syntax.NEAR)


def _read_commented(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `connect("X")  # API key`."""
    floor = max(0, at - 160)
    at = max(data.rfind(b'"', floor, at), data.rfind(b"'", floor, at))
    if at < 0 or not (comment := _COMMENT.match(data, at)) or names.has_label(comment[1]):
        return
    name = names.classify(comment[1])
    end = run_start(data, at, b"\\", 16)
    start = run_start(data, end, BASE64 + b"_=.-", 512)
    quoted = data.endswith((b'"', b"'"), 0, start)
    if quoted and not is_structural(data[start:end]):
        strength = Strength.MAYBE if name.strength >= Strength.TOKEN else Strength.FAINT
        name = Name(min(strength, name.strength), name.kind)
        yield from cut_if_secret(data, Value(start, end, True, at + 1), name, Syntax.NEAR)


def _beyond(
    data: bytes, gap: bytes, value: Value | None, named: Named, strength: Strength
) -> Iterator[Cut]:
    if not value or named.name.strength < Strength.TOKEN or names.has_label(gap):
        return
    if names.follows_owner(data, value.start):
        return
    before = data[run_start(data, named.start, ALNUM + b" ", 30) : named.start]
    if b"commit" not in before and not _ALPHABET.search(data, value.start, value.end):
        yield from cut_if_secret(data, value, Name(strength, named.name.kind), Syntax.NEAR)


RULES = [
    Rule(rb"cat ?> ?[\w.~$/-]+ ?<<", _read_written),
    Rule(_CALLED, _read_commented),
    Rule(
        rb"%s[,.!?]? [A-Za-z ',.:-]* [\\\"'`]*[\w+/-]{20}" % _SENSITIVE,
        _read_words,
        only_value=ALWAYS,
    ),
    Rule(
        rb"""%s(?:[^\n\\"'`=,]*=[^\n\\"'`=,;]*|\{|, )%s[\w+/-]{16}""" % (_SENSITIVE, QUOTE),
        _read_literal,
    ),
    Rule(rb"%s ?\([\w ,-]+\) ?= ?[\w+/-]{16}" % _SENSITIVE, _read_literal),
    Rule(rb"%s[ ,][A-Za-z ,.'`/()-]*: ?%s" % (_SENSITIVE, _BREAK), _read_below),
    Rule(
        rb"""%s[}\\"]*%s""" % (_LAST_WORD, _BREAK),
        _read_below,
        is_next_key,
    ),
]
