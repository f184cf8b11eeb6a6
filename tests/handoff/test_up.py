"""`wind up --from`, with stand-ins for the agents. tests/real has the real ones."""

import json
from types import SimpleNamespace

import pytest

from tests.support import scripted_cursor
from tests.support.person import wait_for
from tests.support.real import Terminal
from tests.support.scripted import PER_RESPONSE, Claude, shapeless
from tests.worktrees.hosting import Origin, branches, head
from wind.agents.codex import config


def edit(claude, name, *, ok=True):
    path, call = claude.directory / name, f"toolu_{name}_{claude.prompt_id}"
    if ok:
        path.write_text(call)
    arguments = {"file_path": str(path), "content": call}
    claude.respond({"type": "tool_use", "id": call, "name": "Write", "input": arguments})
    result = {"type": "tool_result", "tool_use_id": call, "content": "", "is_error": not ok}
    claude.line("user", {"content": [result]})


def commit(claude, subject):
    claude.person.git("add", "-A", cwd=claude.directory)
    made = claude.person.commit(subject, cwd=claude.directory)
    claude.tool(f"git commit -m '{subject}'", f"[x {made[:7]}] {subject}")
    return made


def seeded(person, name):
    """The conversation that wind wrote for a worktree, in the shape that a stand-in resumes."""
    [path] = person.home.glob(f".claude/projects/*-app-{name}/*.jsonl")
    rows = [json.loads(line)["message"] for line in path.read_text().splitlines()]
    said = {role: str([x for x in rows if x["role"] == role]) for role in ("user", "assistant")}
    return SimpleNamespace(id=path.stem, path=path, **said)


def last_trace(person, worktree):
    person.wind("flush")
    return person.json("show", cwd=worktree)


def left_behind(person):
    folders = ("worktrees", ".claude/projects", ".windstream/handoffs")
    return branches(person), [sorted((person.home / one).rglob("*")) for one in folders]


def refused(person, *arguments):
    before = left_behind(person)
    message = person.fails("up", *arguments, "--no-launch")
    assert left_behind(person) == before
    return message


def test_each_turn_has_its_commit_and_its_uncommitted_work(ada):
    worktree = ada.up("x")
    claude = Claude(ada, worktree).prompt("Add a walrus")
    edit(claude, "a.py")
    first = commit(claude, "One")
    edit(claude, "refused.py", ok=False)
    claude.answer("Added.")
    by_hand = ada.commit("By hand", cwd=worktree)
    edit(claude.prompt("Change it"), "a.py")
    claude.answer("Changed.").prompt("Commit the narwhal")
    last = commit(claude, "Three")
    (worktree / "made by a script").write_text("")
    claude.answer("Done.").end()
    trace = last_trace(ada, worktree)["id"]

    assert head(ada, ada.up("one", "--from", trace, "--turn", "1")) == first
    assert "Change it" not in seeded(ada, "one").user
    assert 'so far:\\n| a.py"' in seeded(ada, "one").assistant
    assert "uncommitted work in a.py\n" in refused(ada, "two", "--from", trace, "--turn", "2")
    assert head(ada, ada.up("two", "--from", trace, "--turn", "2", "--yes")) == by_hand
    assert "lacks:\n    uncommitted work in made by a script\n" in refused(
        ada, "z", "--from", trace
    )
    assert head(ada, ada.up("end", "--from", trace, "--base", "x")) == last
    assert "lacks: uncommitted work in made by a script" in seeded(ada, "end").assistant
    assert "no turn 4" in refused(ada, "z", "--from", trace, "--turn", "4")
    assert "exists already" in refused(ada, "x", "--from", trace)
    assert "no trace" in refused(ada, "z", "--from", "ffffffff")
    ada.fails("up", "z", "--turn", "1", status=2)


def test_a_second_hand_off_has_both_histories_and_each_trace_only_its_own(ada):
    worktree = ada.up("x")
    Claude(ada, worktree).turn("Find the walrus").turn("Left behind").end()
    first = last_trace(ada, worktree)["id"]
    worktree = ada.up("y", "--from", first, "--turn", "1")
    ada.fake_agent('echo "$@"')
    resumes = f"--resume {seeded(ada, 'y').id}"
    assert ada.wind("up", "y", "--", "-p").stdout == f"{resumes} -p\n"
    assert ada.wind("up", "y").stdout == "\n"
    assert ada.wind("up", "y", "--resume").stdout == f"{resumes}\n"

    Claude(ada, worktree, resume=seeded(ada, "y")).turn("Find the narwhal").end()

    second = last_trace(ada, worktree)
    shape = second["metadata"]["provenance"]["session"]
    assert (shape["continues"], shape["continues_turn"], shape["partial"]) == (first, 1, False)
    assert [hit["trace"] for hit in ada.json("search", "walrus")["hits"]] == [first]
    assert ada.json("usage")["total"]["input"] == 3 * PER_RESPONSE["input"]
    assert f"Continues  trace {first}, after its turn 1" in ada.wind("show", second["id"]).stdout
    assert ada.json("show", first)["continued_by"] == [second["id"]]
    receipt = ada.json("receipt", cwd=worktree)
    links = [(x["trace"], x["continues"], x["continued_by"]) for x in receipt["conversations"]]
    assert links == [(first, None, [second["id"]]), (second["id"], first, [])]
    assert receipt["total"]["input"] == 3 * PER_RESPONSE["input"]
    assert f"continued by {second['id'][:10]}" in ada.wind("receipt", cwd=ada.up("x")).stdout
    ada.up("z", "--from", second["id"])
    said = seeded(ada, "z").user
    assert (said.index("walrus") < said.index("narwhal"), "Left behind" in said) == (True, False)


