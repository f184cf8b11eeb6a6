"""Real Codex runs give the totals of the API's ledger, captured or imported."""

import json
from collections import Counter

import pytest

from tests.support.scripted_codex import RECORDED, fire, lay_out
from wind.agents.codex import live
from wind.agents.runs import HookEvent, Run
from wind.model import events

recordings = pytest.mark.parametrize("recording", RECORDED, ids=lambda path: path.name)


def expected(recording):
    """expected.json, less what its `about` says that the rollout cannot tell."""
    found = json.loads((recording / "expected.json").read_text())
    [session, *_] = found["sessions"].values()
    if recording.name == "legacy-history":
        del session["tool_counts"]["exec_command"], session["turns"][0]["tools"][0]
    if recording.name == "resume-two-models":
        [compaction] = [row for row in found["ledger"] if row["side"] == "compaction"]
        compaction["model"] = session["turns"][-1]["model"]
    return found


def in_our_terms(usage):
    cached = {key: usage[key] for key in ("cache_read", "cache_write")}
    return {"input": usage["input"] - sum(cached.values()), "output": usage["output"], **cached}


def models_of(ledger, sessions):
    models = {}
    for row in ledger:
        if row["session"] in sessions and row["usage"] and row["side"] != "title":
            models.setdefault(row["model"], Counter()).update(
                in_our_terms(row["usage"]), responses=1
            )
    return {model: dict(use) for model, use in models.items()}


def assert_as_expected(ada, traces, recording, payloads):
    wanted = expected(recording)
    parent_of = {one["agent_id"]: one["session_id"] for one in payloads if "agent_id" in one}
    assert {trace["conversation"] for trace in traces} == set(wanted["sessions"]) - set(parent_of)
    exported = {}
    for trace in traces:
        found, session = trace["metadata"]["provenance"], wanted["sessions"][trace["conversation"]]
        children = [child for child, parent in parent_of.items() if parent == trace["conversation"]]
        turns = {model: use.pop("turns") for model, use in found["models"].items()}
        assert found["models"] == models_of(wanted["ledger"], [trace["conversation"]])
        assert (turns, found["tools"]) == (session["turns_by_model"], session["tool_counts"])
        assert found["subagents"] == {
            "count": len(children),
            "models": models_of(wanted["ledger"], children),
            "tools": sum(
                (Counter(wanted["sessions"][c]["tool_counts"]) for c in children), Counter()
            ),
        }
        assert found["mcp_servers"] == wanted["mcp_servers"]
        assert found["harness"] == {"name": "codex", "version": "0.177.4"}
        assert (found["session"]["turns"], found["session"]["partial"]) == (
            len(session["turns"]),
            False,
        )
        exported |= ada.export(trace)
    del exported["trace.json"]
    assert exported == {p.name: p.read_bytes() for p in ada.home.glob(".codex/sessions/*/*/*/*")}


@recordings
def test_through_the_installed_hooks(ada, recording):
    payloads = lay_out(ada, recording, ada.up("x", "--agent", "codex"))
    process = ada.start("sleep", "600")

    for payload in payloads:
        fire(ada, payload, process.pid)
    process.kill()
    process.wait()

    assert_as_expected(ada, ada.flushed(), recording, payloads)


@recordings
def test_through_import(ada, recording):
    payloads = lay_out(ada, recording, ada.repo)

    ada.wind("import", "--yes")

    assert_as_expected(ada, ada.traces(), recording, payloads)


@recordings
def test_each_turn_is_read_as_it_went(recording):
    payloads = map(json.loads, (recording / "hooks.jsonl").read_text().splitlines())
    prompts = [one for one in payloads if one["hook_event_name"] == "UserPromptSubmit"]
    sessions = expected(recording)["sessions"]
    assert prompts
    for prompt in prompts:
        [path] = recording.glob(f"rollout-*{prompt['session_id']}.jsonl")
        wanted = sessions[prompt["session_id"]]["turns"].pop(0)

        turn = live.read([Run([HookEvent(1, "start", 0, transcript=str(path))])], prompt["turn_id"])

        def of(kind, turn=turn):
            return [event for event in turn if isinstance(event, kind)]

        ok = {result.call: result.ok for result in of(events.ToolResult)}
        assert [(call.name, ok[call.id]) for call in of(events.ToolCall)] == [
            (tool["name"], tool["ok"]) for tool in wanted["tools"]
        ]
        assert [event.text for event in of(events.Prompt)] == [wanted["user_text"]]
        assert of(events.Response)[-1].final == (wanted["status"] == "completed")
        assert ("failed" in [one.kind for one in of(events.Notice)]) == (
            wanted["status"] == "failed"
        )
        assert wanted["final_text"] in (None, of(events.AssistantText)[-1].text)
        for key, count in in_our_terms(wanted["usage"]).items():
            assert sum(getattr(one.tokens, key) for one in of(events.Response)) == count
