"""Readers give the person's name for a conversation, else the agent's."""

import json
import re

import pytest

from tests.support.reading import add_up
from tests.support.scripted import Claude, fake_token
from tests.support.scripted_codex import StandIn as Codex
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


def name_it(person, talk, title):
    if isinstance(talk, Claude):
        talk.write(named("custom", title, talk.id))
        talk.write({"type": "agent-name", "agentName": title, "sessionId": talk.id})
    else:
        with (person.home / ".codex/session_index.jsonl").open("a") as index:
            for thread, name in ((talk.id, title), ("another", "ANOTHER")):
                index.write(json.dumps({"id": thread, "thread_name": name}) + "\n")
    return talk


@pytest.mark.parametrize(("name", "agent"), [("claude", Claude), ("codex", Codex)])
def test_a_name_is_scrubbed_and_travels_only_with_the_whole_conversation(ada, name, agent):
    worktree, secret = ada.up("x", "--agent", name), fake_token()
    whole = name_it(ada, agent(ada, worktree).turn("One"), f"Try {secret}").end()
    assert "Try [REDACTED" in ada.wind("show", ada.flushed()[0]["id"]).stdout.splitlines()[0]

    name_it(ada, agent(ada, worktree, resume=whole).turn("Two"), "Renamed").end()
    unconnected = agent(ada, ada.repo).turn("HIDDEN").end()
    name_it(ada, agent(ada, worktree, resume=unconnected).turn("Go on"), "HIDDEN").end()
    ada.flushed()

    assert re.findall(r"(?m)\d  ([A-Za-z ]+)$", ada.wind("traces").stdout) == ["Go on", "Renamed"]
    assert [ada.holders_of(text, "store") for text in ("HIDDEN", "ANOTHER", secret)] == [[]] * 3
