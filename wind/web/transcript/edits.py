"""The lines that an edit, a write or a patch changes."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from wind.model import tools
from wind.web.text.budget import Budget

MAX_LENGTH = 100_000  # Of each text that is looked at; a page shows less.
MAX_COMPARED_LINES = 150

_NAMES_FILE = re.compile(r"\*\*\* (?:Add|Update|(Delete)) File: (.*)")
_MOVES_FILE = "*** Move to: "
_FRAMES = ("*** Begin Patch", "*** End Patch", "*** End of File", "diff --git ", "index ")

Sign = Literal["added", "removed", "kept", "gap"]
_SIGNS: dict[str, Sign] = {"+": "added", "-": "removed", " ": "kept", "": "kept"}


@dataclass
class Edit:
    path: str
    lines: list[tuple[Sign, str]] = field(default_factory=list)
    whole: bool = True  # False where the text was too long to look at all of it.


def of(tool: tools.Tool, budget: Budget) -> Iterator[Edit]:
    if isinstance(tool, tools.Shell):
        yield from _in_command(tool.command)
    for change in tool.changes if isinstance(tool, tools.Edit) else ():
        match change:
            case tools.Replacement(path, old, new):
                yield _compared(path, old, new, budget)
            case tools.NewText(path, text):
                yield _compared(path, "", text, budget)
            case tools.Deletion(path, text):
                yield _compared(path, text, "", budget)
            case tools.Patch(path, text):
                yield from _patch(text, path)
            case tools.Move(path, new_path):
                yield Edit(path, [("gap", f"Renamed to {new_path}")])


def _in_command(command: str) -> list[Edit]:
    """Extract the edits from a patch that is given as a shell command, as Codex may do."""
    starts_so = command.startswith(("apply_patch", "*** Begin Patch"))
    patch = tools.IS_PATCH.search(command) if starts_so else None
    return _patch(command[patch.start() :], "") if patch else []


def _compared(path: str, old: str, new: str, budget: Budget) -> Edit:
    edit = Edit(path, whole=max(len(old), len(new)) <= MAX_LENGTH)
    before, after = _lines(old), _lines(new)
    spans = [("replace", 0, len(before), 0, len(after))]
    if max(len(before), len(after)) <= MAX_COMPARED_LINES and budget.allows_code():
        spans = [*difflib.SequenceMatcher(None, before, after).get_opcodes()]
    for kind, old_start, old_end, new_start, new_end in spans:
        if kind == "equal":
            edit.lines += [("kept", line) for line in before[old_start:old_end]]
        else:
            edit.lines += [("removed", line) for line in before[old_start:old_end]]
            edit.lines += [("added", line) for line in after[new_start:new_end]]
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
    return [edit for edit in found if edit.lines]


def _lines(text: str) -> list[str]:
    kept = text[:MAX_LENGTH].replace("\r\n", "\n")
    return kept.removesuffix("\n").split("\n") if kept else []
