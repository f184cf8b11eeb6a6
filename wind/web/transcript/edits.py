"""The lines that an edit, a write or a patch changes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from wind.model import tools
from wind.web.transcript import diffs
from wind.web.transcript.diffs import Line, Sign

MAX_LENGTH = 2_000_000  # Of each text that is looked at; a page shows less.

_NAMES_FILE = re.compile(r"\*\*\* (?:Add|Update|(Delete)) File: (.*)")
_MOVES_FILE = "*** Move to: "
_FRAMES = ("*** Begin Patch", "*** End Patch", "*** End of File", "diff --git ", "index ")

_SIGNS: dict[str, Sign] = {"+": "added", "-": "removed", " ": "kept", "": "kept"}


@dataclass
class Edit:
    path: str
    lines: list[Line] = field(default_factory=list)
    whole: bool = True  # False where the text was too long to compare all of it.

    def replace(self, old: list[str], new: list[str]) -> None:
        compared = diffs.compare(old, new)
        self.whole &= compared is not None
        self.lines += compared or [*diffs.signed("removed", old), *diffs.signed("added", new)]


def of(tool: tools.Tool) -> Iterator[Edit]:
    if isinstance(tool, tools.Shell):
        yield from _in_command(tool.command)
    for change in tool.changes if isinstance(tool, tools.Edit) else ():
        match change:
            case tools.Replacement(path, old, new):
                yield _compared(path, old, new)
            case tools.NewText(path, text):
                yield _compared(path, "", text)
            case tools.Deletion(path, text):
                yield _compared(path, text, "")
            case tools.Patch(path, text):
                yield from _patch(text, path)
            case tools.Move(path, new_path):
                yield Edit(path, [("gap", f"Renamed to {new_path}")])


def _in_command(command: str) -> list[Edit]:
    """Extract the edits from a patch that is given as a shell command, as Codex may do."""
    starts_so = command.startswith(("apply_patch", "*** Begin Patch"))
    patch = tools.IS_PATCH.search(command) if starts_so else None
    return _patch(command[patch.start() :], "") if patch else []


def _compared(path: str, old: str, new: str) -> Edit:
    edit = Edit(path, whole=max(len(old), len(new)) <= MAX_LENGTH)
    edit.replace(_lines(old), _lines(new))
    return edit


def _tightened(patched: Edit) -> Edit:
    """Compare each run of changed lines, since a patch may remove lines only to add them again."""
    edit = Edit(patched.path, whole=patched.whole)
    for changed, group in groupby(patched.lines, lambda line: line[0] in ("added", "removed")):
        run = list(group)
        if changed:
            old, new = ([text for sign, text in run if sign == x] for x in ("removed", "added"))
            edit.replace(old, new)
        else:
            edit.lines += run
    return edit


def _patch(text: str, path: str) -> list[Edit]:
    """Parse a unified diff, or the kind of patch that `apply_patch` takes."""
    found = [Edit(path)]
    lines = _lines(text)
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if named := _NAMES_FILE.fullmatch(line):
            found.append(Edit(named[2], [("gap", "Deleted")] if named[1] else []))
        elif line.startswith(_MOVES_FILE):
            found[-1].lines.append(("gap", f"Renamed to {line.removeprefix(_MOVES_FILE)}"))
        elif line.startswith("+++ ") and before.startswith("--- "):
            name = before[4:] if line == "+++ /dev/null" else line[4:]
            found.append(Edit(re.sub("^[ab]/", "", name)))
        elif line.startswith(_FRAMES) or (line.startswith("--- ") and after.startswith("+++ ")):
            continue
        elif line[:1] in _SIGNS:
            found[-1].lines.append((_SIGNS[line[:1]], line[1:]))
        elif line != "@@" or found[-1].lines:
            found[-1].lines.append(("gap", line))
    found[-1].whole = len(text) <= MAX_LENGTH
    return [_tightened(edit) for edit in found if edit.lines]


def _lines(text: str) -> list[str]:
    kept = text[:MAX_LENGTH].replace("\r\n", "\n")
    return kept.removesuffix("\n").split("\n") if kept else []
