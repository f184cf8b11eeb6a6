"""Ada's conversations go on in Bob's home, through a server, in the real agents.

Each agent is once a source and once a target. With WIND_TEST_ALL=1, all nine pairs run.
"""

import json
import os
import re
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

from tests.support.person import Person
from tests.support.real_agents import HEADLESS, Home
from tests.support.scripted import shapeless
from tests.support.server import Server

AGENTS = ("claude", "codex", "opencode")
EVERYTHING = bool(os.environ.get("WIND_TEST_ALL"))
IN_CI = list(zip(AGENTS, AGENTS[1:] + AGENTS[:1], strict=True))
PAIRS = [(one, other) for one in AGENTS for other in AGENTS] if EVERYTHING else IN_CI
EVERY_PERMISSION = {
    "claude": ["--permission-mode", "acceptEdits", "--append-system-prompt", "SENDERS RULES"],
    "codex": ["--dangerously-bypass-approvals-and-sandbox"],
    "opencode": [],
}
WORK = "cut -d= -f2 .env; echo pool > pool.txt; git add pool.txt; git commit -qm 'Add a pool'"


@contextmanager
def two_homes(folder, cache):
    with ExitStack() as stack:
        server = stack.enter_context(Server(Person(folder / "server")))
        homes = []
        for name, permission in (("ada", "allow"), ("bob", "ask")):
            person = server.sign_in(stack.enter_context(Person(folder / name, name, cache)))
            person.git("remote", "add", "origin", folder / "app.git")
            homes.append(Home(person, stack, permission))
        ada, bob = homes
        ada.person.git("clone", "-q", "--bare", ".", folder / "app.git")
        yield SimpleNamespace(ada=ada, bob=bob, url=server.url, sources={})


@pytest.fixture(scope="module")
def team(tmp_path_factory, warm_cache):
    with two_homes(tmp_path_factory.mktemp("team"), warm_cache) as made:
        yield made


def source_in(team, agent):
    """Ada's conversation in that agent, which shows a secret, commits and pushes. Made once."""
    if agent not in team.sources:
        ada, secret = team.ada.person, shapeless()
        worktree = ada.up(agent, "--agent", agent, "--stream", team.url)
        (worktree / ".env").write_text(f"WIDGET={secret}\n")
        team.ada.script(agent, "Drain the pool", WORK, "The walrus did it.")
        arguments = (*HEADLESS[agent], *EVERY_PERMISSION[agent], "Drain the pool")
        ada.wind("up", agent, "--agent", agent, "--wait", "--", *arguments)
        ada.git("push", "-q", "origin", agent, cwd=worktree)
        assert secret in json.dumps(getattr(team.ada, agent).requests)
        team.sources[agent] = ada.json("show", cwd=worktree), secret
    return team.sources[agent]


@pytest.mark.parametrize(("sender", "receiver"), PAIRS)
def test_the_words_go_on_and_nothing_else_does(team, sender, receiver):
    source, secret = source_in(team, sender)
    bob, name, prompt = team.bob.person, f"{sender}-{receiver}", f"Carry on from {sender}"
    team.bob.script(receiver, prompt, "touch unasked", "Carried on.")
    chosen = () if sender == receiver else ("--agent", receiver)

    up = ("up", name, "--from", source["id"][:10], *chosen, "--stream", team.url, "--wait")
    bob.wind(*up, "--", *HEADLESS[receiver], prompt)

    worktree = bob.home / f"worktrees/app-{name}"
    assert bob.git("log", "-1", "--format=%s", cwd=worktree) == "Add a pool"
    assert not (worktree / "unasked").exists()
    messages, whole = team.bob.first_request(receiver, prompt)
    for words, role in (
        ("Drain the pool", "user"),
        ("walrus", "assistant"),
        ("cut -d", "assistant"),
    ):
        assert {by for by, text in messages if words in text} == {role}
    assert "[REDACTED:" in whole
    assert not [one for one in (secret, "Private thoughts", "SENDERS RULES") if one in whole]

    trace = bob.json("show", cwd=worktree)
    found = trace["metadata"]["provenance"]
    shape = found["session"]
    assert (shape["continues"], shape["turns"], shape["partial"]) == (source["id"], 1, False)
    for use in found["models"].values():
        del use["turns"]
    assert found["models"] == team.bob.served(receiver, trace["conversation"])
    assert "unread" not in found
    assert not re.search("walrus|Drain", bob.exported(trace, "--stream", team.url))
    bob.wind("import", trace["conversation"], "--stream", "local", "--yes")
    imported = bob.json("show", trace["conversation"], "--stream", "local")
    assert imported["metadata"]["provenance"]["session"]["continues"] == source["id"]
    assert not re.search("walrus|Drain", bob.exported(imported, "--stream", "local"))
