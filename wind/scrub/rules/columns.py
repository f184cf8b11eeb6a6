"""Tables, however they are divided or aligned: the cells of a telling column or row."""

from collections.abc import Iterator
from typing import NamedTuple

from wind.scrub import names
from wind.scrub.names import NOTHING, Name, Strength
from wind.scrub.rule import Cut, Rule
from wind.scrub.rules.lines import Line, line_at
from wind.scrub.rules.parsing import Value, cut_if_secret, name_at, value_at
from wind.scrub.syntax import ANY_BREAK, BLANK, ODD_PAIR, QUOTE, Pattern, words
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.vocabulary import GRAMMAR

_BAR = rb"\||\xe2\x94[\x82\x83]|\xe2\x95\x91"
_GAP = Pattern(rb" {2,}|\t")
_SPACE = Pattern(rb"\s+")
_TAB, _COMMA = Pattern(rb"\t"), Pattern(rb",")
_DIVIDERS = (Pattern(_BAR), _TAB, Pattern(rb";"), _COMMA, _GAP)
_QUOTED_CELL = Pattern(rb'"[^"]*+"')
_TITLE = Pattern(rb"(?:#|[A-Za-z(\x80-\xff](?:[A-Za-z_ ()?\x80-\xff-]|\.?\d(?!\w)|[./]){0,40}+)?")
_RULER = Pattern(rb"(?:[-+|:= ]|\xe2[\x94\x95].)+")
_PADDING = b" \t`\"'*"
_VALUE_TITLES = words("value values val old new before after current default")
_COPY = Pattern(rb"COPY \S+ \((.*)\) FROM stdin;")

_BETWEEN_CELLS = (
    rb"[`*]{0,2}%s?(?: *+(?:%s|\\++u2502) *+|[,;]| {2,}+|(?:\t|\\++t)++| ?\.{3,}+ ?|%s)"
    % (QUOTE, _BAR, rb"</\w{1,6}>%s(?:<\w{1,6}(?: [^<>]{0,80})?>){1,2}" % BLANK)
)
_TO_VALUE = Pattern(
    rb"%s(?P<words>(?:[A-Za-z][A-Za-z_-]{0,20}+%s){0,2})" % (_BETWEEN_CELLS, _BETWEEN_CELLS)
)
_FIELD = Pattern(rb"[A-Za-z_]{2,40}+:")
_ENDS_ROW = Pattern(rb'(?:[ `]|%s|\\++u2502)*+(?:[\r\n"<]|\\++[rn"]|\Z)' % _BAR)
_ENDS_CELL = Pattern(rb"%s|%s" % (_BETWEEN_CELLS, _ENDS_ROW.source))
_LISTS_FACTS = Pattern(
    rb"(?:NAME|Name|REPOSITORY)(?:  |\t|\\+t| \|)(?![^\n\\]{0,200}(?:VALUE|Value))"
    rb"(?:[A-Za-z |\t]|\\+t){0,120}?"
    rb"\b(?:DIGEST|ID|VERSION|HASH|SHA|STATUS|READY|AGE|Id|Digest|Version)\b"
)


class Cell(NamedTuple):
    start: int
    end: int
    text: bytes


class Heading(NamedTuple):
    titles: list[Cell]
    divider: Pattern
    columns: list[Name]  # What each title says of its cells.
    values: list[bool]  # Whether each is a title like `value`, so that the row has the name.


