"""Removes the secrets from the files and metadata of one trace."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from wind.scrub import edit
from wind.scrub.custom import CustomPatterns
from wind.scrub.finder import shared_finder
from wind.scrub.literals import Literals
from wind.scrub.rule import Cut
from wind.scrub.syntax import Pattern, unescaped
from wind.scrub.values import is_distinctive
from wind.scrub.view import Swap, View
from wind.scrub.windows import Window, windowed

KNOWN = "known-value"
MOST_LEARNED = 5000  # Past this many, a secret still goes wherever a rule sees it.
_MOST_REMEMBERED = 100_000  # Findings kept from the first pass; the rest are found again.

_MARKER = Pattern(rb"\[REDACTED:[a-z0-9-]{1,40}\]")
_REST_OF_VALUE = Pattern(rb"[\w+/=.~-]*+")


class Scrubber:
    """One for each trace: it remembers what it has seen. Any failure raises.

    `known` values go wherever they appear, `patterns` are extra RE2 expressions, `allowed` values
    always stay, and `cache` is a directory for the compiled built-in rules.
    """

    def __init__(
        self,
        *,
        known: Iterable[str] = (),
        patterns: Iterable[str] = (),
        allowed: Iterable[str] = (),
        cache: Path | None = None,
    ) -> None:
        self._custom = CustomPatterns(patterns)
        self._finder = shared_finder(cache)
        self._allowed = Literals(encodings=False)
        self._literals = Literals(encodings=True)
        self._known: dict[bytes, set[str]] = {}
        for value in allowed:
            self._allowed.add(self._plain(value))
        for value in known:
            self._known.setdefault(plain := self._plain(value), set()).add(value)
            self._literals.add(plain)
        self._learned: dict[bytes, str] = {}
        # By a window's length and hash: what the rules found, and its disguises if they are few.
        self._findings: dict[tuple[int, int], tuple[list[Cut], list[Swap] | None]] = {}
        self._room = _MOST_REMEMBERED
        self._removed: dict[bytes, str] = {}
        self.known_found: set[str] = set()

    @property
    def redactions(self) -> Mapping[str, int]:
        """How many distinct secrets of each kind have been removed."""
        return dict(sorted(Counter(self._removed.values()).items()))

    def learn(self, blocks: Iterable[bytes]) -> None:
        """Read one file ahead of scrubbing, so that its secrets also go where they stand bare."""
        for block, windows in windowed(blocks):
            for window in windows:
                swaps = self._finder.swaps(window.data)
                cuts = self._recognise(View(window.data, swaps), window)
                kept = swaps if len(swaps) <= 200 else None
                if (size := len(cuts) + len(kept or ())) <= self._room:
                    self._findings[_key(window)] = cuts, kept
                    self._room -= size
            del block, windows

    def blocks(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Scrub one file, given and returned as blocks of whole lines."""
        for block, windows in windowed(blocks):
            cuts = [cut for window in windows for cut in self._cuts(block, window)]
            cuts = list(edit.safe(block, cuts))
            for cut in cuts:
                self._removed.setdefault(cut.secret, cut.kind)
            yield edit.applied(block, cuts)
            del block, windows

    def text(self, text: str) -> str:
        try:
            errors, data = "surrogateescape", text.encode(errors="surrogateescape")
        except UnicodeEncodeError:
            errors, data = "surrogatepass", text.encode(errors="surrogatepass")
        scrubbed = b"".join(self.blocks([data]))
        return text if scrubbed == data else scrubbed.decode(errors=errors)

    def _plain(self, value: str) -> bytes:
        try:
            data = value.encode(errors="surrogateescape")
        except UnicodeEncodeError:
            data = value.encode(errors="surrogatepass")
        return self._finder.view(data.strip()).text

    def _recognise(self, view: View, window: Window) -> list[Cut]:
        """What the rules find in `view`. Distinctive values among it are learned."""
        text = view.text
        found = [*self._finder.cuts(text), *self._custom.cuts(text)]
        cuts = []
        for cut in self._permitted(text, found):
            value = unescaped(text[cut.start : cut.end])
            cuts.append(cut._replace(secret=cut.secret or value))
            # A value that the window's edge has torn is seen whole from the next one.
            torn = (cut.start == 0 and window.start > 0) or (
                cut.end == len(text) and window.offset + len(window.data) > window.end
            )
            if not torn and len(self._learned) < MOST_LEARNED and is_distinctive(value):
                self._learned.setdefault(cut.secret or value, cut.kind)
                self._literals.add(value, cut.secret)
        return cuts

    def _cuts(self, block: bytes, window: Window) -> Iterator[Cut]:
        """All that must go from `window`, by its place in `block`."""
        cuts, swaps = self._findings.get(_key(window), (None, None))
        if cuts == [] and not self._literals:
            return
        view = self._finder.view(window.data) if swaps is None else View(window.data, swaps)
        if cuts is None:
            cuts = self._recognise(view, window)
        literals = [
            cut._replace(kind=self._learned.get(cut.secret, KNOWN))
            for cut in self._literals.cuts(view.text)
        ]
        for cut in literals:
            self.known_found.update(self._known.get(cut.secret, ()))
        for cut in [*cuts, *self._permitted(view.text, literals)]:
            cut = view.in_source(cut)
            start, end = cut.start + window.offset, cut.end + window.offset
            if start < window.end and end > window.start:
                if cut.end == len(window.data) and (rest := _REST_OF_VALUE.match(block, end)):
                    end = rest.end()
                yield cut.moved(max(start, 0), min(end, len(block)))

    def _permitted(self, text: bytes, cuts: list[Cut]) -> Iterator[Cut]:
        """`cuts`, apart from allowed values and markers that are already there."""
        if not cuts:
            return
        markers = [Cut(*marker.span(), "") for marker in _MARKER.compiled.finditer(text)]
        yield from edit.outside(edit.uncovered(cuts, self._allowed.cuts(text)), markers)


def _key(window: Window) -> tuple[int, int]:
    return len(window.data), hash(window.data)
