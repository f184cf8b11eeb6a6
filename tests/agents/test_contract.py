"""What every agent must give. Each has a stand-in of the same shape as `scripted.Claude`."""

import importlib
import json
import shutil

import pytest

from tests.support import scripted
from tests.support.scripted import PER_RESPONSE, fake_token, shapeless
from wind.agents import registry
from wind.capture.quotations import Quotations
from wind.model.bundle import Bundle
from wind.model.messages import QUOTE_CLOSES, QUOTE_OPENS, hashed
from wind.stream.local import LocalStream


@pytest.fixture(params=registry.NAMES)
def name(request):
    return request.param


@pytest.fixture
def agent(name):
    if name == "claude":
        return scripted.Claude
    return importlib.import_module(f"tests.support.scripted_{name}").StandIn


@pytest.fixture
def worktree(ada, name):
    return ada.up("fix-login", "--agent", name)


def provenance(trace):
    return trace["metadata"]["provenance"]


def test_a_conversation_is_captured_scrubbed_shown_and_searched(ada, name, agent, worktree):
    token, secret = fake_token(), shapeless()
    (worktree / ".env").write_text(f"WIDGET={secret}\n")
    run = (
        agent(ada, worktree)
        .prompt(f"Fix the walrus {token}")
        .tool("make narwhal", f"okapi {secret}")
    )
    run.answer("It is fixed.").from_the_future().turn("Thanks", "Welcome.").end()

    [trace] = ada.flushed()

    found = provenance(trace)
    assert (trace["conversation"], found["harness"]["name"]) == (run.id, agent.HARNESS)
    assert (found["session"]["turns"], found["session"]["partial"]) == (2, False)
    assert (found["tools"], found["identity"]["email"]) == ({agent.TOOL: 1}, ada.email)
    [use] = found["models"].values()
    assert {key: use[key] for key in PER_RESPONSE} == {k: 3 * n for k, n in PER_RESPONSE.items()}
    assert sum(found["redactions"].values()) == 2
    assert ada.holders_of(token) == ada.holders_of(secret, "store") == []
    assert "UNKNOWN RECORD" in ada.exported(trace)
    shown = ada.wind("show").stdout
    in_order = ["> Fix the walrus", "make narwhal", "okapi", "It is fixed.", "> Thanks", "Welcome."]
    assert sorted(in_order, key=shown.index) == in_order
    hits = ada.json("search", "walrus", "narwhal", "okapi", "--agent", name)["hits"]
    assert [(hit["turn"], hit["conclusion"]) for hit in hits] == [(1, "It is fixed.")]


def test_nothing_is_written_without_consent(ada, agent, worktree):
    agent(ada, ada.repo).turn("Unconnected").end()
    agent(ada, worktree, env={"WIND_TRACE": "off"}).turn("Off").end()

    assert not (ada.wind_home / "sessions").exists()


def test_a_kill_in_the_middle_of_a_turn_leaves_a_trace(ada, agent, worktree):
    agent(ada, worktree).turn("One").prompt("Two").tool("ls", "LAST OUTPUT").kill()

    [trace] = ada.flushed()

    assert provenance(trace)["session"]["end_reason"] == "lost"
    assert "LAST OUTPUT" in ada.wind("show").stdout


def test_a_resume_adds_to_the_trace_and_leaves_out_what_was_not_connected(ada, agent, worktree):
    first = agent(ada, worktree, env={"WIND_TRACE": "off"}).turn("HIDDEN", "HIDDEN").end()
    agent(ada, worktree, resume=first).turn("SECOND").end()
    [before] = ada.flushed()

    agent(ada, worktree, resume=first).turn("THIRD").end()

    [after] = ada.flushed()
    text, shape = ada.exported(after), provenance(after)["session"]
    assert (after["id"], after["revision"] > before["revision"]) == (before["id"], True)
    assert ("HIDDEN" in text, "SECOND" in text, "THIRD" in text) == (False, True, True)
    assert (shape["turns"], shape["partial"]) == (2, True)


def test_a_turn_whose_hooks_failed_is_kept(ada, agent, worktree):
    run = agent(ada, worktree).turn("FIRST")
    ada.settle()
    aside = ada.wind_home.rename(ada.home / "aside")
    ada.wind_home.touch()
    run.turn("SECOND")
    ada.wind_home.unlink()
    aside.rename(ada.wind_home)

    run.turn("THIRD").end()

    [trace] = ada.flushed()
    shape = provenance(trace)["session"]
    assert ("SECOND" in ada.exported(trace), shape["turns"], shape["partial"]) == (True, 3, False)