def read(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the cells under a telling title, and those under `value` in a row with a telling name."""
    line = line_at(data, at)
    if not (heading := _heading(line.text)):
        return
    for row in line.following():
        if _RULER.fullmatch(row.text):
            if heading.divider is _GAP and len(row.text.split()) == len(line.text.split()):
                heading = _heading(line.text, (_SPACE,)) or heading  # Each word is underlined.
            continue
        columns, values = heading.columns, heading.values
        if not (cells := _row(row, heading)) or _ends_table(row, cells, heading):
            return
        labels = (cell.text for cell, value in zip(cells, values, strict=True) if not value)
        own = max(map(_row_name, labels), default=NOTHING) if any(values) else NOTHING
        for cell, column, is_value in zip(cells, columns, values, strict=True):
            name = max(own, column) if is_value else column
            if name.strength >= Strength.MAYBE:
                value = Value(cell.start, cell.end, False, cell.end)
                syntax = _syntax(cell, name, heading)
                yield from row.in_source(cut_if_secret(row.text, value, name, syntax))


def _syntax(cell: Cell, name: Name, heading: Heading) -> Syntax:
    if heading.divider is _SPACE or b" " in cell.text:
        return Syntax.APART
    word = cell.text.isalpha() and name.kind == "password" and not name.ambiguous
    return Syntax.CONFIG if word else Syntax.SAID


def _heading(line: bytes, dividers: tuple[Pattern, ...] = _DIVIDERS) -> Heading | None:
    """Read `line` as a heading that has a telling title, or one like `value`."""
    if copy := _COPY.fullmatch(line):  # A PostgreSQL dump, whose rows have tabs.
        titles, divider = _cells(copy[1], _COMMA), _TAB
    else:
        divider = next((each for each in dividers if each.search(line.strip())), _SPACE)
        titles = _cells(line, divider)
    if len(titles) < 2 or not all(_TITLE.fullmatch(title.text) for title in titles):
        return None
    if line.endswith(b",") or (divider is _SPACE and GRAMMAR & set(line.lower().split())):
        return None  # Code, or a sentence.
    columns = [_column_name(title.text) for title in titles]
    values = [bool(_VALUE_TITLES & set(names.split(title.text)[-1:])) for title in titles]
    telling = any(values) or max(columns).strength >= Strength.MAYBE
    return Heading(titles, divider, columns, values) if telling else None


def _ends_table(row: Line, cells: list[Cell], heading: Heading) -> bool:
    """Tell whether a row is another heading, which is read by itself, or a like line of code."""
    first = heading.titles[0].text
    if cells[0].text == first and (heading.divider is _SPACE or b" " in first):
        return True
    other = _heading(row.text)
    return other is not None and (any(other.values) or not any(heading.values))


def _cells(line: bytes, divider: Pattern) -> list[Cell]:
    masked = _QUOTED_CELL.compiled.sub(lambda quoted: b"x" * len(quoted[0]), line)
    edges = [edge for each in divider.compiled.finditer(masked) for edge in each.span()]
    cells = []
    for start, end in zip([0, *edges[1::2]], [*edges[::2], len(line)], strict=True):
        text = line[start:end].strip(_PADDING)
        start = line.find(text, start)
        cells.append(Cell(start, start + len(text), text))
    return [cell for cell in cells if cell.text] if divider in (_GAP, _SPACE) else cells


def _row(row: Line, heading: Heading) -> list[Cell]:
    """Return the cell under each title, or nothing if the line is no row of this table."""
    titles, cells = heading.titles, _cells(row.text, heading.divider)
    if len(cells) == len(titles):
        return cells
    if heading.divider not in (_GAP, _SPACE):
        return []
    if len(pieces := _cells(row.text, _SPACE)) == len(titles):
        return pieces
    if len(cells) == len(titles) + 1 and cells[0].text.isdigit():  # The rows are numbered.
        return cells[1:]
    aligned = len(cells) > 1 and (heading.divider is _GAP or b"  " in row.text.strip())
    return [_under(title, pieces) for title in titles] if aligned else []


def _under(title: Cell, pieces: list[Cell]) -> Cell:
    """Find the piece that lies under `title`, whether the column is set left, right or centred."""
    best = max(pieces, key=lambda piece: min(piece.end, title.end) - max(piece.start, title.start))
    return best if best.start < title.end and best.end > title.start else Cell(0, 0, b"")


def _column_name(title: bytes) -> Name:
    if names.ends_in_fact(title):
        return NOTHING
    name = names.in_phrase(title)
    # A column of secrets may hold only their names.
    vague = name.ambiguous and name.kind == "secret"
    return name._replace(strength=Strength.MAYBE) if vague else name


def _row_name(cell: bytes) -> Name:
    return names.in_phrase(cell) if len(cell) < 80 and cell.count(b" ") < 3 else NOTHING


def _read_row(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `DB_PASSWORD,X` and `| API_TOKEN | string | X |`, where no heading is in sight."""
    named = name_at(data, at)
    if not named or named.name.strength < Strength.TOKEN:
        return
    if not (gap := _TO_VALUE.match(data, named.end)) or not (value := value_at(data, gap.end())):
        return
    divider = gap[0][-1:]
    if not value.quoted and divider in b",;|" and divider in data[value.start : value.end]:
        end = data.index(divider, value.start)
        value = Value(value.start, end, False, end)
    if _FIELD.match(data, value.start):
        return
    ending = _ENDS_ROW if gap["words"] else _ENDS_CELL
    if ending.match(data, value.after) and not is_listing(data, named.start):
        yield from cut_if_secret(data, value, named.name, Syntax.APART)


def is_listing(data: bytes, at: int) -> bool:
    """Tell whether a heading above says that this row gives facts about a secret, not its value."""
    headings = _LISTS_FACTS.compiled.finditer(data, max(0, at - 600), at)
    return any(data.find(b"$ ", one.end(), at) < 0 for one in headings)  # No command since.


_TITLES = (
    rb"(?i:password|passwd|passphrase|secret|token|(?:api|access|license|private)[ _-]?key)"
    rb"|VALUE|Value|PASS|PWD|KEY"
)
_DIVIDER = rb"""(?:[\\"]*[,;][\\"A-Za-z]|  | *[|\t\xe2]| *\\+(?:t|u25))"""
_REST = rb"""(?:[\w ,;|\t#/()"\x80-\xff-]|\\+["tu])*"""
_BEFORE = (
    rb"""(?:[,;] ?\\{0,16}"?|[A-Za-z]  {1,40}|[|\t\x82\x83\x91] {0,80}|\\t|\\u25.. {0,80})"""
    rb"(?:[A-Za-z]{1,16}[ _]?)?"
)
RULES = [
    Rule(rb"(?:%s)(?: ?\(\w+\)| \w+)?%s%s%s" % (_TITLES, _DIVIDER, _REST, ANY_BREAK), read),
    Rule(rb"""%s(?:%s)[ \\"]*%s""" % (_BEFORE, _TITLES, ANY_BREAK), read),
    Rule(rb"\| value |(?:name|key),value[a-z_,]*%s|(?:\t|\\t)value" % ANY_BREAK, read),
    Rule(
        rb"(?i:(?:user|username|login|email),? password),? \w|[nN]ame Password"
        rb"|(?i:old  +new|before  +after)|\) FROM stdin;",
        read,
    ),
    Rule(
        rb"(?:%s)(?:[`*\\\"]*(?:[,;]|  +| *(?:\||\xe2\x94\x82|\\+u2502) *|\t|\\+t| ?\.\.\.+ ?)"
        rb"(?:[A-Za-z_-]+(?:[,;\t| ]|\xe2\x94\x82|\\+t|\\+u2502)+)*[\\\"`]*"
        rb"[^\s\\\"(]*%s|</t[dh]>|</dt>)" % (_TITLES, ODD_PAIR),
        _read_row,
    ),
]
