"""Removes the secrets from the files and metadata of one trace."""

import gc
import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from wind.model.records import Finding
from wind.scrub import edit, labels
from wind.scrub.custom import CustomPatterns
from wind.scrub.finder import shared_finder
from wind.scrub.literals import Literals
from wind.scrub.rule import MARKER_START, Cut
from wind.scrub.syntax import unescaped
from wind.scrub.values import is_distinctive
from wind.scrub.view import Replacement, View
from wind.scrub.windows import Window, around, identity, in_block, owned, windowed
from wind.util.errors import TooLarge

KNOWN = "known-value"
MOST_LEARNED = 2_000_000
_MOST_ROUNDS = 4
_MOST_PLACED = 20_000
_PARTS = 1 << 16
_MOST_NAMED = 500  # Secrets whose names are looked for. A log can hold millions.
_MOST_REMEMBERED = 500_000  # Findings kept from the first pass; the rest are found again.


class Place(NamedTuple):
    """Where in a file a value was learned, which can be saved as the value must not be."""

    start: int
    end: int
    kind: str
    part_of: int  # The same for all values of one secret that has several; otherwise 0.


class Scrubber:
    """The scrubber of one trace, which remembers what it has seen. Any failure raises.

    `known` values go wherever they appear. So do `keys`, which are certainly secret whatever their
    shape, and are never given out again. `patterns` are extra RE2 expressions, `allowed` values
    always stay, and `cache` is a directory for the compiled built-in rules. `variables` gives the
    name of the variable that held a known value or a key.
    """

    def __init__(
        self,
        *,
        known: Iterable[str] = (),
        keys: Iterable[str] = (),
        variables: Mapping[str, str] | None = None,
        patterns: Iterable[str] = (),
        allowed: Iterable[str] = (),
        cache: Path | None = None,
    ) -> None:
        patterns, allowed = list(patterns), list(allowed)
        self._settings = patterns, allowed
        self._custom = CustomPatterns(patterns)
        self._finder = shared_finder(cache)
        self._allowed = Literals(encodings=False)
        self._literals = Literals(encodings=True)
        self._known: dict[bytes, set[str]] = {}
        for value in allowed:
            for spelling in self._spellings(value):
                self._allowed.add(spelling)
        self._keys = {spelling for key in keys for spelling in self._spellings(key)}
        self._key_literals = Literals(encodings=True)
        for spelling in sorted(self._keys):
            self._literals.add_key(spelling)
            self._key_literals.add_key(spelling)
        for value in known:
            for spelling in self._spellings(value):
                self._known.setdefault(spelling, set()).add(value)
                self._literals.add(spelling)
        self._variables = {
            spelling: name
            for value, name in (variables or {}).items()
            for spelling in self._spellings(value)
        }
        self._names: dict[bytes, str] = {}  # Of the secrets that were removed.
        self._safe_names: dict[str, bool] = {}
        self._learned: dict[bytes, str] = {}
        self._just_learned: list[Cut] = []
        self._values_learned = self._values_placed = 0
        self._recalled: set[bytes] = set()
        # By a window's hash and place: what the rules found, and its escapes if they are few.
        self._findings: dict[tuple[int, ...], tuple[list[Cut], list[Replacement] | None]] = {}
        self._room = _MOST_REMEMBERED
        self._removed: dict[bytes, str] = {}
        self._known_found: set[str] = set()

    @property
    def redactions(self) -> Mapping[str, int]:
        """How many distinct secrets of each kind have been removed."""
        return dict(sorted(Counter(self._removed.values()).items()))

    @property
    def findings(self) -> list[Finding]:
        """Those of the `redactions` whose variable or field is known."""
        counts = Counter((self._removed[secret], name) for secret, name in self._names.items())
        return [Finding(kind, name, count) for (kind, name), count in sorted(counts.items())]

    @property
    def known_found(self) -> set[str]:
        """The `known` values that were met."""
        return self._without_keys(self._known_found)

    @property
    def learned(self) -> set[str]:
        """The values that rules have recognised, and that would now go where they stand bare."""
        return self._without_keys(value.decode(errors="surrogateescape") for value in self._learned)

    @property
    def can_be_recalled(self) -> bool:
        """Tell whether every learned value has a place, from which `recall` can learn it again."""
        return self._values_placed == self._values_learned

    @property
    def has_learned_more(self) -> bool:
        return not self._learned.keys() <= self._recalled

    def checksums(self, salt: str) -> tuple[str, str]:
        """Sum up the settings, and the given values. Each is too short to work a value out from."""
        given = self._settings, sorted([*self._known, *self._keys])
        first, second = (hashlib.sha256(ascii((salt, x)).encode()).hexdigest()[:8] for x in given)
        return first, second

    def recall(self, sources: Iterable[tuple[Place, bytes]], met: Iterable[str]) -> None:
        """Go on from an earlier scrubber: learn its values from their places' bytes.

        Those may start earlier, to have the value's name. `met` are the known values it removed.
        """
        named: dict[bytes, str] = {}
        for place, text in sources:
            before, source = text[: place.start - place.end], text[place.start - place.end :]
            value = unescaped(self._finder.view(source).text)
            secret = b"part of %d" % place.part_of if place.part_of else b""
            self._learned[secret or value] = self._removed[secret or value] = place.kind
            self._literals.add(value, secret, learned=True)
            if len(named) < _MOST_NAMED:
                name = self._variables.get(value) or labels.field_at_end(before)
                named.setdefault(secret or value, name)
        self._names |= {
            x: name for x, name in named.items() if name and self._is_safe_name(name, x)
        }
        for known in met:
            self.text(known)
        self._recalled = set(self._removed)

    def finds_more_in(self, blocks: Iterable[bytes]) -> bool:
        """Tell whether text holds a value that the earlier scrubber did not know."""
        windows = (window for _, its in windowed(blocks) for window in its)
        texts = (self._finder.view(window.data).text for window in windows)
        cuts = (cut for text in texts for cut in self._literal_cuts(text, []))
        return any(cut.secret not in self._recalled for cut in cuts)

    def learn(self, blocks: Iterable[bytes]) -> list[Place]:
        """Read one file ahead of scrubbing, so that its secrets also go where they stand bare.

        Return the place of each value that it learned there.
        """
        places: list[Place] = []
        offset = 0
        for block, windows in windowed(blocks):
            for window in windows:
                self._just_learned.clear()
                with _collector_paused():
                    replacements = self._finder.replacements(window.data)
                    view = View(window.data, replacements)
                    cuts = self._recognise(view, window)
                places += self._places(view, window, offset + window.offset)
                self._literals.expect(len(window.data))
                kept = replacements if len(replacements) <= 200 + 8 * len(cuts) else None
                if (size := len(cuts) + len(kept or ())) <= self._room:
                    self._findings[identity(window)] = cuts, kept
                    self._room -= size
            offset += len(block)
            del block, windows
        return places

    def _places(self, view: View, window: Window, offset: int) -> Iterator[Place]:
        learned = self._just_learned
        for cut, source in zip(learned, view.all_in_source(learned), strict=True):
            value = unescaped(self._finder.view(window.data[source.start : source.end]).text)
            if value == unescaped(view.text[cut.start : cut.end]):
                self._values_placed += 1
                part_of = zlib.crc32(cut.secret) % _PARTS + 1 if cut.secret else 0
                yield Place(offset + source.start, offset + source.end, cut.kind, part_of)

    def blocks(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Scrub one file, given and returned as blocks of whole lines."""
        for block, windows in windowed(blocks):
            with _collector_paused():
                block = self._replace(block, windows)
            yield block
            del block, windows  # Before the next is read, since a line can be huge.

    def text(self, text: str) -> str:
        scrubbed = b"".join(self.blocks([text.encode(errors="surrogatepass")]))
        return scrubbed.decode(errors="surrogatepass")

    def _spellings(self, value: str) -> Iterator[bytes]:
        """Yield a value's bytes, which differ between a file and `text` if it is not UTF-8."""
        for errors in ("surrogateescape", "surrogatepass") if not value.isascii() else ("strict",):
            with suppress(UnicodeEncodeError):
                yield self._finder.view(value.encode(errors=errors).strip()).text

    def _without_keys(self, values: Iterable[str]) -> set[str]:
        """Make `values` safe to save: of one that holds a key, keep only the distinctive rest."""
        safe: set[str] = set()
        for value in values:
            text = next(self._spellings(value), b"") if self._keys else b""
            if text in self._keys or (len(text) >= 8 and any(text in key for key in self._keys)):
                continue
            cuts = edit.merged(self._key_literals.cuts(text))
            edges = [0, *(edge for cut in cuts for edge in (cut.start, cut.end)), len(text)]
            rest = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
            kept = (part.decode(errors="surrogateescape") for part in rest if is_distinctive(part))
            safe.update(kept if cuts else [value])
        return safe

    def _replace(self, block: bytes, windows: Iterable[Window]) -> bytes:
        # A marker can uncover a secret that was run together with the one it stands for.
        for turn in range(_MOST_ROUNDS):
            found = [cut for each in windows for cut in self._cuts(block, each, again=turn > 0)]
            if not (cuts := edit.safe(block, found)):
                break
            for cut in cuts:
                self._removed.setdefault(cut.secret, cut.kind)
            self._name(block, cuts)
            block, markers = edit.applied(block, cuts)
            windows = around(block, markers)
        return block

    def _name(self, block: bytes, cuts: list[Cut]) -> None:
        """Record the names of the secrets. A variable's goes in the marker, unless it precedes."""
        for index, cut in enumerate(cuts):
            variable = self._variables.get(cut.secret)
            if not variable and (index >= _MOST_NAMED or len(self._names) >= _MOST_NAMED):
                continue
            floor = max(cuts[index - 1].end if index else 0, cut.start - labels.REACH)
            before = block[floor : cut.start]
            is_bare = variable and variable.encode(errors="replace") not in before  # Saves time.
            field = "" if is_bare else labels.field_at_end(before)
            if (name := variable or field) and self._is_safe_name(name, cut.secret):
                self._names.setdefault(cut.secret, name)
                if name != field:
                    cuts[index] = cut._replace(kind=labels.variable_kind(name))

    def _is_safe_name(self, name: str, secret: bytes) -> bool:
        """Tell whether a name holds neither its own value nor any other secret."""
        text = name.encode(errors="replace")
        if name not in self._safe_names:
            finders = (self._finder, self._custom, self._literals)
            clean = not any(any(finder.cuts(text)) for finder in finders)
            self._safe_names[name] = clean and labels.is_name(text)
        return self._safe_names[name] and secret.lower() not in text.lower()

    def _recognise(self, view: View, window: Window, *, again: bool = False) -> list[Cut]:
        """Find what the rules cut in `view`, and learn the distinctive values among it."""
        text = view.text
        found = [*self._finder.cuts(text), *(() if again else self._custom.cuts(text))]
        cuts = []
        found = owned(view, window, self._permitted(text, found))
        for start, end, kind, secret, quote, doubtful in found:
            value = unescaped(text[start:end])
            cuts.append(Cut(start, end, kind, secret or value, quote))
            if not doubtful and (secret or value not in self._learned) and is_distinctive(value):
                self._learned.setdefault(secret or value, kind)
                if self._literals.add(value, secret, learned=True):
                    self._values_learned += 1
                    if self._values_learned <= _MOST_PLACED:
                        self._just_learned.append(Cut(start, end, kind, secret))
        if len(self._learned) > MOST_LEARNED:
            raise TooLarge(
                f"this text holds over {MOST_LEARNED:,} different secrets, too many to scrub",
                hint="it was not sent; keep logs of credentials out of conversations",
            )
        return cuts

    def _cuts(self, block: bytes, window: Window, *, again: bool = False) -> list[Cut]:
        """Find all that must go from `window`, by its place in `block`."""
        cuts, replacements = (
            (None, None) if again else self._findings.get(identity(window), (None, None))
        )
        if cuts == [] and not self._literals:
            return []
        view = (
            self._finder.view(window.data)
            if replacements is None
            else View(window.data, replacements)
        )
        if cuts is None:
            cuts = self._recognise(view, window, again=again)
        cuts = [*cuts, *owned(view, window, self._literal_cuts(view.text, cuts))]
        return in_block(block, window, view.all_in_source(cuts))

    def _literal_cuts(self, text: bytes, recognised: list[Cut]) -> list[Cut]:
        """Find known and learned values."""
        cuts = []
        for start, end, _, secret, _, _ in self._literals.cuts(text, recognised):
            self._known_found.update(self._known.get(secret, ()))
            cuts.append(Cut(start, end, self._learned.get(secret, KNOWN), secret))
        return self._permitted(text, cuts)

    def _permitted(self, text: bytes, cuts: list[Cut]) -> list[Cut]:
        """Take allowed values, and markers that are already there, out of `cuts`."""
        if cuts and self._allowed:
            cuts = list(edit.uncovered(cuts, self._allowed.cuts(text)))
        if cuts and MARKER_START in text:
            cuts = [part for cut in cuts for part in edit.outside_markers(text, cut)]
        return cuts


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the cycle collector, since the many small tuples of a log hold no cycle."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