def test_a_teammate_needs_the_commit_and_must_trust_the_branch(ada, people, server):
    bob, origin = server.sign_in(people("bob")), Origin(server.sign_in(ada))
    bob.git("remote", "add", "origin", origin.path)
    (bob.repo / ".worktreeinclude").write_text(".env\n")
    (bob.repo / ".env").write_text("A=1\n")
    (bob.repo / ".git/hooks/post-checkout").write_text(f"#!/bin/sh\ntouch {bob.home}/hooked\n")
    (bob.repo / ".git/hooks/post-checkout").chmod(0o755)
    worktree = ada.up("x", "--stream", server.url)
    claude = Claude(ada, worktree).prompt("Add a walrus")
    pushed = commit(claude, "Pushed")
    ada.git("push", "-q", "origin", "x")
    unpushed = commit(claude, "Kept back")
    claude.answer("Added.").end()
    options = ("--from", last_trace(ada, worktree)["id"], "--stream", server.url)

    assert f"lacks:\n    commit {unpushed[:10]} Kept back\nerror" in refused(bob, "x", *options)
    assert head(bob, bob.up("near", *options, "--yes")) == pushed
    ada.git("push", "-q", "origin", "x:renamed")
    origin.unplug()
    assert "origin, which is out of reach" in refused(bob, "x", *options)
    origin.path.with_suffix(".away").rename(origin.path)
    taken = bob.up("x", *options)

    assert head(bob, taken) == unpushed
    built_on = bob.up("more", "--base", unpushed)
    assert not [x for x in (taken / ".env", built_on / ".env", bob.home / "hooked") if x.exists()]
    assert (bob.up("x", "--trust") / ".env").exists()


def test_ones_own_conversation_in_a_pull_request_does_not_make_that_trusted(ada):
    Origin(ada).push({"theirs.py": ""}, to="refs/pull/7/head")
    (ada.repo / ".worktreeinclude").write_text(".env\n")
    (ada.repo / ".env").write_text("A=1\n")
    worktree = ada.up("pr-7", "--pr", "7")
    Claude(ada, worktree).turn("Review it").end()
    trace = last_trace(ada, worktree)["id"]
    ada.git("worktree", "remove", worktree)
    ada.git("branch", "-D", "pr-7")

    taken = ada.up("again", "--from", trace)

    assert ((taken / "theirs.py").exists(), (taken / ".env").exists()) == (True, False)


@pytest.mark.parametrize("narrow", [("--stream", "local"), ("--private",)])
def test_a_narrow_trace_goes_to_no_wider_session_unasked(ada, people, server, narrow):
    server.sign_in(ada)
    worktree = ada.up("x", "--stream", server.url, *narrow)
    Claude(ada, worktree).turn("Only mine").end()
    trace = last_trace(ada, worktree)["id"]
    shared = ada.up("shared", "--stream", server.url)
    Claude(ada, shared).turn("For all").end()
    ada.wind("flush")

    def readers(tree):
        manifest = json.loads(ada.manifest_path(tree).read_text())
        return manifest["stream"], manifest["visibility"]

    assert readers(ada.up("y", "--from", trace)) == readers(worktree)
    taken = ada.up("y")
    Claude(ada, taken, resume=seeded(ada, "y")).turn("Go on").end()
    ada.wind("down", "y")
    ada.fake_agent("")
    ada.wind("up", "y", "--resume")
    assert readers(taken) == readers(worktree)
    assert readers(ada.up("usual")) == readers(shared)
    kept_here = ada.up("here", "--from", last_trace(ada, shared)["id"], "--stream", "local")
    Claude(ada, kept_here, resume=seeded(ada, "here")).turn("Go on").end()
    ada.up("further", "--from", last_trace(ada, kept_here)["id"])
    assert "For all" in seeded(ada, "further").user
    widening = (
        "z",
        "--from",
        trace,
        "--yes",
        "--session",
        ada.session(shared),
        "--stream",
        server.url,
    )
    assert "wider session" in refused(ada, *widening)
    if narrow == ("--private",):
        bob = server.sign_in(people("bob"))
        assert "no trace" in refused(bob, "z", "--from", trace, "--stream", server.url)
        return
    assert "wider session" in refused(ada, "z", "--from", trace, "--stream", server.url)
    with Terminal(ada, "up", *widening, "--no-launch") as terminal:
        terminal.expect("Go on?")
        terminal.type("y", until="exited with 0")


