"""Recordings of the real opencode give the totals and turns of the mock API's ledger."""

import json

import pytest

from tests.support.scripted import RECORDINGS
from tests.support.scripted_opencode import load_recording, replay
from wind.agents import totals
from wind.agents.opencode import live
from wind.capture import recordings
from wind.model import events

SETTINGS = """\ufeff{\r
  // "mcp": {"team": {}},\r
  "mcp": {"team.notes": {"url": "http://127.0.0.1/*,}"}, /* and */ "unused": {},},\r
}"""


@pytest.fixture(params=sorted(path.name for path in (RECORDINGS / "opencode").iterdir()))
def recording(request, ada):
    (ada.home / ".config/opencode").mkdir(parents=True)
    (ada.home / ".config/opencode/opencode.jsonc").write_text(SETTINGS)
    return RECORDINGS / "opencode" / request.param


def in_winds_terms(usage):
    cache = {key: usage[key] for key in ("cache_write", "cache_read")}
    return {"input": usage["input_uncached"], "output": usage["output"], **cache}


def assert_as_expected(recording, traces):
    expected = json.loads((recording / "expected.json").read_text())
    found = {trace["conversation"]: trace["metadata"]["provenance"] for trace in traces}
    children = [want for name, want in expected["sessions"].items() if name not in found]
    assert len(children) == expected["subagents"]
    assert (
        sorted({name for x in found.values() for name in x["mcp_servers"]})
        == expected["mcp_servers"]
    )
    for name, known in found.items():
        want = expected["sessions"][name]
        assert_same_use(known, want)
        assert {m: use["turns"] for m, use in known["models"].items()} == want["turns_by_model"]
        assert (known["session"]["turns"], known["session"]["partial"]) == (
            len(want["turns"]),
            False,
        )
        assert known["harness"] == {"name": "opencode", "version": "1.19.5"}
        assert (known["subagents"]["count"], known["redactions"]) == (len(children), {})
        for child in children:
            assert_same_use(known["subagents"], child)
    return expected


def assert_same_use(known, want):
    counts = ("input", "output", "cache_write", "cache_read")
    used = {model: {key: use[key] for key in counts} for model, use in known["models"].items()}
    assert used == {model: in_winds_terms(use) for model, use in want["usage_by_model"].items()}
    assert known["tools"] == want["tool_counts"]


def assert_same_turn(turn, want):
    answers = [event for event in turn if isinstance(event, events.Response)]
    oks = {event.call: event.ok for event in turn if isinstance(event, events.ToolResult)}
    calls = [event for event in turn if isinstance(event, events.ToolCall)]
    status = turn[-1].kind if isinstance(turn[-1], events.Notice) else "completed"
    said = [event.text for event in turn if isinstance(event, events.AssistantText)]
    assert (turn[0].text, answers[-1].model, status) == (
        want["user_text"],
        want["model"],
        want["status"],
    )
    assert (said[-1] if answers[-1].final else None) == want["final_text"]
    assert [{"call_id": x.id, "name": x.name, "ok": oks[x.id]} for x in calls] == want["tools"]
    used = totals.summed([answer.tokens for answer in answers])
    assert used == type(used)(**in_winds_terms(want["usage"]))


def test_through_the_plugin(ada, recording, monkeypatch):
    replay(ada, recording, ada.up("x", "--agent", "opencode"))

    expected = assert_as_expected(recording, ada.flushed())

    monkeypatch.setenv("WIND_HOME", str(ada.wind_home))
    for recording in recordings.find():
        prompts = {event.turn for event in recording.events() if event.kind == "prompt"}
        stops = [
            event for event in recording.events() if event.kind == "stop" and event.turn in prompts
        ]
        for stop, want in zip(
            stops, expected["sessions"][recording.conversation]["turns"], strict=True
        ):
            assert_same_turn(live.await_end(recording.runs(), stop, {}), want)


def test_through_import(ada, recording):
    load_recording(ada, recording, ada.repo)

    ada.wind("import", "--yes")

    assert_as_expected(recording, ada.traces())
