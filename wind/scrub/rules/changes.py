"""An old value and a new one, as plans, diffs and audit logs show them."""

from collections.abc import Iterator

from wind.scrub import names
from wind.scrub.names import Name
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules.parsing import Value, bare_at, cut_if_secret, name_at, value_at
from wind.scrub.syntax import ODD_PAIR, QUOTE, SPACES, Pattern
from wind.scrub.verdict.candidate import Syntax

_ARROWS = rb"(?:--?>|==?>|\xe2\x86\x92|\xe2\x87\x92|\\+u2192|\\+u21[dD]2)"
_ARROW = Pattern(rb"%s%s%s| (?:to|with|REPLACE) |, now |-\] ?\{\+" % (SPACES, _ARROWS, SPACES))
_FROM = rb"(?: (?:was |has been )?(?:changed|updated|rotated|replaced|reset))?"
_LINK = Pattern(
    rb"%s?\]?(?:(?: for \S{1,40})?%s(?::| from) | *+[:=] *+(?:was )?| ++)(?:\[-)?" % (QUOTE, _FROM)
)
_NO_VALUE = Pattern(rb"%s%s|\([\w ]{1,30}\)|<[\w ]{1,30}>" % (QUOTE, QUOTE))
_END = Pattern(rb"%s|-\]|\+\}" % _ARROWS)


def both_values(data: bytes, at: int, name: Name) -> Iterator[Cut]:
    """Cut X and Y in `X -> Y`, which starts at `at`."""
    absent = _NO_VALUE.match(data, at)
    old = None if absent else _value(data, at)
    arrow = _ARROW.match(data, absent.end() if absent else old.after if old else at)
    for value in (old, _value(data, arrow.end())) if arrow else ():
        syntax = Syntax.SAID if value and value.quoted else Syntax.APART
        yield from cut_if_secret(data, value, name, syntax)


def _value(data: bytes, at: int) -> Value | None:
    value = value_at(data, at)
    return value if not value or value.quoted else bare_at(data, at, _END)


def _read(data: bytes, at: int) -> Iterator[Cut]:
    if (named := name_at(data, at)) and (link := _LINK.match(data, named.end)):
        yield from both_values(data, link.end(), named.name)


RULES = [
    Rule(
        rb"""%s(?:[\\"'\]]*(?: [a-z]+)* *[:= ] *(?:\([a-z ]+\)|[^\s(]+) *(?:%s|\{\+)"""
        rb"""|:? was \S+, now """
        rb"""|(?: for \S+)?%s from \S+ to | \S*%s\S* with )"""
        % (names.STRONG, _ARROWS, _FROM, ODD_PAIR),
        _read,
    )
]
