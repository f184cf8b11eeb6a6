"""A value that goes on: in a list, in joined strings, or on the lines below its name."""

from collections.abc import Iterator

from wind.scrub.names import Name
from wind.scrub.rule import Cut
from wind.scrub.rules.parsing import NEXT_LINE, Value, cut_if_secret, ends_line, value_at
from wind.scrub.syntax import BLANK, LINE_END, NEWLINE, QUOTE, Pattern
from wind.scrub.values import is_random
from wind.scrub.verdict.candidate import Syntax

_NEXT_ITEM = Pattern(rb", ?(?=%s)" % QUOTE)
_WORDS = Pattern(rb"[a-z]{2,12}(?: [a-z\d]{2,12}){2,23}(?=[ \t]*+%s)" % LINE_END)
_KEY_END = Pattern(rb"[ \t]*:")
_JOINT = Pattern(rb" ?(?:[+.]|->|\\{1,16}?(?=%s))%s(?:\+ )?(?=%s)" % (NEWLINE, BLANK, QUOTE))
_MOST_STRINGS = 200


def is_key(data: bytes, value: Value) -> bool:
    """Tell whether `value` is really the name of the next entry."""
    return bool(_KEY_END.match(data, value.after))


def phrase_at(data: bytes, at: int) -> Value | None:
    """Read unquoted words that fill the rest of the line."""
    phrase = _WORDS.match(data, at)
    return Value(at, phrase.end(), True, phrase.end()) if phrase else None


def strings(data: bytes, at: int, name: Name) -> Iterator[Cut]:
    """Cut more strings of the same value, or the value that takes its place."""
    for _ in range(_MOST_STRINGS):
        joint = _JOINT.match(data, at)
        if not joint or not (value := value_at(data, joint.end())):
            return
        if is_key(data, value) or not is_random(data[value.start : value.end]):
            return
        yield from cut_if_secret(data, value, name, Syntax.NEAR)
        at = value.after


def items(data: bytes, at: int, name: Name) -> Iterator[Cut]:
    """Cut the items of a list, up to the first that is no secret."""
    while value := value_at(data, at):
        cuts = list(cut_if_secret(data, value, name, Syntax.SAID))
        yield from cuts
        if not cuts or not (comma := _NEXT_ITEM.match(data, value.after)):
            return
        at = comma.end()


def lines(data: bytes, at: int, name: Name, *, block: bool) -> Iterator[Cut]:
    """Cut a value on the next line, a list of them, or the lines of a YAML `block` scalar."""
    first = b""
    while (line := NEXT_LINE.match(data, at)) and (value := value_at(data, line.end())):
        text = data[value.start : value.end]
        value = (block and phrase_at(data, line.end())) or value
        if _is_another_entry(data, value, block=block):
            return
        if first and block and (line["margin"] or is_random(text)):
            cuts = [Cut(value.start, value.end, name.kind, first)]
        elif first and not (value.quoted or line["item"]):
            return
        else:
            loose = Syntax.SAID if line["margin"] or value.quoted else Syntax.NEAR
            cuts = list(cut_if_secret(data, value, name, Syntax.QUOTED if block else loose))
        if not cuts:
            return
        yield from cuts
        first, at = first or text, value.after + data.startswith(b",", value.after)


def _is_another_entry(data: bytes, value: Value, *, block: bool) -> bool:
    """Tell whether the line holds a key, a statement or a sentence, and not one value."""
    if is_key(data, value):
        return True
    assigns = not block and b"=" in data[value.start : value.end].rstrip(b"=")
    return not value.quoted and (assigns or not ends_line(data, value.end))
