"""The turn record, with the real Claude Code and a real server."""

import json

import pytest

from tests.support.mock_anthropic import MockAPI, bash, error, reply, thinking, tool
from tests.support.real import PROMPT, Terminal, equip_with_claude
from tests.support.scripted import Claude
from wind.model.messages import hashed

ALLOWED = ("--allowedTools", "mcp__wind")


@pytest.fixture
def api(ada):
    with MockAPI() as running:
        equip_with_claude(ada, running)
        yield running


def run(ada, router, prompt, **options):
    return ada.wind("up", "x", "--stream", router.url, "--", "-p", prompt, *ALLOWED, **options)


def main_rows(api):
    return [row for row in api.ledger if row["kind"] == "main" and row.get("served") == "all"]


@pytest.mark.parametrize("route", ["shell", "mcp"])
def test_a_turn_that_searches_sends_exactly_one_right_record(ada, api, router, route):
    Claude(ada, ada.up("old", "--stream", router.url)).turn("A walrus", "Use a narwhal").end()
    ada.settle()
    search = (
        bash("wind search walrus")
        if route == "shell"
        else tool("mcp__wind__search", query="walrus")
    )
    errand = tool("Agent", description="Look", prompt="Errand MARKER", run_in_background=False)
    first = [thinking("MARKER"), "Checking.", bash("sleep 0.3; echo MARKER; false"), errand]
    first.append(tool("ToolSearch", query="select:mcp__wind__search"))
    api.add({"Go on": [reply(*first), reply("Searching.", search), reply("It is a narwhal.")]})
    api.add({"Errand": [reply("MARKER", bash("echo MARKER")), reply("MARKER")]})

    run(ada, router, "Go on")

    [record], [asked], rows = router.records(), router.searches(), main_rows(api)
    assert "Use a narwhal" in json.dumps(api.requests[-1]["body"]["messages"])
    assert "wind search WORDS" in json.dumps(api.requests[-1]["body"]["messages"])
    assert "MARKER" not in json.dumps([record, asked])
    [transcript] = ada.home.glob(f".claude/projects/*/{rows[0]['session_id']}.jsonl")
    lines = map(json.loads, transcript.read_text().split("\n")[:-1])
    turn = next(line["promptId"] for line in lines if "promptSource" in line)
    ids = {"session_id": hashed(rows[0]["session_id"]), "turn_id": hashed(turn)}
    call = hashed(rows[1]["tools"][0]["id"])
    assert asked["call"] == {**ids, "call_id": call, "text": "Checking.\n\nSearching."}
    durations = [step.pop("duration_ms") for step in record["steps"] if step["type"] == "tool"]
    assert durations[0] >= 300
    usage = {"input": "input", "output": "output"}
    usage |= {"cache_write": "cache_creation_input", "cache_read": "cache_read_input"}
    assert record == {
        **ids,
        "harness": "claude-code",
        "model": rows[-1]["model"],
        "usage": {k: sum(row["usage"][f"{v}_tokens"] for row in rows) for k, v in usage.items()},
        "status": "completed",
        "final_text": "It is a narwhal.",
        "final_chars": 16,
        "truncated": False,
        "user_text": "Go on",
        "steps": [
            {"type": "text", "text": "Checking."},
            {"type": "tool", "name": "Bash", "ok": False},
            {"type": "tool", "name": "Agent", "ok": True},
            {"type": "tool", "name": "ToolSearch", "ok": True},
            {"type": "text", "text": "Searching."},
            {"type": "tool", "name": search["name"], "ok": True, "call_id": call},
            {"type": "text", "text": "It is a narwhal."},
        ],
    }
    assert [turn["conclusion"] for turn in ada.json("turns")] == ["It is a narwhal."]


@pytest.mark.parametrize(
    "how", ["no search", "failed", "no turn_end", "no router", "off", "unconnected", "router down"]
)
def test_other_turns_leave_no_record(ada, api, router, how):
    ada.up("x", "--stream", router.url)
    settings = {"no turn_end": f'router_url = "{router.url}"', "no router": "turn_end = true"}
    if how in settings:
        ada.configure(f"[miner]\n{settings[how]}\n")
    down = {"failed": "/v1/search", "router down": "/v1/turns"}.get(how)
    router.answer = lambda method, path: (503, b"") if path == down else None
    api.add(
        {"Go on": [reply(bash("true" if how == "no search" else "wind search x")), reply("Ok.")]}
    )

    if how == "unconnected":
        ada.run("claude", "-p", "Go on")
    else:
        run(ada, router, "Go on", env={"WIND_TRACE": "off"} if how == "off" else None)
    router.answer = lambda method, path: None
    ada.wind("flush")

    assert len(router.searches()) == (how != "no search")
    assert len(router.records()) == (how == "router down")  # Tried once, and never again.
    assert [turn for turn in ada.json("turns") if turn["record"]] == []
    assert list(ada.wind_home.glob("sessions/turn-*")) == []


def test_a_turn_that_fails_after_searching_is_reported_failed(ada, api, router):
    api.add({"Go on": [reply(bash("wind search x")), *[error(500, "api_error", "boom")] * 4]})

    run(ada, router, "Go on", check=False)

    [record] = router.records()
    assert (record["status"], "final_text" in record) == ("failed", False)


def test_interactive_with_the_flush_race_a_clear_and_a_late_subagent(ada, api, router):
    search = tool("mcp__wind__search", query="walrus")
    load = tool("ToolSearch", query="select:mcp__wind__search")
    api.add({"Alpha": [reply(bash("wind search walrus")), reply("Answered alpha.")]})
    api.add({"Beta": [reply(load), reply(search), reply("Answered beta.")]})
    api.add(
        {"Gamma": [reply(tool("Agent", description="Look", prompt="Errand")), reply("Launched.")]}
    )
    wait = "until [ -e go ]; do sleep 0.1; done"
    api.add(
        {"Errand": [reply(bash(wait)), reply(bash("wind search walrus")), reply("Errand done.")]}
    )
    api.add({"Delta": [reply("Answered delta.")], "task-notification": [reply("It is back.")]})

    with Terminal(ada, "up", "x", "--stream", router.url, "--", *ALLOWED) as terminal:
        terminal.expect(PROMPT)
        terminal.type("Alpha", until="Answered alpha.")
        terminal.clear(gone="Answered alpha.")
        terminal.type("Beta", until="Answered beta.")
        terminal.type("Gamma", until="Launched.")
        terminal.type("Delta", until="Answered delta.")
        (ada.home / "worktrees/app-x/go").touch()
        terminal.expect("It is back.")
        terminal.type("/exit", until="exited with 0")

    found = [(r["user_text"], r["status"], r["final_text"]) for r in router.records()]
    assert sorted(found) == [
        ("Alpha", "completed", "Answered alpha."),
        ("Beta", "completed", "Answered beta."),
        ("Gamma", "completed", "Launched."),
    ]
    assert len({record["session_id"] for record in router.records()}) == 2
