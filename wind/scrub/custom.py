"""The person's own patterns. They are written for plain text, so JSON is decoded for them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from wind.scrub import jsonline
from wind.scrub.prefilter import required_part
from wind.scrub.rule import Cut
from wind.scrub.syntax import Pattern, unescaped
from wind.scrub.view import View
from wind.util.errors import WindError

KIND = "custom"
_DEEPEST = 8

_ESCAPE = Pattern(rb'(?:\\u[0-9a-fA-F]{4}){1,500}|\\["\\nrt]|"')
_WIDE_ESCAPES = Pattern(rb"(?:\\u[0-9a-fA-F]{4}){1,500}")
# A string's own quotes become line breaks, so that ^, $ and .* stop where its text does.
_DECODED = {b"\\\\": b"\\", b'\\"': b'"', b"\\n": b"\n", b"\\r": b"\r", b"\\t": b"\t", b'"': b"\n"}
_ENCODED_LINE = Pattern(rb'(?m)^(?:[ \t]*+[{\["]|[^\\\n]*+\\).*')
_BARE_QUOTE = Pattern(rb'(?<!\\)"')


class CustomPatterns:
    def __init__(self, patterns: Iterable[str]) -> None:
        sources = list(patterns)
        self._patterns = [_compiled(source) for source in sources]
        cores = [required_part(source) or "^" for source in sources]
        self._cores: Any = _compiled(f"(?i){'|'.join(cores)}") if cores else None

    def cuts(self, text: bytes, depth: int = 0) -> Iterator[Cut]:
        if not self._cores or not self._cores.search(text):
            return
        yield from self._plain_cuts(text)
        if depth < _DEEPEST:
            yield from self._decoded_cuts(text, depth)

    def _plain_cuts(self, text: bytes) -> Iterator[Cut]:
        for pattern in self._patterns:
            line_end, in_json = -1, False
            for match in pattern.finditer(text):
                if match.start() > line_end:
                    line_start, line_end = jsonline.line_around(text, match.start())
                    in_json = jsonline.is_json(text, line_start, line_end)
                for start, end in _spans(match, pattern.groups):
                    # In JSON, only a match that takes in a key is beyond the decoded text.
                    if not in_json or _takes_in_a_key(text, match.start(), end):
                        yield Cut(start, end, KIND)

    def _decoded_cuts(self, text: bytes, depth: int) -> Iterator[Cut]:
        end = -1
        while end + 1 < len(text) and (found := self._cores.search(text, end + 1)):
            start, end = jsonline.line_around(text, found.start())
            line = text[start:end]
            if _is_encoded(line) and self._may_hide_a_match(line):
                in_json = jsonline.is_json(line, 0, len(line))
                if in_json or b"\\" in line:
                    view = _decoded(line, in_json)
                    for cut in self.cuts(view.text, depth + 1) if view.text != line else ():
                        cut = view.in_source(cut)
                        yield cut.moved(start + cut.start, start + cut.end)

    def _may_hide_a_match(self, text: bytes) -> bool:
        """Tell whether decoded `text` matches, keeping no offsets, since nearly none does."""
        for _ in range(_DEEPEST):
            text = text.replace(b"\\\\", b"\xff").replace(b'\\"', b"\xfe").replace(b'"', b"\n")
            text = text.replace(b"\\n", b"\n").replace(b"\\r", b"\r").replace(b"\\t", b"\t")
            if b"\\u" in text:
                text = _WIDE_ESCAPES.compiled.sub(lambda run: unescaped(run[0]), text)
            text = text.replace(b"\xfe", b'"').replace(b"\xff", b"\\")
            if any(pattern.search(text) for pattern in self._patterns):
                return True
            if not (text := b"\n".join(_ENCODED_LINE.compiled.findall(text))):
                break
        return False


def _compiled(pattern: str) -> Any:
    import re2  # Only people with patterns of their own pay for this import.

    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern.encode(), options)
        return re2.compile(b"(?m)" + pattern.encode(), options)
    except (re2.error, UnicodeEncodeError) as error:
        reason = error.args[0]
        reason = reason.decode(errors="replace") if isinstance(reason, bytes) else reason
        raise WindError(
            f"the scrub pattern `{pattern}` is not valid: {reason}",
            hint="write it in RE2 syntax, which has no lookaround and no backreferences",
        ) from None


def _is_encoded(line: bytes) -> bool:
    return b'"' in line or b"\\" in line


def _spans(match: re.Match[bytes], groups: int) -> list[tuple[int, int]]:
    captured = [span for group in range(groups) if (span := match.span(group + 1))[0] >= 0]
    return [(start, end) for start, end in captured or [match.span()] if start < end]


def _takes_in_a_key(text: bytes, start: int, end: int) -> bool:
    quote = _BARE_QUOTE.search(text, start + 1, end)
    return bool(quote and text.startswith(b'":', quote.start()))


def _decoded(line: bytes, in_json: bool) -> View:
    escapes = (each for each in _ESCAPE.compiled.finditer(line) if in_json or each[0] != b'"')
    return View(
        line, ((*each.span(), _DECODED.get(each[0]) or unescaped(each[0])) for each in escapes)
    )
