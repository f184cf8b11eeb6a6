"""A second terminal finds a real agent's first turn while its second is running."""

from contextlib import ExitStack

import pytest

from tests.support.person import wait_for
from tests.support.real import Terminal
from tests.support.real_agents import Home

FIRST_PROMPT = {
    "claude": ["Alpha"],
    "codex": ["--dangerously-bypass-approvals-and-sandbox", "Alpha"],
    "opencode": ["--prompt", "Alpha"],
}


@pytest.mark.parametrize("agent", FIRST_PROMPT)
def test_turn_1_is_found_while_turn_2_runs(ada, agent):
    def turns_with(word):
        return [hit["turn"] for hit in ada.json("search", word)["hits"]]

    with ExitStack() as stack:
        home = Home(ada, stack, "allow")
        home.script(agent, "Alpha", "echo narwhal", "The walrus did it.")
        held = "touch begun; until [ -e go ]; do sleep 0.2; done"
        home.script(agent, "Beta", held, "The okapi did it.")
        worktree = ada.up("x", "--agent", agent)
        arguments = ("up", "x", "--agent", agent, "--", *FIRST_PROMPT[agent])
        terminal = stack.enter_context(Terminal(ada, *arguments))
        terminal.expect("The walrus did it.")
        wait_for(lambda: turns_with("walrus"))
        terminal.type("Beta", until="Beta")
        wait_for((worktree / "begun").exists)

        assert turns_with("walrus") == turns_with("narwhal") == [1]
        (worktree / "go").touch()
        assert wait_for(lambda: turns_with("okapi")) == [2]

        [trace] = ada.traces()
        [counted] = trace["metadata"]["provenance"]["models"].values()
        [served] = home.served(agent, trace["conversation"]).values()
        assert (trace["running"], {key: counted[key] for key in served}) == (True, served)
