"""Describes a value and its context as a set of short labels, each of which can have a weight.

After a change here, or to what this calls, train the weights again.
"""

from collections.abc import Collection, Iterable, Iterator

from wind.scrub import names
from wind.scrub.classifier import generated, shapes, terms
from wind.scrub.classifier.context import Context
from wind.scrub.classifier.terms import SECRET_ROLES, words_of
from wind.scrub.syntax import Pattern

_DISTANCES = (0, 1, 2, 2, 4, 4, 4, 7)  # In terms, by groups.
_LETTERS = Pattern(rb"[A-Za-z\x80-\xff]++|\d++")
_BORDERS = (Pattern(rb"\||\xe2\x94[\x82\x83]|\t++|[,;]"), Pattern(rb"  ++"), Pattern(rb" ++"))


def of(value: bytes, context: Context) -> set[bytes]:
    value = generated.as_token(value)
    shape = shapes.of(value)
    before, after = terms.of(context.before), terms.of(context.after)
    above, below = _worded(context.above), _worded(context.below)
    heading = terms.of(_heading(context))
    left, right = _outline(context.before[-40:])[-4:], _outline(context.after[:40])[:3]
    own_roles = terms.roles(before)[::-1]
    label = (own_roles[0] or b"plain") if before else b"none"
    layout = b"%s %s" % (label, left.rstrip(b' "')[-1:])
    roles = [
        *_nearest(b"line", _by_distance(own_roles)),
        *_nearest(b"rest", _by_distance(terms.roles(after))),
        *_nearest(b"above", _by_line(terms.roles(line)[::-1] for line in above)),
        *_nearest(b"below", _by_line(map(terms.roles, below))),
        *_nearest(b"heading", _by_distance(terms.roles(heading)[::-1])),
        *_nearest(b"field", _by_distance(terms.roles(terms.of(context.field)))),
    ]
    return {
        b"always",
        *shapes.features(value),
        *(b"left " + left[-size:] for size in (1, 2, 3, 4)),
        *(b"right " + right[:size] for size in (1, 2, 3)),
        b"around %s %s" % (left[-2:], right[:1]),
        b"alone %d & %s" % (not before and not after, shape),
        b"layout " + layout,
        b"layout %s & %s" % (layout, shape),
        b"sequence " + b" ".join(role or b"plain" for role in own_roles[:3]),
        *roles,
        *(b"%s & %s" % (role, other) for role in roles for other in (shape, layout)),
        *_label(before, shape, left),
        *_words(before, after, above, below),
        *_bag(b"heading", heading),
    }


def of_rules(value: bytes, families: Collection[bytes]) -> set[bytes]:
    """Describe which families of rules have cut the value."""
    said = [b"rules %d" % min(len(families), 2), *(b"rule " + family for family in families)]
    return {*said, *(b"%s & %s" % (one, shapes.of(value)) for one in said)}


def kind(context: Context) -> str:
    """Name the kind of secret after the nearest telling word."""
    lines = [terms.of(context.before)[::-1], terms.of(context.after), *_worded(context.above)]
    kinds = (names.in_phrase(term).kind for line in lines for term in line)
    return next(filter(None, kinds), "credential")


def _worded(lines: Iterable[bytes]) -> list[list[bytes]]:
    return list(filter(None, map(terms.of, lines)))


def _outline(text: bytes) -> bytes:
    """Reduce text to its punctuation, with `a` for each word or number."""
    pieces = _LETTERS.compiled.sub(b"a", text).replace(b"'", b'"').split()
    edges = (b" " * (bool(pieces) and edge.isspace()) for edge in (text[:1], text[-1:]))
    return b" ".join(pieces).join(edges)


def _label(before: list[bytes], shape: bytes, left: bytes) -> Iterator[bytes]:
    """Describe the last word before the value. Its ending tells `bindpw` and `wpakey`."""
    for word in words_of(before[-1])[-1:] if before else ():
        yield from (b"%s & %s" % (word, other) for other in (shape, left.rstrip(b' "')[-1:]))
        yield from (b"ending " + word[-size:] for size in (2, 3, 4) if word.isascii())


def _words(
    before: list[bytes], after: list[bytes], above: list[list[bytes]], below: list[list[bytes]]
) -> Iterator[bytes]:
    yield from _positions(b"before", before[:-4:-1])
    yield from _positions(b"after", after[:2])
    yield from _bag(b"first", before[:1])
    yield from _bag(b"line", before[-12:])
    yield from _bag(b"rest", after[:10])
    for line in above[:1]:
        yield from _bag(b"previous", line[-14:])
        if not before:
            yield from _positions(b"announced", line[:-3:-1])
            yield from _bag(b"introduced", line[-14:])
    for line in above[1:4]:
        yield from _bag(b"above", line[-10:])
    for line in below[:2]:
        yield from _bag(b"below", line[:8])


def _bag(place: bytes, found: list[bytes]) -> list[bytes]:
    start = place + b": "
    return [start + word for term in found for word in words_of(term)]


def _positions(side: bytes, nearest_first: list[bytes]) -> Iterator[bytes]:
    for distance, term in enumerate(nearest_first, 1):
        yield b"%s %d: %s" % (side, distance, words_of(term)[-1])
    yield from _bag(side, nearest_first[:1])
    pair = [word for term in nearest_first[1::-1] for word in words_of(term)][-2:]
    yield b"%s both: %s" % (side, b" ".join(pair))


def _by_distance(roles: list[bytes]) -> list[tuple[bytes, int]]:
    return [(role, _DISTANCES[min(at, 7)]) for at, role in enumerate(roles) if role]


def _by_line(lines: Iterable[list[bytes]]) -> list[tuple[bytes, int]]:
    return [(role, min(at, 2)) for at, line in enumerate(lines) for role in line if role]


def _nearest(place: bytes, roles: list[tuple[bytes, int]]) -> Iterator[bytes]:
    """Tell how far away each role first is, or that another value comes before it."""
    seen: set[bytes] = set()
    for role, distance in roles:
        is_crossed = b"value" in seen
        for name in (role, b"any secret") if role in SECRET_ROLES else (role,):
            if name not in seen and name != b"value":
                yield b"%s %s %s" % (place, name, b"crossed" if is_crossed else b"%d" % distance)
                if seen <= {b"value", role}:
                    yield b"%s nearest %s %d" % (place, name, is_crossed)
            seen.add(name)


def _heading(context: Context) -> bytes:
    """Return the top cell of the value's column, if lines above divide as its own does."""
    for border in _BORDERS:
        before, after = (
            border.compiled.split(x) for x in (context.before.lstrip(), context.after.rstrip())
        )
        if (count := len(before) + len(after) - 1) < 2:
            continue
        is_numbered = before[0].isdigit()  # Such a first column has no title.
        for line in reversed(context.above):
            cells = border.compiled.split(line.strip())
            if count - is_numbered <= len(cells) <= count and _is_heading(line):
                return bytes(cells[-len(after)]) if len(after) <= len(cells) else b""
    return b""


def _is_heading(line: bytes) -> bool:
    found = terms.of(line)
    return (
        bool(found) and terms.VALUE not in found and not any(x in line for x in (b": ", b"=", b"$"))
    )
