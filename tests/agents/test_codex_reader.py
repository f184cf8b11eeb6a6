"""Codex's rows from older versions and editors."""

import json
import random

import pytest

from tests.support import older_rows, reading
from tests.support.older_rows import Codex, of, spent
from wind.agents.totals import add_up
from wind.model import events, tools


def tokens(rollout):
    return spent(add_up(rollout.read()).main)


@pytest.mark.parametrize("seed", range(30))
def test_each_request_counts_once_through_repeats_restarts_compactions_and_upgrades(seed):
    chance, expected = random.Random(seed), {}
    rollout = Codex(marks_turns=seed % 3 > 0)
    for _ in range(8):
        writer = chance.choice(["carries on", "restarts", *["has records"] * (seed % 3 > 0)])
        model = "gpt" if writer == "has records" else chance.choice(["gpt", "mini"])
        rollout.prompt("Go", model)
        if writer == "restarts":
            rollout.info = None
        for _ in range(chance.randint(0, 3)):
            used = chance.randint(1000, 9000), chance.randint(0, 999), chance.randint(1, 999)
            rollout.record(*used) if writer == "has records" else rollout.repeat().count(*used)
            more = (used[0] - used[1], used[2], 0, used[1], 1)
            expected[model] = tuple(map(sum, zip(expected.get(model, (0,) * 5), more, strict=True)))
            if chance.random() < 0.3:
                rollout.info = rollout.info | {"last_token_usage": {"total_tokens": 700}}
                rollout.repeat()

    assert tokens(rollout) == expected


def test_a_total_that_starts_again_may_equal_the_last():
    rollout = Codex(marks_turns=False).prompt("Go").repeat().count(10, 0, 1)
    rollout.info = None

    assert tokens(rollout.prompt("On").repeat().count(10, 0, 1)) == {"gpt": (20, 2, 0, 0, 2)}


def test_counts_with_no_repeat_ahead_of_them_are_requests():
    rollout = Codex().prompt("Go").count(10, 0, 1).prompt("On").count(20, 0, 2)

    assert tokens(rollout) == {"gpt": (30, 3, 0, 0, 2)}


@pytest.mark.parametrize(("version", "withheld"), [("0.177.4", 1), ("0.120.0", 2)])
def test_repeating_a_count_that_the_file_lacks_is_no_request(version, withheld):
    rollout = Codex(version)
    for _ in range(withheld):
        rollout.count(1000, 0, 100).rows.pop()

    rollout.prompt("Interrupted").repeat().prompt("Go").event("agent_message").count(20, 0, 2)

    assert tokens(rollout) == {"gpt": (20, 2, 0, 0, 1)}


def test_subagents_count_only_their_own_requests_and_go_with_their_calls():
    parent = Codex().prompt("Go").answer("One", 100, 0, 1).answer("Two", 200, 0, 2)
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
    children = [Codex(source=source).replay(parent) for _ in range(2)]
    for child in children:
        child.prompt("Look", "mini").answer("Found", 30, 10, 3)
        parent.call("spawn_agent", {"message": "Look"}, json.dumps({"agent_id": child.id}))

    read = parent.read(*children)

    counted = add_up(read)
    assert spent(counted.main) == {"gpt": (300, 3, 0, 0, 2)}
    assert spent(counted.subagents) == {"mini": (40, 6, 0, 20, 2)}
    calls = [call.id for call in of(events.ToolCall, read)]
    assert [thread.launched_by for thread in of(events.Thread, read)] == [None, *calls]


@pytest.mark.parametrize("marks_turns", [True, False])
def test_a_fork_counts_only_its_own_requests(marks_turns):
    parent = Codex(marks_turns=marks_turns).prompt("Go").answer("One", 100, 0, 1)
    parent.prompt("On").answer("Two", 200, 0, 2)
    fork = Codex(marks_turns=marks_turns).replay(parent)
    older_rows.wait(5)
    fork.prompt("Otherwise").answer("Three", 30, 0, 3)

    assert (tokens(fork), add_up(fork.read()).main.turns) == ({"gpt": (30, 3, 0, 0, 1)}, 1)


def test_without_turn_marks_each_message_opens_a_turn_and_an_interrupt_shows():
    rollout = Codex("0.47.0", marks_turns=False)
    rollout.event("user_message", message="<environment_context>", kind="environment_context")
    read = rollout.prompt("One").event("turn_aborted").prompt("Two").prompt("Three").read()

    assert [prompt.text for prompt in of(events.Prompt, read)] == ["One", "Two", "Three"]
    assert of(events.Notice, read) == [events.Notice("interrupted")]


