"""Older and less common steps read as what they were: on a page, in a terminal and in search."""

import json

from tests.support import bundles
from tests.support.older_rows import Codex

MOVE = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@\n-x\n+y\n*** End Patch"


def rollout():
    talk = Codex().prompt("Tidy up", local_images=["mockup.png"])
    output = json.dumps({"output": "one\nquokka\n", "metadata": {"exit_code": 3}})
    talk.call("shell", {"command": ["bash", "-lc", "make check"]}, output)
    talk.item("web_search_call", action={"type": "search", "query": "leap seconds"})
    talk.call("apply_patch", {"input": MOVE}, "Success")
    change = {"type": "update", "unified_diff": "", "move_path": "dates.py"}
    talk.event(
        "item_completed", item={"type": "FileChange", "id": "f", "changes": {"util.py": change}}
    )
    talk.add("compacted", message="The marmot was agreed")
    return [json.dumps(row).encode() + b"\n" for row in talk.rows]


def test_each_step_is_shown_and_found(member, people):
    ada = member("ada")
    trace, data = bundles.make(bundles.session(), files={"c.jsonl": rollout()}, harness="codex")
    bundles.put(ada.api, trace, data).raise_for_status()
    reader = people("ada")
    reader.wind("auth", "login", ada.url, input=f"{ada.token}\n")

    page, shown = ada.web.read(f"/traces/{trace}"), reader.wind("show", trace).stdout

    for text in ("[image]", "make check", "exit code 3", "leap seconds", "The marmot was agreed"):
        assert text in page
        assert text in shown
    assert "Renamed to b.py" in page
    assert "Renamed to dates.py" in page
    assert "\n      *** Move to: b.py\n" in shown
    assert "util.py → dates.py" in shown
    places = {"quokka": "output", "leap": "command", "dates.py": "command", "marmot": "output"}
    for word, place in places.items():
        assert [hit["found_in"] for hit in reader.json("search", word)["hits"]] == [place]
