"""Files and tables where a column's place says that it holds a secret."""

from collections.abc import Iterator
from itertools import cycle

from wind.scrub import names
from wind.scrub.names import Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules.parsing import Value, bare_at, cut_if_secret, ends_line
from wind.scrub.syntax import ALNUM, BLANK, BREAK, MARGIN, Pattern, possessive, run_start
from wind.scrub.values import is_random
from wind.scrub.verdict.candidate import Syntax

_PGPASS = Pattern(
    rb":(?P<port>[1-9]\d{3,4}|\*):(?:[A-Za-z_][\w-]{0,63}|\*):(?:[A-Za-z_][\w.@-]{0,63}|\*):"
)
_HOST_CHARACTERS = ALNUM + b".*_-"
_SOURCE_FILE = Pattern(rb".*\.(?:py|[jt]sx?|go|rs|rb|c|h|cpp|java|php|txt|log|md|json|ya?ml|sh)")

_AWS_ID = Pattern(rb"A[KS]IA[A-Z0-9]{16}")
_AWS_SECRET = Pattern(rb"(?:(?<=\\[nt])|(?<![A-Za-z0-9+/\\]))[A-Za-z0-9+/]{40}(?![A-Za-z0-9+/=])")

_REST_OF_ROW = Pattern(possessive(rb'[^\r\n\\"]|\\++[tu]', b"{0,600}"))
_ROW = Pattern(BREAK)
_RULER = Pattern(rb"%s[-+|:= ]+" % MARGIN)
_HEADING = Pattern(rb"-?[A-Za-z][\w .-]{0,40}|-?")
_INSERT = Pattern(
    rb"""(?i:insert into )[\w."`\\]{1,80}+ ?\(([\w ,"`\\]{1,600}+)\)%s(?i:values)%s\("""
    % (BLANK, BLANK)
)
_SQL_CELL = Pattern(
    rb"%s(?:'([^'\n]{0,400}+)'|[\w.$?:-]{1,40}+(?:\(\))?)(?:,|\)(?:,%s\()?)" % (BLANK, BLANK)
)
_TITLE = rb"(?:password|secret|token|(?:api|access)[ _]?key)"
_ROW_CHARACTERS = ALNUM + b" _.,|-"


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


def _read_column(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the cells under a sensitive heading, in CSV, Markdown or a SQL client's output."""
    if not (rest := _REST_OF_ROW.match(data, at)) or not _ROW.match(data, rest.end()):
        return
    heading = data[run_start(data, at, _ROW_CHARACTERS, 300) : rest.end()]
    divider = b"|" if b"|" in heading else b","
    titles = heading.split(divider)
    if (divider == b"," and b", " in heading) or not all(
        _HEADING.fullmatch(title.strip()) for title in titles
    ):
        return
    classes = [names.classify(title) for title in titles]
    columns = [each for each in enumerate(classes) if each[1].strength >= Strength.TOKEN]
    at = rest.end()
    while (
        columns and (row := _ROW.match(data, at)) and (rest := _REST_OF_ROW.match(data, row.end()))
    ):
        cells, at = rest[0].split(divider), rest.end()
        if _RULER.fullmatch(rest[0]):
            continue
        if len(cells) != len(titles) or any(
            cells[i].strip() == titles[i].strip() for i, _ in columns
        ):
            return
        if any(
            names.classify(cell).strength >= Strength.TOKEN and _is_title(cell) for cell in cells
        ):
            return  # Another heading: its own trigger reads on from here.
        for index, name in columns:
            cell = cells[index]
            start = rest.start() + sum(map(len, cells[:index])) + index
            start += len(cell) - len(cell.lstrip(b" `"))
            end = start + len(cell.strip(b" `"))
            yield from cut_if_secret(data, Value(start, end, False, end), name, Syntax.SAID)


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


def _is_title(cell: bytes) -> bool:
    return bool(_HEADING.fullmatch(cell.strip())) and not any(map(cell.count, b"0123456789"))


RULES = [
    Rule(rb"(?i:insert into )", _read_insert),
    # A trigger for each last character of a port, since hyperscan is slow without a literal.
    *(Rule(rb"[%c]:[A-Za-z_*][\w-]*:[\w.@*-]+:" % last, _read_pgpass) for last in b"0123456789*"),
    Rule(rb"A[KS]IA[A-Z0-9]{16}", _read_aws_pair),
    Rule(
        rb"(?i:%s(?: *\||,[a-z])|[,|] ?(?:[a-z]+[ _]){0,2}%s *(?:\r?\n|\\+[rn]))"
        % (_TITLE, _TITLE),
        _read_column,
    ),
]
