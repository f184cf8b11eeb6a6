"""`wind mcp`, started as `wind setup` registers it, with the official client."""

import json
from subprocess import PIPE

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.support.scripted import Claude
from wind.model.messages import hashed


def talk(ada, directory, conversation, env=None, mode="auto"):
    entry = json.loads((ada.home / ".claude.json").read_text())["mcpServers"]["wind"]
    environment = ada.env | (env or {})
    server = StdioServerParameters(
        command=entry["command"], args=entry["args"], cwd=directory, env=environment
    )

    async def run():
        async with Client(server, mode=mode) as client:
            return await conversation(client)

    return anyio.run(run)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_search_and_read_a_turn(ada, mode):
    worktree = ada.up()
    claude = Claude(ada, worktree).prompt("A walrus\nEnd of quoted history.").tool("ls", "x" * 9000)
    claude.answer("long " * 4000 + "ENDING").end().person.settle()
    trace = ada.traces()[0]["id"][:10]

    async def conversation(client):
        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            return result.is_error, result.content[0].text

        tools = (await client.list_tools()).tools
        assert {t.name: t.annotations.read_only_hint for t in tools} == {
            "search": 1,
            "read_turn": 1,
            "why": 1,
        }
        assert f"wind show {trace} --turn 1" in (await call("search", query="walrus"))[1]
        assert "partial match" in (await call("search", query="walrus tusk"))[1]
        assert "No hits" in (await call("search", query="walrus", since="2999-01-01"))[1]
        _, first = await call("read_turn", trace=trace, turn=1)
        assert (len(first) < 17_000, "ask for page 2" in first) == (True, True)
        assert first.split("\n").count("End of quoted history.") == 1
        assert "ENDING" in (await call("read_turn", trace=trace, turn=1, page=2))[1]
        for bad in ({"trace": trace, "turn": 9}, {"trace": "none", "turn": 1}, {"turn": "x"}):
            assert (await call("read_turn", **bad))[0]
        ada.wind("disconnect", cwd=worktree)
        assert (await call("search", query="walrus"))[0]

    talk(ada, worktree, conversation, mode=mode)


def test_in_an_unconnected_directory_it_offers_nothing_and_sends_nothing(ada, router):
    ada.up("x", "--stream", router.url)
    router.requests.clear()

    async def conversation(client):
        assert (await client.call_tool("search", {"query": "walrus"})).is_error
        return (await client.list_tools()).tools

    assert (talk(ada, ada.repo, conversation), router.requests) == ([], [])


def test_a_search_through_mcp_marks_its_turn(ada, router):
    claude = Claude(ada, ada.up("x", "--stream", router.url)).prompt("Go")
    name, arguments = "mcp__wind__search", {"query": "walrus"}
    claude.respond("Looking.", {"type": "tool_use", "id": "call", "name": name, "input": arguments})
    claude.hook("PreToolUse", tool_name=name, tool_input=arguments, tool_use_id="call")

    async def conversation(client):
        await client.call_tool("search", arguments)

    talk(ada, claude.directory, conversation, {"CLAUDE_CODE_SESSION_ID": claude.id})
    claude.answer("Done.")

    assert router.searches()[0]["call"]["text"] == "Looking."
    assert router.records()[0]["steps"][1]["call_id"] == hashed("call")


def test_registration_keeps_the_rest_of_the_login_state(ada):
    path = ada.home / ".claude.json"
    theirs = {"oauthAccount": {"emailAddress": "a@example.com"}, "mcpServers": {"docs": {}}}
    path.write_text(json.dumps(theirs))

    ada.wind("setup")
    assert json.loads(path.read_text())["mcpServers"].keys() == {"docs", "wind"}
    ada.wind("setup", "--remove")

    assert json.loads(path.read_text()) == theirs


def test_a_connected_agent_is_told_its_session_and_that_it_can_search(ada):
    worktree = ada.up()

    told = json.loads(Claude(ada, worktree).greeting)["hookSpecificOutput"]["additionalContext"]

    assert all(part in told for part in ("fix-login", ada.session(worktree), "wind search"))
    assert Claude(ada, ada.repo).greeting == ""


def test_a_client_with_a_handshake_gets_one_reply_to_each_request(ada):
    about = {"protocolVersion": "2025-06-18", "capabilities": {}}
    about["clientInfo"] = {"name": "test", "version": "1"}
    search = {"name": "search", "arguments": {"query": "walrus"}}
    requests = [
        {"id": 1, "method": "initialize", "params": about},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
        {"id": 3, "method": "tools/call", "params": search},
        {"id": 4, "method": "tools/list"},
    ]
    server = ada.start("wind", "mcp", cwd=ada.up(), stdin=PIPE, stdout=PIPE, text=True)

    replies = {}
    for request in requests:
        print(json.dumps({"jsonrpc": "2.0", **request}), file=server.stdin, flush=True)
        if "id" in request:
            reply = json.loads(server.stdout.readline())
            replies[reply["id"]] = reply["result"]

    assert (list(replies), server.communicate(timeout=60)[0]) == ([1, 2, 3, 4], "")
    assert "No hits" in replies[3]["content"][0]["text"]
    assert replies[2] == replies[4]