@pytest.mark.parametrize(
    ("message", "fields", "expected"),
    [
        ("# Context from my IDE setup:\n\n## Tabs\n## My request for Codex:\nGo\n", {}, "Go"),
        (
            "\n# Files mentioned by the user:\n## My request:\nA\n## My request:",
            {},
            "A\n## My request:",
        ),
        ("Notes\n## My request:\nGo", {}, "Notes\n## My request:\nGo"),
        ("# Context from my IDE setup: what?", {}, "# Context from my IDE setup: what?"),
        ("", {"images": ["data:image/png;base64,AA=="]}, "[image]"),
        ("Match", {"images": None, "local_images": ["a.png", "b.png"]}, "Match\n[image]\n[image]"),
    ],
)
def test_a_prompt_is_the_persons_words_and_images(message, fields, expected):
    read = Codex().prompt(message, **fields).event("user_message", message=message, **fields).read()

    assert [event.text for event in of(events.Prompt | events.Interjection, read)] == [expected] * 2


def wrapped(output, code):
    return json.dumps({"output": output, "metadata": {"exit_code": code, "duration_seconds": 0.2}})


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (wrapped("a\nb\n", 0), (True, "a\nb\n", 0)),
        (wrapped("failed to guess", 0), (True, "failed to guess", 0)),
        (wrapped("fine", 2), (False, "fine", 2)),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1", (True, "Exit code: 1", 0)),
        (
            "Chunk ID: a\nWall time: 1 seconds\nProcess exited with code -1\nTokens: 2\nOutput:\nx",
            (False, "x", -1),
        ),
        ('{"output": "of a tool"}', (True, '{"output": "of a tool"}', None)),
        ({"content": "aborted"}, (False, "aborted", None)),
    ],
)
def test_an_output_is_unwrapped_and_its_exit_code_tells_failure(output, expected):
    read = Codex().prompt("Go").call("shell", {"command": ["bash", "-lc", "make"]}, output).read()

    [call], [result] = of(events.ToolCall, read), of(events.ToolResult, read)
    assert (call.tool().subject, result.call) == ("make", call.id)
    assert (result.ok, result.text(), result.exit_code) == expected


def test_a_local_shell_call_is_a_command():
    rollout = Codex().prompt("Go").item("local_shell_call", call_id="c", action={"command": ["ls"]})
    read = rollout.item("function_call_output", call_id="c", output=wrapped("a", 0)).read()

    assert [call.tool().command for call in of(events.ToolCall, read)] == ["ls"]
    assert [result.text() for result in of(events.ToolResult, read)] == ["a"]


@pytest.mark.parametrize("rows", ["call", "end", "call end", "end call"])
def test_a_web_search_is_one_call_however_it_is_written(rows):
    actions = {
        "a\nb": {"type": "search", "query": "a", "queries": ["a", "b"]},
        "https://a.test": {"type": "open_page", "url": "https://a.test"},
        "zstd": {"type": "find_in_page", "url": "https://a.test", "pattern": "zstd"},
    }
    rollout = Codex().prompt("Go")
    for subject, action in actions.items():
        for row in rows.split():
            if row == "call":
                rollout.item("web_search_call", status="completed", action=action)
            else:
                rollout.event("web_search_end", call_id=subject, query="", action=action)

    read = rollout.read()

    found = [call.tool() for call in of(events.ToolCall, read)]
    assert [(type(x), x.subject) for x in found] == [(tools.WebSearch, x) for x in actions]
    assert add_up(read).main.tools() == {"web_search": 3}
    assert [result.ok for result in of(events.ToolResult, read)] == [True] * 3


def test_a_file_with_no_session_meta_is_read():
    def message(role, words):
        return {"type": "message", "id": None, "role": role, "content": [{"text": words}]}

    rows = [
        {"id": "c", "timestamp": "2025-09-01T10:00:00.000Z", "instructions": None},
        {"record_type": "state"},
        message("user", "<user_instructions>\nBe brief\n</user_instructions>"),
        message("user", "<environment_context>\n<cwd>/app</cwd>\n</environment_context>"),
        message("user", "<b> why?"),
        {"type": "reasoning", "summary": [{"text": "Hm"}]},
        message("assistant", "Because."),
        message("user", "Thanks"),
        {"type": "turn_context", "payload": 7},
    ]

    assert reading.read("codex", {"c.jsonl": rows})[1:] == [
        events.Prompt("<b> why?", True),
        events.Reasoning("Hm"),
        events.AssistantText("Because."),
        events.Prompt("Thanks", True),
        events.Unread("c.jsonl", "damaged", 1),
        events.Summary(None, rows[0]["timestamp"], rows[0]["timestamp"]),
    ]
