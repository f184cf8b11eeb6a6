"""Real runs of older agents, once imported, give the totals of the API's ledger."""

import json
import re
from collections import Counter

import pytest

from tests.support.reading import files_in
from tests.support.scripted import RECORDINGS

UNLOGGED_TOOLS = {"codex-0.29.0": "web_search", "codex-0.47.0": "web_search"}
STEPS = {
    "claude": ["> Add a helper", "* Write", "broken", "> <b> is not closed", "> Thank you"],
    "codex": ["> Add a helper", "+x = 1", "! broken\n    ! exit code 2", "Added."],
}


def imported(ada, recording):
    agent = recording.name.partition("-")[0]
    folder = ada.home / (".claude" if agent == "claude" else ".codex/sessions/2027/01/01")
    for name, data in files_in(recording).items():
        path = folder / name.replace("-home-dev-app", re.sub(r"\W", "-", str(ada.repo)))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.replace(b"/home/dev/app", bytes(ada.repo)))
    ada.wind("import", "--yes")
    return sorted(ada.traces(), key=lambda trace: trace["metadata"]["started_at"])


def added(uses):
    """Add up pairs of a model and its counts."""
    models = {}
    for model, use in uses:
        models.setdefault(model, Counter()).update({k: n for k, n in use.items() if k != "turns"})
    return models


@pytest.mark.parametrize("recording", sorted(RECORDINGS.glob("older/*-*")), ids=lambda x: x.name)
def test_an_import_has_what_the_api_served(ada, recording):
    ledger = list(map(json.loads, (recording / "ledger.jsonl").read_text().splitlines()))

    traces = imported(ada, recording)

    mains = [trace["metadata"]["provenance"] for trace in traces]
    for kind, found in {"main": mains, "subagent": [x["subagents"] for x in mains]}.items():
        served = [row for row in ledger if row["kind"] == kind]
        tools = Counter(tool for row in served for tool in row["tools"])
        del tools[UNLOGGED_TOOLS.get(recording.name)]
        assert sum((Counter(one.get("tools")) for one in found), Counter()) == tools
        if recording.name == "codex-0.29.0":  # It logs no model and no tokens.
            served = []
        assert added(use for one in found for use in one.get("models", {}).items()) == added(
            (row["model"], row["usage"] | {"responses": 1}) for row in served
        )
    prompts = {row["prompt"] for row in ledger if row["kind"] == "main"} - {"CONTEXT CHECKPOINT"}
    assert sum(one["session"]["turns"] for one in mains) == len(prompts)
    shown = "".join(ada.wind("show", trace["id"]).stdout for trace in traces)
    in_order = STEPS[recording.name.partition("-")[0]]
    assert sorted(in_order, key=shown.index) == in_order
