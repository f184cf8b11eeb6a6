"""Readers give the person's name for a conversation, else the agent's."""

import pytest

from tests.support.reading import add_up
from wind.agents.codex.lines import NAME_FILE


def named(kind, text, conversation="c"):
    key = "customTitle" if kind == "custom" else "aiTitle"
    return {"type": f"{kind}-title", key: text, "sessionId": conversation}


@pytest.mark.parametrize(
    ("rows", "title"),
    [
        ([named("custom", "One"), named("custom", "Two"), named("ai", "Guess")], "Two"),
        ([named("ai", "One"), named("ai", "Two")], "Two"),
        ([named("ai", "Guess"), named("custom", "One"), named("custom", " ")], "Guess"),
        ([named("ai", "Guess"), named("custom", "The parent's", "parent")], "Guess"),
        ([named("custom", 7), {"type": "summary", "summary": "Of another file"}], None),
    ],
)
def test_claude_code(rows, title):
    assert add_up("claude", {"c.jsonl": rows}).summary.title == title


def test_codex_prefers_its_index_to_the_rollout():
    renamed = {"type": "event_msg", "payload": {"type": "thread_name_updated", "thread_name": "A"}}
    files = {"rollout.jsonl": [renamed]}

    assert add_up("codex", files).summary.title == "A"
    assert add_up("codex", files | {NAME_FILE: [{"thread_name": "B"}]}).summary.title == "B"


@pytest.mark.parametrize(
    ("stored", "title"), [("Logs", "Logs"), ("New session - 2026-01-05T09:00:00.000Z", None)]
)
def test_opencode(stored, title):
    files = {
        "c.jsonl": [{"type": "session", "title": stored}],
        "c/subagents/d.jsonl": [{"type": "session", "title": "An errand"}],
    }

    assert add_up("opencode", files).summary.title == title
