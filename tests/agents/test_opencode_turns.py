"""Where an opencode turn begins and ends."""

import pytest

from tests.support.scripted import PER_RESPONSE
from tests.support.scripted_opencode import StandIn
from wind.agents.opencode import adapter
from wind.capture import recordings
from wind.model.messages import hashed


@pytest.fixture
def run(ada, router):
    return StandIn(ada, ada.up("x", "--agent", "opencode", "--stream", router.url))


def outcomes(router):
    return sorted((record["user_text"], record["status"]) for record in router.records())


def test_each_way_that_a_turn_can_end_is_reported_once(run, router):
    for text, error in (("Stopped", "MessageAbortedError"), ("Broken", "APIError")):
        run.prompt(text).search("walrus").respond("Half").idle()
        run.complete(error={"name": error}).idle()
    run.prompt("Refused").search("walrus").idle()  # As after a permission that was denied.
    run.end()

    assert outcomes(router) == [
        ("Broken", "failed"),
        ("Refused", "interrupted"),
        ("Stopped", "interrupted"),
    ]
    assert all(record["usage"] == PER_RESPONSE for record in router.records())


def test_a_subagents_search_marks_no_turn(run, router):
    run.prompt("Delegate").subagent().prompt("Errand").search("walrus").answer("Found.")
    run.answer("Done.").end()

    [asked] = router.searches()
    assert ("call" in asked, "session" in asked, router.records()) == (False, True, [])


def test_a_prompt_typed_during_a_turn_does_not_end_it(ada, run, router):
    first = run.prompt("First").search("walrus").prompt_id
    second = run.prompt("Second").prompt_id
    ada.settle()
    run.prompt_id = first
    run.respond("First done.", finish="stop")
    run.prompt_id = second
    run.search("narwhal").answer("Second done.").end()

    assert outcomes(router) == [("First", "completed"), ("Second", "completed")]
    assert [asked["call"]["turn_id"] for asked in router.searches()] == [
        hashed(first),
        hashed(second),
    ]


def test_a_turn_goes_on_through_compactions(ada, run, router):
    carry_on = {"type": "text", "synthetic": True, "metadata": {"compaction_continue": True}}
    run.prompt("Long").compact("SUMMARY", auto=True).user({"type": "text", "text": "Long"})
    run.search("walrus").compact("SUMMARY", auto=True).user(carry_on).answer("Done.")
    run.compact("By hand", auto=False).idle().end()

    [record], [trace] = router.records(), ada.flushed()

    assert (record["status"], record["final_text"]) == ("completed", "Done.")
    assert record["usage"] == {key: 4 * count for key, count in PER_RESPONSE.items()}
    assert "SUMMARY" not in str(record)
    shape = trace["metadata"]["provenance"]["session"]
    assert (shape["turns"], shape["partial"]) == (1, False)


def test_attention(ada, monkeypatch):
    def attention():
        [recording] = recordings.find()
        return adapter.AGENT.live.attention(recording.runs(), recording.runs()[-1]).state

    monkeypatch.setenv("WIND_HOME", str(ada.wind_home))
    run = StandIn(ada, ada.up("x", "--agent", "opencode")).prompt("One").tool("ls", "")
    assert attention() == "working"
    run.host.event("permission.asked", sessionID=run.id, id="per_1")
    assert attention() == "waiting"
    run.host.event("permission.replied", sessionID=run.id, requestID="per_1")
    assert attention() == "working"
    run.host.event("question.asked", sessionID=run.id, id="que_1", questions=[])
    assert attention() == "waiting"
    run.host.event("question.rejected", sessionID=run.id, requestID="que_1")
    run.respond("Done.", finish="stop")
    assert attention() == "idle"
