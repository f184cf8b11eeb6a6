"""Lays out steps for the page, truncating each and recording whether it was cut."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

import msgspec
from markupsafe import Markup

from wind.model import events, tools
from wind.model.records import Json
from wind.web.text import code, plain, prose
from wind.web.text.budget import Budget
from wind.web.transcript import diffs, edits
from wind.web.transcript.diffs import Sign
from wind.web.transcript.edits import Edit
from wind.web.transcript.paging import Step

TOOL_LENGTH = 5000
TOOL_LINES = 120
PROSE_LINES = 400
SUBJECT_LENGTH = 200
PAGE_LENGTH = 1_000_000  # Once a page has this much text, each further step gets a tenth as much.
MAX_FIELDS = 20
MAX_FILES = 20
PATH_LENGTH = 1000
UNFOLDED_LINES = 24  # A diff this short is shown unfolded.


@dataclass
class Piece:
    html: Markup
    cut: bool


@dataclass
class Diff:
    path: str
    lines: list[tuple[Sign, Markup]]


@dataclass
class Call:
    subject: str = ""
    names_files: bool = False  # Its subject is then never cut to fit a line.
    command: Markup | None = None
    diffs: list[Diff] = field(default_factory=list)
    fields: list[tuple[str, Markup]] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    cut: bool = False
    is_write: bool = False  # What the file held before is not known, so no line counts as new.
    abridged: bool = False  # Unchanged lines are left out.

    @property
    def unfolded(self) -> bool:
        return 0 < sum(len(diff.lines) for diff in self.diffs) <= UNFOLDED_LINES


class Layout:
    """The layout of one page. Paths within `cwd` are shown relative to it."""

    def __init__(self, cwd: str | None = None) -> None:
        self._root = f"{cwd}/" if cwd else ""
        self._budget = Budget()
        self._shown = 0

    def prose(self, text: str) -> Piece:
        start = self._head(text, prose.MAX_LENGTH, PROSE_LINES)
        return Piece(prose.render(start, self._budget), len(start) < len(text))

    def typed(self, text: str) -> Piece:
        start = self._head(text, prose.MAX_LENGTH, PROSE_LINES)
        return Piece(plain.marked(start), len(start) < len(text))

    def output(self, text: str) -> Piece:
        text = text.strip("\n")
        start = self._head(text, TOOL_LENGTH, TOOL_LINES)
        return Piece(plain.marked(start), len(start) < len(text))

    def call(self, event: events.ToolCall) -> Call:
        tool = event.tool()
        call = Call(self._short(tool.subject), is_write=isinstance(tool, tools.Write))
        if tool.path and tool.subject == tool.path:
            call.subject, call.names_files = self._path(tool.path), True
        self._add_diffs(call, edits.of(tool))
        if isinstance(tool, tools.Shell) and not call.diffs:
            call.command = code.block(self._cut(call, tool.command), "bash", self._budget)
        self._add_fields(call, tool.details if call.diffs or call.command else tool.fields)
        return call

    def _add_diffs(self, call: Call, found: Iterable[Edit]) -> None:
        changes = list(found)
        call.cut = len(changes) > MAX_FILES or not all(edit.whole for edit in changes)
        if all(edit.whole for edit in changes):  # No count is better than a wrong one.
            counts = Counter(sign for edit in changes for sign, _ in edit.lines)
            call.added, call.removed = counts["added"], counts["removed"]
        length, lines = TOOL_LENGTH, TOOL_LINES
        for edit in changes[:MAX_FILES]:
            shown = diffs.abridged(edit.lines)
            call.abridged |= len(shown) < len(edit.lines)
            text = "\n".join(line for _, line in shown)
            start = self._head(text, length, lines)
            call.cut |= len(start) < len(text)
            html = code.lines(start, code.language_of(edit.path), self._budget) if start else []
            signed = [
                (sign, plain.marked(line[:SUBJECT_LENGTH]) if sign == "gap" else coloured)
                for (sign, line), coloured in zip(shown, html, strict=False)
            ]
            call.diffs.append(Diff(self._path(edit.path), signed))
            length, lines = length - len(start), lines - len(html)
        if paths := ", ".join(dict.fromkeys(diff.path for diff in call.diffs)):
            call.subject, call.names_files = paths, True

    def _add_fields(self, call: Call, arguments: Json) -> None:
        call.cut |= len(arguments) > MAX_FIELDS
        for name, value in islice(arguments.items(), MAX_FIELDS):
            text = self._cut(call, _as_text(value), share=min(len(arguments), MAX_FIELDS))
            html = code.block(text, "" if isinstance(value, str) else "json", self._budget)
            call.fields.append((name[:SUBJECT_LENGTH], html))
            call.subject = call.subject or self._short(f"{name}: {text}")

    def _cut(self, call: Call, text: str, share: int = 1) -> str:
        start = self._head(text, TOOL_LENGTH // share, TOOL_LINES)
        call.cut |= len(start) < len(text)
        return start

    def _head(self, text: str, length: int, lines: int) -> str:
        start = plain.head(text, length if self._shown < PAGE_LENGTH else length // 10, lines)
        self._shown += len(start)
        return start

    def _path(self, path: str) -> str:
        return path.removeprefix(self._root)[-PATH_LENGTH:]

    def _short(self, text: str) -> str:
        return " ".join(text.removeprefix(self._root)[:SUBJECT_LENGTH].split())


def whole_text(step: Step, part: str) -> str:
    """Return all of a step's text or, if `part` is "result", of its call's result."""
    event = step.result if part == "result" and step.result else step.event
    if isinstance(event, events.ToolCall):
        fields = (f"{name}:\n{_as_text(value)}\n" for name, value in event.tool().fields.items())
        return "\n".join([f"{event.name}\n", *fields])
    return event.text() if isinstance(event, events.ToolResult) else event.text


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    try:
        text = msgspec.json.encode(value).decode()
    except (UnicodeError, RecursionError):
        return "(unreadable)"
    # Indenting squares the size of what is deeply nested.
    return msgspec.json.format(text) if 80 < len(text) < TOOL_LENGTH else text
