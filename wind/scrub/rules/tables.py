"""Files and tables where a column's place says that it holds a secret."""

from collections.abc import Iterator
from itertools import cycle

from wind.scrub import names
from wind.scrub.names import Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules.parsing import Value, bare_at, cut_if_secret, ends_line
from wind.scrub.syntax import ALNUM, BLANK, Pattern, run_start
from wind.scrub.values import is_random
from wind.scrub.verdict.candidate import Syntax

_PGPASS = Pattern(
    rb":(?P<port>[1-9]\d{3,4}|\*):(?:[A-Za-z_][\w-]{0,63}|\*):(?:[A-Za-z_][\w.@-]{0,63}|\*):"
)
_HOST_CHARACTERS = ALNUM + b".*_-"
_SOURCE_FILE = Pattern(rb".*\.(?:py|[jt]sx?|go|rs|rb|c|h|cpp|java|php|txt|log|md|json|ya?ml|sh)")

_AWS_ID = Pattern(rb"A[KS]IA[A-Z0-9]{16}")
_NAMED_SECRET = Pattern(rb'\\*+", ?\\*+"SecretAccessKey\\*+": ?\\*+"[A-Za-z0-9+/]{40}\\*+"[,}]')
_AWS_SECRET = Pattern(rb"(?:(?<=\\[nt])|(?<![A-Za-z0-9+/\\]))[A-Za-z0-9+/]{40}(?![A-Za-z0-9+/=])")

_INSERT = Pattern(
    rb"""(?i:insert into )[\w."`\\]{1,80}+ ?\(([\w ,"`\\]{1,600}+)\)%s(?i:values)%s\("""
    % (BLANK, BLANK)
)
_SQL_CELL = Pattern(
    rb"%s(?:'([^'\n]{0,400}+)'|[\w.$?:-]{1,40}+(?:\(\))?)(?:,|\)(?:,%s\()?)" % (BLANK, BLANK)
)


def _read_pgpass(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the password in a line of .pgpass: `host:port:database:user:password`."""
    at = max(0, run_start(data, at, b"0123456789", 5) - 1)
    host = data[run_start(data, at, _HOST_CHARACTERS, 200) : at]
    if host and not host.isdigit() and not _SOURCE_FILE.fullmatch(host):
        fields = _PGPASS.match(data, at)
        if fields and (value := bare_at(data, fields.end())):
            last = ends_line(data, value.end) or data[value.end] in b"\\\"'"
            # After any other number, this may be a line of grep's output or of a log.
            sure = last and (b"43" in fields["port"] or fields["port"] == b"*")
            if sure or b":" not in data[value.start : value.end]:
                syntax = Syntax.ENV if sure else Syntax.CONFIG if last else Syntax.NEAR
                yield from cut_if_secret(data, value, names.PASSWORD, syntax)


def _read_aws_pair(data: bytes, at: int) -> Iterator[Cut]:
    """Cut an AWS secret key, which has no prefix, where it follows its id."""
    if found := _AWS_ID.match(data, at):
        for secret in _AWS_SECRET.compiled.finditer(data, found.end(), found.end() + 200):
            text = secret[0]
            if is_random(text) and not text.islower() and b"EXAMPLE" not in text:
                yield Cut(*secret.span(), "aws-secret-key")


def _is_named_next(data: bytes, at: int) -> bool:
    """Tell whether the key follows under its name, where the rule for assignments cuts it."""
    return bool(_NAMED_SECRET.match(data, at))


def _read_insert(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the values that an INSERT gives to sensitive columns."""
    if not (insert := _INSERT.match(data, at)):
        return
    classes, at = [names.classify(column) for column in insert[1].split(b",")], insert.end()
    for name in cycle(classes) if max(classes).strength >= Strength.TOKEN else ():
        if not (cell := _SQL_CELL.match(data, at)):
            return
        if cell[1] and name.strength >= Strength.TOKEN:
            yield from cut_if_secret(
                data, Value(*cell.span(1), True, cell.end()), name, Syntax.QUOTED
            )
        at = cell.end()


RULES = [
    Rule(rb"(?i:insert into )", _read_insert),
    # A trigger for each last character of a port, since hyperscan is slow without a literal.
    *(Rule(rb"[%c]:[A-Za-z_*][\w-]*:[\w.@*-]+:" % last, _read_pgpass) for last in b"0123456789*"),
    Rule(rb"A[KS]IA[A-Z0-9]{16}", _read_aws_pair, _is_named_next),
]