def test_a_connected_clone_captures_a_worktree_that_git_adds(ada, name, agent):
    ada.wind("connect", "--repo", "--agent", name)
    ada.git("worktree", "add", "-q", ada.home / "later")

    run = agent(ada, ada.home / "later").turn("Hello").end()

    assert [trace["conversation"] for trace in ada.flushed()] == [run.id]


@pytest.mark.parametrize("why", ["forgotten", "off"])
def test_what_is_excluded_stays_out_of_imports_and_their_forks(ada, name, agent, worktree, why):
    env = {"WIND_TRACE": "off"} if why == "off" else None
    parent = agent(ada, worktree, env=env).turn("HIDDEN", "HIDDEN").end()
    for trace in ada.flushed():
        ada.wind("forget", trace["id"], "--yes")
    shutil.rmtree(ada.wind_home / "store", ignore_errors=True)  # Another stream never knew.
    forked = {} if name == "cursor" else {"fork": parent}
    other = agent(ada, ada.repo, **forked).turn("OWN").end()

    said = ada.wind("import", "--yes").stderr

    [trace] = ada.traces()
    text = ada.exported(trace)
    assert (trace["conversation"], "OWN" in text, "HIDDEN" in text) == (other.id, True, False)
    assert "Leaving out 1 conversation" in said
    assert ada.holders_of("HIDDEN") == []


def test_disconnect_stops_a_running_turn(ada, agent, worktree):
    run = agent(ada, worktree).prompt("One")

    ada.wind("disconnect", cwd=worktree)
    run.answer("Done.").end()

    assert ada.flushed() == []


def test_a_turn_that_searches_sends_one_record(ada, name, agent, router):
    run = agent(ada, ada.up("x", "--agent", name, "--stream", router.url)).turn("No search")

    run.prompt("Why?").tool("echo MARKER", "MARKER").search("walrus").answer("Because.")
    run.turn("Nor here").end()

    [record] = router.records()
    assert (record["session_id"], record["harness"]) == (hashed(run.id), agent.HARNESS)
    assert [record[k] for k in ("status", "user_text", "final_text")] == [
        "completed",
        "Why?",
        "Because.",
    ]
    assert record["usage"] == {key: 3 * count for key, count in PER_RESPONSE.items()}
    assert "MARKER" not in json.dumps(record)
    assert ada.json("turns")[0]["searches"][0]["query"] == "walrus"


def test_import_takes_what_was_never_connected(ada, agent):
    run = agent(ada, ada.repo).turn("A walrus").end()

    ada.wind("import", "--yes")

    assert [trace["conversation"] for trace in ada.traces()] == [run.id]
    assert len(ada.json("search", "walrus")["hits"]) == 1


def test_setup_is_idempotent_passes_its_canary_and_is_undone(ada, name):
    def files():
        found = (path for path in ada.home.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in found if ada.wind_home not in path.parents}

    ada.wind("setup", "--agent", name)
    once = files()
    ada.wind("setup", "--agent", name)
    assert files() == once
    checks = json.loads(ada.wind("doctor", "--json", check=False).stdout)["checks"]
    assert {check["name"]: check["status"] for check in checks}[f"{name} canary"] == "ok"

    ada.wind("setup", "--remove")

    assert [path for path, data in files().items() if b"wind.__main__" in data] == []


def test_sharing_cuts_what_the_agent_read_of_other_conversations(ada, agent, worktree):
    nested = f"{QUOTE_OPENS}\nfirst\n{QUOTE_OPENS}\ninner\n{QUOTE_CLOSES}\nDIARY\n{QUOTE_CLOSES}"
    run = agent(ada, worktree).prompt(f"Before {nested} after")
    for command, output in {
        "wind why a.py --json": '{\n  "prompt": "DIARY, with · and \\\\"\n}\n',
        "cd .. && wind traces": "TRACE  TITLE\n3f9a1c07be  DIARY\n",
        "./recall | tail": f"DIARY\n\n{QUOTE_CLOSES}\n",
        "./recall | head": f"{QUOTE_OPENS}\n{QUOTE_OPENS}\n{QUOTE_CLOSES}\nDIARY",
        "make": "The build's own output stays",
    }.items():
        run.tool(command, output)
    run.answer("Done.").end()
    [trace] = ada.flushed()

    with LocalStream(ada.wind_home / "store").open_bundle(trace["id"]) as packed:
        bundle = Bundle(packed)
        cutter = Quotations(bundle)
        text = b"".join(part for name in bundle.names() for part in cutter.without(name)).decode()

    assert ("DIARY" in ada.exported(trace), "DIARY" in text) == (True, False)
    assert all(kept in text for kept in ("Before [quoted", "out] after", "own output", "Done."))
    assert all(map(json.loads, text.splitlines()))
