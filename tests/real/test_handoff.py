"""Ada's conversations go on in Bob's home, through a server, in the real agents.

Each agent is once a source and once a target. With WIND_TEST_ALL=1, all nine pairs run.
"""

import json
import os
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

from tests.support import mock_anthropic as anthropic
from tests.support import mock_codex_api as responses
from tests.support import mock_opencode as chat
from tests.support import real, real_codex
from tests.support.person import Person
from tests.support.scripted import shapeless
from tests.support.server import Server

AGENTS = ("claude", "codex", "opencode")
EVERYTHING = bool(os.environ.get("WIND_TEST_ALL"))
IN_CI = list(zip(AGENTS, AGENTS[1:] + AGENTS[:1], strict=True))
PAIRS = [(one, other) for one in AGENTS for other in AGENTS] if EVERYTHING else IN_CI
HEADLESS = {"claude": ["-p"], "codex": ["exec"], "opencode": ["run"]}
EVERY_PERMISSION = {
    "claude": ["--permission-mode", "acceptEdits", "--append-system-prompt", "SENDERS RULES"],
    "codex": ["--dangerously-bypass-approvals-and-sandbox"],
    "opencode": [],
}
WORK = "cut -d= -f2 .env; echo pool > pool.txt; git add pool.txt; git commit -qm 'Add a pool'"


class Home:
    """A person with each agent and its scripted API."""

    def __init__(self, person, stack, permission):
        self.person = person
        self.claude = stack.enter_context(anthropic.MockAPI())
        self.codex = stack.enter_context(responses.MockAPI())
        self.opencode = stack.enter_context(chat.MockAPI())
        real.equip_with_claude(person, self.claude)
        real_codex.equip_with_codex(person, self.codex)
        chat.equip_with_opencode(person, self.opencode, permission={"bash": permission})
        if permission != "allow":
            person.settings.write_text(json.dumps({"permissions": {"defaultMode": "default"}}))
            config = person.home / ".codex/config.toml"
            config.write_text(f'sandbox_mode = "read-only"\n{config.read_text()}')
        person.wind("setup", "--agent", "codex")
        real_codex.grant_trust(person)

    def script(self, agent, prompt, command, answer):
        if agent == "claude":
            call = anthropic.reply(anthropic.thinking("Private thoughts."), anthropic.bash(command))
            self.claude.add({prompt: [call, anthropic.reply(answer)]})
        elif agent == "codex":
            call = responses.Reply(
                None, [responses.direct(*responses.shell(command))], "Private thoughts."
            )
            self.codex.add({prompt: [call, responses.Reply(answer)]})
        else:
            self.opencode.script[prompt] = [[chat.bash(command)], [answer]]

    def first_request(self, agent, prompt):
        """Its messages as (role, text), and all of it as text."""
        bodies = [one.get("body", one) for one in getattr(self, agent).requests]
        asked = [x for x in bodies if prompt in json.dumps(x) and "title" not in str(x.get("text"))]
        body = next(one for one in asked if agent == "codex" or one.get("tools"))
        said = body.get("messages") or body["input"]
        return [(one.get("role"), json.dumps(one)) for one in said], json.dumps(body)

    def served(self, agent, conversation):
        if agent == "claude":
            return real.served(self.claude, conversation)[0]
        if agent == "codex":
            return self.codex.served(lambda row: row["thread"] == conversation)[0]
        return self.opencode.served(conversation)[0]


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
    assert "walrus" not in bob.exported(trace, "--stream", team.url)
