"""The board, while real agents work, ask, fail and are interrupted."""

import json
import time

import pytest

from tests.support import mock_codex_api, mock_opencode
from tests.support.inbox import Inbox
from tests.support.mock_anthropic import MockAPI, bash, reply, tool
from tests.support.person import wait_for
from tests.support.real import OwnTmux, Terminal, equip_with_claude, served
from tests.support.real_codex import equip_with_codex, grant_trust
from tests.support.scripted import shapeless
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


@pytest.mark.fresh_interpreter
def test_three_detached_agents_ask_fail_and_finish(ada):
    secret = shapeless()
    with (
        MockAPI({"Alpha": [reply(bash("touch made")), reply("Made it.")]}) as claude_api,
        mock_codex_api.MockAPI() as codex_api,
        mock_opencode.MockAPI() as opencode_api,
        OwnTmux(ada) as tmux,
    ):
        equip_with_claude(ada, claude_api)
        ada.settings.write_text(json.dumps({"permissions": {"defaultMode": "default"}}))
        equip_with_codex(ada, codex_api)
        mock_opencode.equip_with_opencode(ada, opencode_api)
        codex_api.add({"Beta": [mock_codex_api.Reply(status=400)]})
        opencode_api.script["Gamma"] = [[f"Finished with {secret}."]]
        inbox = Inbox(ada)
        ada.wind("setup", "--agent", "codex")
        grant_trust(ada)
        ada.env["DB_PASSWORD"] = secret

        ada.wind("up", "z-asks", "--detach", "--", "Alpha")
        ada.wind("up", "fails", "--detach", "--agent", "codex", "--", "Beta")
        ada.wind("up", "ends", "--detach", "--agent", "opencode", "--", "--prompt", "Gamma")

        inbox.after(3)
        ada.settle()
        rows = [(name, row["state"], row["last_message"]) for name, row in board(ada).items()]
        assert rows == [
            ("z-asks", "waiting", "Allow Bash: touch made"),
            ("fails", "failed", '{"error": {"message": "mock failure"}}'),
            ("ends", "idle", "Finished with [REDACTED:env-db-password]."),
        ]
        with Terminal(ada, "attach") as terminal:
            terminal.expect("proceed?")
            assert tmux.viewed() == ["app-z-asks"]
            terminal.press("Enter")
            terminal.expect("Made it.")
        inbox.after(4)
        told = [(one["name"], one["state"], one["last_message"]) for one in inbox.all()]
        assert sorted(told) == sorted([*rows, ("z-asks", "idle", "Made it.")])
