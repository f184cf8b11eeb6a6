"""The board, while the real Claude Code works, asks and is interrupted."""

import json
import time

import pytest

from tests.support.mock_anthropic import MockAPI, bash, reply, tool
from tests.support.person import wait_for
from tests.support.real import Terminal, equip_with_claude, served
from tests.worktrees.hosting import board

PROMPT = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
OPTIONS = [{"label": colour, "description": colour} for colour in ("Red", "Blue")]
QUESTION = {"question": "Which one?", "header": "Paint", "multiSelect": False, "options": OPTIONS}
SCRIPT = {
    "Alpha": [reply(bash("touch busy; sleep 60"))],
    "Beta": [reply(tool("AskUserQuestion", questions=[QUESTION])), reply("Red it is.")],
    "Gamma": [reply("Too late.", delay=60)],
    "Delta": [reply("Resumed.")],
}


@pytest.mark.fresh_interpreter
def test_the_board_follows_claude_and_resume_continues(ada):
    def becomes(state):
        wait_for(lambda: board(ada)["x"]["state"] == state)
        if state == "waiting":
            time.sleep(1)  # Claude Code ignores a key that comes just as its question appears.

    with MockAPI(SCRIPT) as api:
        equip_with_claude(ada, api)
        ada.settings.write_text(json.dumps({"permissions": {"defaultMode": "default"}}))
        with Terminal(ada, "up", "x") as terminal:
            terminal.expect(PROMPT)
            terminal.type("Alpha", until="proceed?")
            becomes("waiting")
            terminal.press("Enter")
            becomes("working")
            assert "a live agent" in ada.fails("down", "x")
            terminal.press("Escape")
            becomes("idle")
            terminal.type("Beta", until="Which one?")
            becomes("waiting")
            terminal.press("Enter")
            terminal.expect("Red it is.")
            becomes("idle")
            terminal.type("Gamma", until="Gamma")
            becomes("working")
            terminal.press("Escape")  # Before any reply, so the transcript has no sign of it.
            becomes("idle")
            terminal.press("C-u")
            terminal.type("/exit", until="exited with 0")
        becomes("ended")

        assert ada.wind("up", "x", "--resume", "--", "-p", "Delta").stdout == "Resumed.\n"

    [trace] = ada.json("traces")
    [used] = served(api, trace["conversation"])[0].values()
    assert board(ada)["x"]["tokens"] == {key: used[key] for key in used if key != "responses"}
