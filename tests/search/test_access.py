import json
import sqlite3

import pytest

from tests.support import scripted_codex
from tests.support.scripted import Claude, fake_token, shapeless
from tests.support.server import Front
from wind.capture.searches import callers
from wind.util.errors import WindError


def branches(printed):
    return sorted(hit["branch"] for hit in json.loads(printed)["hits"])


@pytest.fixture
def history(ada, people, server):
    """`walrus` in a shared and a private session of Ada's, of Bob's, and in Ada's local store."""
    bob = people("bob")
    for person in (ada, bob):
        server.sign_in(person)
        for name, *options in (["shared"], ["private", "--private"]):
            worktree = person.up(f"{person.name}-{name}", "--stream", server.url, *options)
            Claude(person, worktree).turn("A walrus").end()
    Claude(ada, ada.up("ada-local", "--stream", "local")).turn("A walrus").end()
    for person in (ada, bob):
        person.wind("flush")


@pytest.mark.engines
def test_each_caller_gets_only_what_its_readers_may_read(ada, people, server, history):
    eve = server.sign_in(people("eve"), "--org", "rival")
    shared, private = (Claude(ada, ada.up(name)) for name in ("ada-shared", "ada-private"))
    everyones, adas = ["ada-shared", "bob-shared"], ["ada-private", "ada-shared", "bob-shared"]

    def found(agent, **options):
        return branches(agent.shell("search", "walrus", "--json", **options).stdout)

    assert branches(ada.wind("search", "walrus", "--json", cwd=shared.directory).stdout) == [
        "ada-local",
        *adas,
    ]
    assert eve.json("search", "walrus")["hits"] == []
    assert (found(shared), found(private)) == (everyones, adas)
    assert found(shared, cwd=private.directory) == found(shared, cwd=ada.home) == everyones
    refused = shared.shell("search", "walrus", "--stream", "local", check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    listed = json.loads(shared.shell("traces", "--json").stdout)
    assert sorted(trace["metadata"]["branch"] for trace in listed) == everyones
    [hidden] = ada.traces("--session", ada.session(private.directory), cwd=private.directory)
    assert shared.shell("show", hidden["id"], check=False).returncode == 1


def test_an_agent_reads_as_its_own_running_conversation_or_not_at_all(ada, monkeypatch):
    outer = Claude(ada, ada.up("outer")).prompt("Ask another agent")
    ada.wind("setup", "--agent", "codex")
    inner = scripted_codex.StandIn(ada, ada.up("inner")).prompt("Search")
    monkeypatch.setenv("WIND_HOME", str(ada.wind_home))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", outer.id)
    monkeypatch.setenv("CODEX_THREAD_ID", inner.id)  # The outer one's variable is inherited.
    monkeypatch.chdir(outer.directory)

    assert callers.in_shell().session.id == ada.session(inner.directory)

    monkeypatch.delenv("CODEX_THREAD_ID")
    ada.wind("disconnect", cwd=outer.directory)
    with pytest.raises(WindError, match="disconnected"):
        callers.in_shell()


def test_a_query_is_scrubbed_and_leaves_with_no_ids(ada, server):
    token, known, learned = fake_token(), shapeless(), shapeless()
    with Front(server) as front:
        worktree = server.sign_in(ada, url=front.url).up("x", "--stream", front.url)
        (worktree / ".env").write_text(f"WIDGET={known}\n")
        claude = Claude(ada, worktree).prompt("Go").tool("env", f"DB_PASSWORD={learned}")

        claude.search("denied", token, known, learned, said="VISIBLE", options=["--person", token])

    [sent] = [json.loads(request[3]) for request in front.requests if request[0] == "POST"]
    assert sent.keys() == {"query", "limit", "filters", "session"}
    assert [x for x in (token, known, learned, "VISIBLE", claude.id) if x in str(sent)] == []
    assert sent["query"].startswith("denied [REDACTED:")


def test_hits_do_not_echo_and_an_agents_own_search_is_no_hit(ada):
    worktree = ada.up()
    solved = Claude(ada, worktree).turn("A walrus", "Use the narwhal flag").end()
    ada.settle()
    asking = Claude(ada, worktree).prompt("Look it up").search("narwhal").answer("Seen.").end()
    ada.settle()
    assert "Use the narwhal flag" in asking.found

    resumed = Claude(ada, worktree, resume=asking).prompt("Again")

    assert len(ada.json("search", "flag")["hits"]) == 1
    [hit] = json.loads(resumed.search("narwhal", options=["--json"]).found)["hits"]
    assert hit["trace"] == ada.json("show", solved.id)["id"]


def test_a_resume_and_a_fork_leave_one_hit_for_a_turn(ada):
    worktree = ada.up()
    first = Claude(ada, worktree).turn("A walrus").end()
    ada.settle()
    Claude(ada, worktree, resume=first).turn("A seal").end()
    Claude(ada, worktree, fork=first).turn("A narwhal").end().person.settle()

    found = [ada.json("search", word)["hits"] for word in ("walrus", "seal", "narwhal")]

    assert [[hit["turn"] for hit in hits] for hits in found] == [[1], [2], [1]]


def test_what_is_forgotten_leaves_no_hit_and_no_term_on_disk(ada):
    worktree = ada.up()
    gone = Claude(ada, worktree).turn("A xylophonist walrus").end()
    Claude(ada, worktree).turn("A walrus").end().person.settle()
    assert ada.holders_of("ylophonist", "store") != []

    ada.wind("forget", gone.id, "--yes")

    assert len(ada.json("search", "walrus")["hits"]) == 1
    assert ada.holders_of("ylophonist", "store") == []


def test_reindex_rebuilds_a_lost_index(ada):
    Claude(ada, ada.up()).turn("A walrus").turn("Another walrus").end().person.settle()
    before = ada.json("search", "walrus")
    with sqlite3.connect(ada.wind_home / "store/wind.db") as database:
        database.execute("INSERT INTO passage_terms (passage_terms) VALUES ('delete-all')")
    assert ada.json("search", "walrus")["hits"] == []

    assert "Indexed 1 trace" in ada.wind("admin", "reindex").stderr

    assert ada.json("search", "walrus") == before
