import pytest

from wind.agents.tool_arguments import classify
from wind.model import tools

PATCH = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"


@pytest.mark.parametrize(
    ("name", "arguments", "kind", "attributes"),
    [
        ("Bash", {"command": "ls", "timeout": 5}, tools.Shell, {"details": {"timeout": 5}}),
        ("shell", {"command": ["bash", "-lc", "ls -a"]}, tools.Shell, {"command": "ls -a"}),
        ("shell", {"cmd": ["echo", "a b"]}, tools.Shell, {"command": "echo 'a b'"}),
        ("read", {"filePath": "a.py"}, tools.Read, {"path": "a.py"}),
        ("Write", {"file_path": "a", "content": "x"}, tools.Write, {"details": {}}),
        (
            "MultiEdit",
            {"file_path": "a", "edits": [{"old_string": "x", "new_string": "y"}, 7]},
            tools.Edit,
            {"changes": [tools.Replacement("a", "x", "y")]},
        ),
        (
            "text_editor",
            {"command": "str_replace", "path": "a", "old_str": "x", "new_str": "y"},
            tools.Edit,
            {"changes": [tools.Replacement("a", "x", "y")]},
        ),
        ("apply_patch", {"input": PATCH}, tools.Edit, {"changes": [tools.Patch("", PATCH)]}),
        (
            "apply_patch",
            {"changes": {"a": {"type": "delete", "content": "x"}}},
            tools.Edit,
            {"changes": [tools.Deletion("a", "x")]},
        ),
        ("move_file", {"source": "a", "destination": "b"}, tools.Rename, {"new_path": "b"}),
        ("copy_file", {"source": "a", "destination": "b"}, tools.Other, {"subject": ""}),
        ("web_search", {"query": "zstd"}, tools.WebSearch, {"query": "zstd"}),
        ("Agent", {"description": "Look", "prompt": "Go"}, tools.Delegate, {"task": "Go"}),
        ("Grep", {"pattern": "x", "path": "src"}, tools.Other, {"subject": "x", "path": "src"}),
        ("Bash", {"command": 7, "content": None}, tools.Other, {"subject": ""}),
    ],
)
def test_a_call_gets_its_type_from_any_agents_arguments(name, arguments, kind, attributes):
    tool = classify(name, arguments)

    assert (type(tool), tool.fields) == (kind, arguments)
    assert {key: getattr(tool, key) for key in attributes} == attributes
