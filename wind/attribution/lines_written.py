"""The lines that a conversation's own tool calls wrote: edits, writes, patches, here-documents."""

import re
import shlex
from collections.abc import Iterator
from itertools import compress, repeat
from operator import not_

from msgspec import Struct

from wind.model import events, tools
from wind.model.tools import IS_PATCH

RESULTS_KEPT = 50
LINES_REMEMBERED = 1_000_000
RESULT_LENGTH = 500_000

_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*\\?(['"]?)(\w+)\1""")
_REDIRECTED_ECHO = re.compile(
    r"""\b(echo|printf)\s((?:'[^']*'|"[^"]*"|[^'"\n;&|>])+)>>?\s*[^&\s]"""
)
_PREFIXES = "0123456789→|:+-".encode()
_REFUSED = re.compile(
    r"(?i)reject|was denied|been denied|doesn't want|not allowed|blocked|approval"
)


class Written(Struct):
    added: list[str]
    removed: list[str] = []
    whole: bool = False  # A file's whole text, in which older lines may stand.
    copied: list[str] = []  # Lines that it wrote after it had seen them somewhere.


class Authorship:
    """A tracker of what each tool call wrote. It takes one thread's events, in order."""

    def __init__(self) -> None:
        self._calls: dict[str, tuple[list[Written], bool, bool]] = {}
        self._unread: list[str] = []
        self._seen: set[int] = set()

    def call(self, call_id: str, tool: tools.Tool) -> None:
        written = list(_written_by(tool))
        for one in written:
            self._set_copies_apart(one)
        is_command = isinstance(tool, tools.Shell)
        self._calls[call_id] = written, is_command, is_command or bool(tool.path)

    def result(self, event: events.ToolResult, text: str) -> list[Written]:
        written, is_command, shows_files = self._calls.pop(event.call, ([], False, False))
        if shows_files and not written:
            self._unread.append(text[:RESULT_LENGTH])
            if len(self._unread) > RESULTS_KEPT:
                self._catch_up()
        # A command may have written its file and failed afterwards.
        ran = event.ok or (is_command and not _REFUSED.search(text[:300]))
        return written if ran else []

    def unanswered(self) -> list[Written]:
        """Return what the calls with no result wrote, since some transcripts record no results."""
        calls, self._calls = self._calls, {}
        return [one for written, _, _ in calls.values() for one in written]

    def _set_copies_apart(self, written: Written) -> None:
        self._catch_up()
        was_seen = [line_hash in self._seen for line_hash in _line_hashes("\n".join(written.added))]
        written.copied = list(compress(written.added, was_seen))
        written.added = list(compress(written.added, map(not_, was_seen)))

    def _catch_up(self) -> None:
        if self._unread and len(self._seen) < LINES_REMEMBERED:
            self._seen.update(_line_hashes("\n".join(self._unread)))
        self._unread = []


def _line_hashes(text: str) -> Iterator[int]:
    """Hash each line, ignoring its spacing, its line number and its sign in a diff."""
    lines = text.encode(errors="replace").translate(None, b" \t\r").split(b"\n")
    return map(hash, map(bytes.lstrip, lines, repeat(_PREFIXES)))


def _written_by(tool: tools.Tool) -> Iterator[Written]:
    if isinstance(tool, tools.Shell):
        yield from _by_command(tool.command)
    for change in tool.changes if isinstance(tool, tools.Edit) else ():
        match change:
            case tools.Replacement(old=old, new=new):
                yield _difference(old.split("\n"), new.split("\n"))
            case tools.NewText(text=text):
                yield Written(text.split("\n"), whole=True)
            case tools.Patch(text=text):
                yield _patch(text.split("\n"))


def _by_command(command: str) -> Iterator[Written]:
    if IS_PATCH.match(command):
        yield _patch(command.split("\n"))
        return
    lines = iter(command.split("\n"))
    for line in lines:
        if opener := _HERE_DOCUMENT.search(line):
            body = []
            while (following := next(lines, opener[2])).strip() != opener[2]:
                body.append(following)
            target = re.search(r"""(?:>>?|\btee(?:\s+-a)?\s)\s*['"]?([^\s'"<>&|;]+)""", line)
            if IS_PATCH.search("\n".join(body)):
                yield _patch(body)
            elif target and target[1] != "/dev/null":
                yield Written(body, whole=">>" not in line)
    if len(command) < RESULT_LENGTH // 10:
        for echo in _REDIRECTED_ECHO.finditer(command):
            try:
                words = [word for word in shlex.split(echo[2]) if word not in ("-e", "-n")]
            except ValueError:
                continue
            text = ("\n" if echo[1] == "printf" else " ").join(words)
            yield Written(text.replace("\\n", "\n").split("\n"))


def _patch(lines: list[str]) -> Written:
    added = [line[1:] for line in lines if line.startswith("+") and not line.startswith("+++ ")]
    removed = [line[1:] for line in lines if line.startswith("-") and not line.startswith("--- ")]
    return _difference(removed, added)


def _difference(old: list[str], new: list[str]) -> Written:
    before, after = ({"".join(line.split()) for line in lines} for lines in (old, new))
    return Written(
        [line for line in new if "".join(line.split()) not in before],
        [line for line in old if "".join(line.split()) not in after],
    )
