"""What an edit, a write or a patch changes, from the arguments that any agent gives one."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from wind.agents.writing import IS_PATCH, PAIR_KEYS, PATCH_KEYS, PATH_KEYS, WHOLE_KEYS
from wind.records import Json
from wind.server.web.text.budget import Budget

MAX_LENGTH = 100_000  # Of each text that is looked at; a page shows less.
MAX_COMPARED_LINES = 150

_SEVERAL = ("edits", "changes")
SHOWN_KEYS = {
    *PATH_KEYS,
    *(key for pair in PAIR_KEYS for key in pair),
    *WHOLE_KEYS,
    *PATCH_KEYS,
    *_SEVERAL,
}

_NAMES_FILE = re.compile(r"\*\*\* (?:Add|Update|(Delete)) File: (.*)")
_FRAMES = ("*** Begin Patch", "*** End Patch", "*** End of File", "diff --git ", "index ")

Sign = Literal["added", "removed", "kept", "gap"]
_SIGNS: dict[str, Sign] = {"+": "added", "-": "removed", " ": "kept", "": "kept"}


@dataclass
class Edit:
    path: str
    lines: list[tuple[Sign, str]] = field(default_factory=list)
    whole: bool = True  # False where the text was too long to look at all of it.


def path_in(arguments: Json) -> str:
    return next((arguments[key] for key in PATH_KEYS if isinstance(arguments.get(key), str)), "")


def of(arguments: Json, budget: Budget) -> Iterator[Edit]:
    path = path_in(arguments)
    yield from _direct(arguments, path, budget)
    for key in _SEVERAL:
        several = arguments.get(key)
        named = several.items() if isinstance(several, dict) else ()
        for name, one in ((path, x) for x in several) if isinstance(several, list) else named:
            if isinstance(one, dict):
                yield from _direct(one, path_in(one) or name, budget)


def in_command(command: str) -> list[Edit]:
    """Codex may give a patch as a shell command."""
    is_patch = command.startswith(("apply_patch", "*** Begin Patch")) and IS_PATCH.search(command)
    return _patch(command[is_patch.start() :], "") if is_patch else []


def _direct(arguments: Json, path: str, budget: Budget) -> Iterator[Edit]:
    texts = {key: value for key, value in arguments.items() if isinstance(value, str)}
    for old, new in PAIR_KEYS:
        if new in texts:
            yield _compared(path, texts.get(old, ""), texts[new], budget)
    for key in WHOLE_KEYS:
        if path and key in texts:
            sides = (texts[key], "") if texts.get("type") == "delete" else ("", texts[key])
            yield _compared(path, *sides, budget)
    for key in PATCH_KEYS:
        if IS_PATCH.search(texts.get(key, "")):
            yield from _patch(texts[key], path)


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
    """A unified diff, or the kind that `apply_patch` takes."""
    found = [Edit(path)]
    lines = _lines(text)
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if named := _NAMES_FILE.fullmatch(line):
            found.append(Edit(named[2], [("gap", "Deleted")] if named[1] else []))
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
