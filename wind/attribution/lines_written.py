"""The lines that a conversation's own tool calls wrote: edits, writes, patches, here-documents."""

import re
import shlex
from collections.abc import Iterator
from itertools import compress, repeat
from operator import not_
from posixpath import basename, join

from msgspec import Struct

from wind.model import events, tools
from wind.model.tools import IS_PATCH
from wind.util import notebooks

RESULTS_KEPT = 50
LINES_REMEMBERED = 1_000_000
RESULT_LENGTH = 500_000
PATH_LENGTH = 1000

_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*\\?(['"]?)(\w+)\1""")
_PATH = r"""['"]?((?<=')[^'\n]{1,500}|(?<=")[^"\n]{1,500}|[^\s'"<>&|;()]{1,500})['"]?"""
_REDIRECTED_ECHO = re.compile(
    rf"""\b(echo|printf)\s((?:'[^']*'|"[^"]*"|[^'"\n;&|>])+)>>?\s*{_PATH}"""
)
_CD = re.compile(rf"(?:^|[;&(])\s{{0,40}}cd {_PATH}")
_MOVE = re.compile(rf"(?:^|[;&(]|\bgit)\s{{0,40}}(?:mv|cp)(?: -\w+)? {_PATH} {_PATH}\s?(?:$|[;&)])")
_NAMES_FILE = re.compile(
    r"(?:\*\*\* (?:(Move to)|(?:Add|Update|Delete) File):|\+\+\+|---) (?:(?<![:] )[ab]/)?([^\t]+)"
)
_PREFIXES = "0123456789→|:+-".encode()
_REFUSED = re.compile(
    r"(?i)reject|was denied|been denied|doesn't want|not allowed|blocked|approval"
)


class Written(Struct):
    path: str
    added: list[str] = []
    removed: list[str] = []
    whole: bool = False  # The whole text of a file or a cell, in which older lines may stand.
    replaces_file: bool = False
    origin: str | None = None  # Set instead of lines, if the file was moved or copied from there.
    copied: list[str] = []  # Lines that it wrote after it had seen them somewhere.


class Authorship:
    """A tracker of what each tool call wrote. It takes one thread's events, in order."""

    def __init__(self) -> None:
        self._calls: dict[str, tuple[list[Written], bool, bool]] = {}
        self._unread: list[str] = []
        self._seen: set[int] = set()

    def call(self, call_id: str, tool: tools.Tool) -> None:
        written = list(written_by(tool))
        for one in written:
            self._set_copies_apart(one)
        is_command = isinstance(tool, tools.Shell)
        self._calls[call_id] = written, is_command, is_command or bool(tool.path)

    def result(self, event: events.ToolResult, text: str) -> list[Written]:
        written, is_command, shows_files = self._calls.pop(event.call, ([], False, False))
        if shows_files and all(one.origin for one in written):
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
        written.copied += list(compress(written.added, was_seen))
        written.added = list(compress(written.added, map(not_, was_seen)))

    def _catch_up(self) -> None:
        if self._unread and len(self._seen) < LINES_REMEMBERED:
            self._seen.update(_line_hashes("\n".join(self._unread)))
        self._unread = []


def _line_hashes(text: str) -> Iterator[int]:
    """Hash each line, ignoring its spacing, its line number and its sign in a diff."""
    lines = text.encode(errors="replace").translate(None, b" \t\r").split(b"\n")
    return map(hash, map(bytes.lstrip, lines, repeat(_PREFIXES)))


def written_by(tool: tools.Tool) -> Iterator[Written]:
    if isinstance(tool, tools.Shell):
        yield from _by_command(tool.command)
    elif isinstance(tool, tools.Rename):
        yield Written(tool.new_path, origin=tool.path)
    edits = tool.changes if isinstance(tool, tools.Edit) else []
    for change in edits:
        match change:
            case tools.Replacement(path, old, new):
                yield _difference(path, old.split("\n"), new.split("\n"))
            case tools.NewCell(path, text):
                yield Written(path, text.split("\n"), whole=True)
            case tools.NewText(path, text):
                yield _whole_file(path, text)
            case tools.Patch(path, text):
                yield from _patch(path, text.split("\n"))
    # Last, since a move's edits are given under the old name.
    yield from (Written(x.new_path, origin=x.path) for x in edits if isinstance(x, tools.Move))


def _by_command(command: str) -> Iterator[Written]:
    if IS_PATCH.match(command):
        yield from _patch("", command.split("\n"))
        return
    lines, folder = iter(command.split("\n")), ""
    for line in lines:
        for entered in _CD.findall(line) if "cd " in line else ():
            is_known = not re.search("[$`~]", entered)  # Otherwise it is most often the root.
            folder = join(folder, entered)[-PATH_LENGTH:] if is_known else ""
        if opener := _HERE_DOCUMENT.search(line):
            body = []
            while (following := next(lines, opener[2])).strip() != opener[2]:
                body.append(following)
            target = re.search(rf"(?:>>?|\btee(?:\s+-a)?\s)\s*{_PATH}", line)
            if IS_PATCH.search(text := "\n".join(body)):
                yield from _patch("", body, folder)
            elif target and target[1] != "/dev/null":
                path = join(folder, target[1])
                yield Written(path, body) if ">>" in line else _whole_file(path, text)
        for old, new in _MOVE.findall(line) if "mv " in line or "cp " in line else ():
            for path in (new, join(new, basename(old))):  # It may be a folder.
                yield Written(join(folder, path), origin=join(folder, old))
    if len(command) < RESULT_LENGTH // 10:
        for echo in _REDIRECTED_ECHO.finditer(command):
            try:
                words = [word for word in shlex.split(echo[2]) if word not in ("-e", "-n")]
            except ValueError:
                continue
            text = ("\n" if echo[1] == "printf" else " ").join(words)
            yield Written(join(folder, echo[3]), text.replace("\\n", "\n").split("\n"))


def _whole_file(path: str, text: str) -> Written:
    cells = notebooks.source_lines(text) if notebooks.is_notebook(path) else None
    return Written(path, text.split("\n") if cells is None else cells, [], True, True)


def _patch(path: str, lines: list[str], folder: str = "") -> Iterator[Written]:
    """Yield what a patch writes to each file. A line that it moves between files is not new."""
    files: dict[str, tuple[list[str], list[str]]] = {}
    moves = []
    for line in lines:
        if line.startswith(("*** ", "+++ ", "--- ")):
            if (named := _NAMES_FILE.match(line)) and named[2] != "/dev/null":
                previous, path = path, join(folder, named[2].strip())
                moves += [Written(path, origin=previous)] if named[1] else []
        elif line.startswith(("-", "+")):
            files.setdefault(path, ([], []))[line[0] == "+"].append(line[1:])
    yield from moves
    before = {_bare(line) for removed, _ in files.values() for line in removed}
    for name, (removed, added) in files.items():
        written = _difference(name, removed, added)
        written.copied = [line for line in written.added if _bare(line) in before]
        written.added = [line for line in written.added if _bare(line) not in before]
        yield written


def _difference(path: str, old: list[str], new: list[str]) -> Written:
    if notebooks.is_notebook(path):
        old, new = ([x for line in lines for x in notebooks.decoded(line)] for lines in (old, new))
    before, after = set(map(_bare, old)), set(map(_bare, new))
    return Written(
        path,
        [line for line in new if _bare(line) not in before],
        [line for line in old if _bare(line) not in after],
    )


def _bare(line: str) -> str:
    return "".join(line.split())
