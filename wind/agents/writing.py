"""The lines that a conversation's own tool calls wrote: edits, writes, patches, here-documents.

Agents name these arguments alike, so one reading serves them all.
"""

import re
import shlex
from collections import deque
from collections.abc import Iterator

from msgspec import Struct

from wind.agents import events
from wind.records import Json

RESULTS_KEPT = 200  # A file is read shortly before it is written over.
RESULT_LENGTH = 500_000

_WHOLE = ("content", "contents", "file_text", "code_edit", "new_source")
_PAIRS = (("old_string", "new_string"), ("oldString", "newString"), ("old_str", "new_str"))
_PATHS = ("file_path", "filePath", "path", "notebook_path", "target_file")
_PATCHES = ("patch", "patchText", "input", "diff", "unified_diff")
_IS_PATCH = re.compile(r"^(\*\*\* (Begin Patch|Add File|Update File)|@@ -\d)", re.MULTILINE)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*\\?(['"]?)(\w+)\1""")
_REDIRECTED_ECHO = re.compile(
    r"""\b(echo|printf)\s((?:'[^']*'|"[^"]*"|[^'"\n;&|>])+)>>?\s*[^&\s]"""
)
_LINE_NUMBER = re.compile(r"^\s*\d+(?:[→\t|]|: ?)")


class Written(Struct):
    added: list[str]
    removed: list[str] = []
    whole: bool = False  # A file's whole text, in which older lines may stand.
    path: str = ""


class Authorship:
    """Give it a conversation's events in order, and it gives back what each call wrote."""

    def __init__(self) -> None:
        self._calls: dict[str, tuple[str, list[Written], bool]] = {}
        self._read: deque[tuple[str, str]] = deque(maxlen=RESULTS_KEPT)

    def call(self, event: events.ToolCall, arguments: Json) -> list[Written]:
        """A command counts at once: it may have written its file and failed afterwards."""
        command = arguments.get("command") or arguments.get("cmd")
        command = "\n".join(map(str, command)) if isinstance(command, list) else command
        about = command if isinstance(command, str) else _path(arguments)
        written = list(_by_command(command) if isinstance(command, str) else _by_tool(arguments))
        self._calls[event.id] = about, written, bool(command)
        return self._own(written) if command else []

    def result(self, event: events.ToolResult, text: str) -> list[Written]:
        about, written, is_command = self._calls.pop(event.call, ("", [], True))
        if about and not written:
            self._read.append((about, text[:RESULT_LENGTH]))
        return self._own(written) if event.ok and not is_command else []

    def _own(self, written: list[Written]) -> list[Written]:
        """Less the lines that the agent had only read in that file, and then written back."""
        for one in written:
            name = one.path.rpartition("/")[2]
            if one.whole and name:
                texts = [text for about, text in self._read if name in about]
                seen = {_bare(line) for text in texts for line in text.split("\n")}
                one.added = [line for line in one.added if "".join(line.split()) not in seen]
        return written


def _bare(shown: str) -> str:
    return "".join(_LINE_NUMBER.sub("", shown, count=1).split())


def _path(arguments: Json) -> str:
    return next((arguments[key] for key in _PATHS if isinstance(arguments.get(key), str)), "")


def _by_tool(arguments: Json, path: str = "") -> Iterator[Written]:
    path = _path(arguments) or path
    for old, new in _PAIRS:
        if isinstance(arguments.get(new), str):
            yield _difference(str(arguments.get(old) or "").split("\n"), arguments[new].split("\n"))
    for key in _WHOLE:
        if path and isinstance(arguments.get(key), str) and arguments.get("type") != "delete":
            yield Written(arguments[key].split("\n"), whole=True, path=path)
    for key in _PATCHES:
        if isinstance(arguments.get(key), str) and _IS_PATCH.search(arguments[key]):
            yield _patch(arguments[key].split("\n"))
    for key in ("edits", "changes"):
        several = arguments.get(key)
        named = list(several.items()) if isinstance(several, dict) else []
        for name, one in [(path, one) for one in several] if isinstance(several, list) else named:
            if isinstance(one, dict):
                yield from _by_tool(one, name)


def _by_command(command: str) -> Iterator[Written]:
    if _IS_PATCH.match(command):
        yield _patch(command.split("\n"))
        return
    lines = iter(command.split("\n"))
    for line in lines:
        if opener := _HERE_DOCUMENT.search(line):
            body = []
            while (following := next(lines, opener[2])).strip() != opener[2]:
                body.append(following)
            target = re.search(r"""(?:>>?|\btee(?:\s+-a)?\s)\s*['"]?([^\s'"<>&|;]+)""", line)
            if _IS_PATCH.search("\n".join(body)):
                yield _patch(body)
            elif target and target[1] != "/dev/null":
                yield Written(body, whole=">>" not in line, path=target[1])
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
