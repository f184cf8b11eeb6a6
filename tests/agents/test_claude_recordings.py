import json

import pytest

from tests.support.scripted import RECORDINGS, replay

EVERY = sorted(path.parent for path in RECORDINGS.glob("claude*/*/expected.json"))
CASES = [(recording, True) for recording in EVERY]
CASES += [(recording, False) for recording in EVERY if recording.name in ("fork", "resume")]


@pytest.mark.parametrize(
    ("recording", "gradually"), CASES, ids=[f"{r.parent.name}/{r.name}/{g}" for r, g in CASES]
)
def test_a_recording_gives_its_totals_and_its_own_bytes(ada, recording, gradually):
    expected = json.loads((recording / "expected.json").read_text())

    replay(ada, recording, ada.up(), gradually=gradually)

    traces = {trace["conversation"]: trace for trace in ada.flushed()}
    assert traces.keys() == expected["sessions"].keys()
    for conversation, want in expected["sessions"].items():
        got = traces[conversation]["metadata"]["provenance"]
        for model, use in want["main"]["models"].items():
            use["turns"] = sum(model in turn["models"] for turn in want["turns"])
        assert {key: got[key] for key in want["main"]} == want["main"]
        assert got["subagents"] == {k: want["subagents"][k] for k in ("count", "models", "tools")}
        assert got["mcp_servers"] == want["mcp_servers"]
        assert got["harness"] == {"name": "claude-code", "version": expected["version"]}
        assert (got["session"]["turns"], got["session"]["partial"]) == (len(want["turns"]), False)
        assert got["session"]["end_reason"] != "lost"
        assert got["redactions"] == {}

        files = ada.export(traces[conversation])
        project = next(recording.glob("projects/*"))
        originals = [project / f"{conversation}.jsonl", *(project / conversation).rglob("*.*")]
        for original in originals:
            assert files.pop(original.relative_to(project).as_posix()) == original.read_bytes()
        assert files.keys() <= {"trace.json", f"{conversation}/wind-fork.json"}

        shown = ada.wind("show", conversation).stdout
        for turn in want["turns"]:
            assert (turn["user_text"] or "") in shown
            assert (turn["final_text"] or "") in shown
