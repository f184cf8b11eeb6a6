"""Turns a call's name and arguments into a typed tool.

Agents and MCP servers name these arguments alike, so one reading serves them all.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from wind.model import tools
from wind.model.records import Json
from wind.model.tools import IS_PATCH, Change, Tool

_COMMANDS = ("command", "cmd")
_PATHS = ("file_path", "filePath", "path", "notebook_path", "target_file", "target_notebook")
_WHOLE_TEXTS = ("content", "contents", "file_text", "code_edit", "new_source")
_PAIRS = {"new_string": "old_string", "newString": "oldString", "new_str": "old_str"}
_PATCHES = ("patch", "patchText", "input", "diff", "unified_diff")
_SEVERAL = ("edits", "changes")
_CHANGING = {*_WHOLE_TEXTS, *_PAIRS, *_PATCHES, *_SEVERAL, "move_path"}
_EDITING = {*_PATHS, *_WHOLE_TEXTS, *_PAIRS, *_PAIRS.values(), *_PATCHES, *_SEVERAL}
_RENAMES = {"source": "destination", "old_path": "new_path"}
_SUBJECTS = ("command", "file_path", "pattern", "query", "url", "path", "description", "prompt")

# Recognised by name, in lower case and without underscores: their arguments say too little.
_READS = ("read", "readfile", "viewimage")
_WEB_SEARCHES = ("websearch",)
_DELEGATES = ("agent", "task", "spawnagent")
_MOVES = re.compile("move|rename").search


def typed(name: str, arguments: Callable[[], Json]) -> Callable[[], Tool]:
    """Return a function that classifies the call later, since most readers only count calls."""
    return lambda: classify(name, arguments())


def classify(name: str, arguments: Json) -> Tool:
    path, plain_name = _text(arguments, *_PATHS), name.lower().replace("_", "")
    common: dict[str, Any] = {
        "fields": arguments,
        "details": arguments,
        "subject_field": _first_text(arguments, *_SUBJECTS),
        "path": path,
    }
    if not path and (command := _command(arguments)):
        common["details"] = _without(arguments, {*_COMMANDS})
        common["subject_field"] = next(key for key in _COMMANDS if arguments.get(key))
        return tools.Shell(command, **common)
    if not _CHANGING.isdisjoint(arguments) and (changes := list(_changes(arguments, path))):
        is_whole = len(changes) == 1 and type(changes[0]) is tools.NewText
        common["details"] = _without(arguments, _EDITING)
        common["subject_field"] = _first_text(arguments, *_SUBJECTS, *_PATCHES)
        return (tools.Write if is_whole else tools.Edit)(changes, **common)
    for old, new in _RENAMES.items():
        if _MOVES(plain_name) and _text(arguments, old) and _text(arguments, new):
            return tools.Rename(arguments[new], **common | {"path": arguments[old]})
    if plain_name in _WEB_SEARCHES:
        return tools.WebSearch(_text(arguments, "query", "search_term"), **common)
    if plain_name in _DELEGATES:
        return tools.Delegate(_text(arguments, "prompt", "message"), **common)
    return (tools.Read if plain_name in _READS else tools.Other)(**common)


def command_line(command: object) -> str:
    """Spell a command that may be given as a list of words."""
    match command:
        case [_, "-c" | "-lc", str(script)]:
            return script
        case ["apply_patch", str(patch)]:
            return patch
        case list(words):
            return shlex.join(map(str, words))
    return str(command)


def _command(arguments: Json) -> str:
    given = (arguments.get(key) for key in _COMMANDS)
    return next((command_line(one) for one in given if one and isinstance(one, str | list)), "")


def _changes(arguments: Json, path: str) -> Iterator[Change]:
    yield from _own_changes(arguments, path)
    for several in (arguments.get(key) for key in _SEVERAL):
        named = several.items() if isinstance(several, dict) else ()
        for name, one in ((path, x) for x in several) if isinstance(several, list) else named:
            if isinstance(one, dict):
                yield from _own_changes(one, _text(one, *_PATHS) or name)


def _own_changes(arguments: Json, path: str) -> Iterator[Change]:
    texts = {key: value for key, value in arguments.items() if isinstance(value, str)}
    new = tools.NewCell if "new_source" in texts else tools.NewText
    whole = tools.Deletion if "delete" in (texts.get("type"), texts.get("edit_mode")) else new
    for key, text in texts.items():
        if key in _PAIRS:
            yield tools.Replacement(path, texts.get(_PAIRS[key], ""), text)
        elif key in _WHOLE_TEXTS and path:
            yield whole(path, text)
        elif key in _PATCHES and IS_PATCH.search(text):
            yield tools.Patch(path, text)
        elif key == "move_path" and text:
            yield tools.Move(path, text)


def _first_text(arguments: Json, *keys: str) -> str | None:
    for key in keys:
        if key in arguments and isinstance(arguments[key], str):
            return key
    return None


def _text(arguments: Json, *keys: str) -> str:
    return str(arguments[key]) if (key := _first_text(arguments, *keys)) else ""


def _without(arguments: Json, keys: set[str]) -> Json:
    return {key: value for key, value in arguments.items() if key not in keys}