@pytest.mark.parametrize("live", ["--live", "--no-live"])
def test_a_running_trace_is_taken_as_far_as_its_finished_turns(ada, server, live):
    server.sign_in(ada)
    worktree = ada.up("x", "--stream", server.url, live)
    claude = Claude(ada, worktree).turn("Find the walrus").prompt("Commit the narwhal")
    made = commit(claude, "Two")
    claude.answer("Committed.")
    wait_for(lambda: "Committed." in ada.wind("show", cwd=worktree, check=False).stdout)
    claude.prompt("Under way")
    source = ada.json("show", cwd=worktree)

    taken = ada.up("y", "--from", source["id"], "--live")

    assert (source["running"], head(ada, taken)) == (True, made)
    assert [x in seeded(ada, "y").user for x in ("walrus", "narwhal")] == [True, True]
    assert "Committed." in ada.exported(source, "--format", "markdown")
    later = Claude(ada, taken, resume=seeded(ada, "y"))
    for answer in ("First answer.", "Second answer."):
        later.turn("Go on", answer)
        wait_for(lambda x=answer: x in ada.wind("show", cwd=taken, check=False).stdout)
    trace = ada.json("show", cwd=taken)
    assert trace["metadata"]["provenance"]["session"]["continues"] == source["id"]
    ada.settle()
    assert "walrus" not in ada.exported(trace)
    ada.up("z", "--from", trace["id"])
    assert "walrus" in seeded(ada, "z").user


def test_a_long_history_is_cut_and_both_are_told(ada):
    worktree = ada.up("x")
    claude = Claude(ada, worktree, missed=["UserPromptSubmit", "Stop"])
    for number in range(1, 21):
        claude.turn(f"Prompt {number}.", "word " * 3000)
    claude.end()
    trace = last_trace(ada, worktree)["id"]

    done = ada.wind("up", "y", "--from", trace, "--no-launch")

    written = seeded(ada, "y")
    assert [f"Prompt {n}." in written.user for n in (1, 5, 20)] == [True, False, True]
    assert f"turns 1 to 11 of trace {trace[:10]}" in done.stderr
    assert f"wind show {trace[:10]} --turn N" in written.assistant


def test_cursor_is_a_source_and_gets_a_brief(ada):
    worktree = ada.up("x", "--agent", "cursor")
    scripted_cursor.StandIn(ada, worktree).prompt("Find the walrus").tool("ls", "a.py").answer(
        "Ok"
    ).end()
    trace = last_trace(ada, worktree)["id"]
    ada.fake_agent('set -- $1; cat "${2%.}"', name="cursor-agent")

    assert "Find the walrus" in ada.wind("up", "y", "--from", trace).stdout

    taken = ada.up("y")
    scripted_cursor.StandIn(ada, taken).turn("Go on").end()
    assert last_trace(ada, taken)["metadata"]["provenance"]["session"]["continues"] == trace
    ada.up("z", "--from", trace, "--agent", "claude")
    assert "[Called Shell]\\n| ls" in seeded(ada, "z").assistant


def test_a_writer_that_fails_leaves_nothing(ada):
    worktree = ada.up("x")
    Claude(ada, worktree).turn("One").end()
    options = ("y", "--from", last_trace(ada, worktree)["id"], "--agent", "opencode")

    assert "no `opencode` on PATH" in refused(ada, *options)
    ada.fake_agent('[ "$1" != import ]', name="opencode")
    assert "`opencode import` exited with 1" in refused(ada, *options)


@pytest.mark.parametrize(
    ("arguments", "provider"),
    [
        ([], "own"),
        (["exec", "-p", "work", "Go on"], "works"),
        (["--profile=work", "-c", 'model_provider="given"'], "given"),
        (["--oss", "--local-provider", "ollama"], "ollama"),
    ],
)
def test_codex_gets_the_provider_that_it_will_run_with(monkeypatch, tmp_path, arguments, provider):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text('\ufeffmodel_provider = "own"\r\n')
    (tmp_path / "work.config.toml").write_text('model_provider = "works"\n')

    assert config.provider(arguments) == provider


@pytest.mark.parametrize("agent", ["claude", "cursor"])
def test_a_secret_that_became_known_after_the_capture_is_not_handed_on(ada, agent):
    secret = shapeless()
    Claude(ada, ada.up()).turn(f"Try {secret} there", f"The walrus took {secret} well").end()
    [trace] = ada.flushed()
    assert secret in ada.exported(trace)
    (ada.repo / ".env").write_text(f"WIDGET={secret}\n")

    ada.up("next", "--from", trace["id"], "--agent", agent)

    briefs = ada.repo.glob(".git/worktrees/*/wind/handoff/*")
    paths = [seeded(ada, "next").path] if agent == "claude" else briefs
    handed = "".join(path.read_text() for path in paths)
    assert ("The walrus took [REDACTED" in handed, secret in handed) == (True, False)
