"""One test, at least, for each rule of consent in docs/privacy.md."""

import json
import shutil

import pytest

from tests.support.scripted import Claude
from tests.support.server import Front
from wind.model.messages import hashed


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shape(trace):
    return trace["metadata"]["provenance"]["session"]


def responses(trace):
    return sum(use["responses"] for use in trace["metadata"]["provenance"]["models"].values())


@pytest.mark.parametrize("how", ["unconnected", "off"])
def test_without_consent_nothing_is_kept_and_no_request_made(ada, server, how):
    with Front(server) as front:
        server.sign_in(ada, url=front.url)
        worktree = ada.up("fix-login", "--stream", front.url)
        before, front.requests = snapshot(ada.wind_home), []

        place, env = (worktree, {"WIND_TRACE": "off"}) if how == "off" else (ada.repo, None)
        claude = Claude(ada, place, env=env).turn("Hello").end()

        added = {path: data for path, data in snapshot(ada.wind_home).items() if path not in before}
        hash_alone = {ada.wind_home / "excluded" / f"{hashed(claude.id)}.off": b""}
        assert (added, front.requests) == (hash_alone if how == "off" else {}, [])
        assert ada.flushed() == []


def test_an_unconnected_hook_does_not_even_make_the_home(ada):
    ada.wind("setup")
    shutil.rmtree(ada.wind_home)

    Claude(ada, ada.repo).turn("Hello").end()

    assert not ada.wind_home.exists()


def test_the_manifest_cannot_be_committed_cloned_or_cleaned_away(ada):
    worktree = ada.up()

    ada.git("clean", "-xfd", cwd=worktree)
    ada.git("clone", "-q", worktree, ada.home / "clone")
    Claude(ada, ada.home / "clone").turn("In the clone").end()
    Claude(ada, worktree).turn("In the worktree").end()

    assert ada.git("status", "--porcelain", "--ignored", cwd=worktree) == ""
    assert [trace["metadata"]["cwd"] for trace in ada.flushed()] == [str(worktree)]


def test_the_launch_directory_decides_and_not_where_the_agent_went(ada):
    worktree = ada.up()
    (worktree / "src").mkdir()

    inside, outside = Claude(ada, worktree / "src"), Claude(ada, ada.repo)
    inside.turn("Began inside").hook("SessionEnd", reason="other", cwd=str(ada.repo))
    outside.turn("Began outside").hook("SessionEnd", reason="other", cwd=str(worktree))

    assert [trace["conversation"] for trace in ada.flushed()] == [inside.id]


def test_the_manifest_is_a_descriptor_made_offline(ada, server):
    server.sign_in(ada)
    server.kill()

    text = ada.manifest_path(ada.up("fix-login", "--stream", server.url)).read_text()

    manifest = json.loads(text)
    assert manifest.keys() >= {"id", "title", "visibility", "project", "stream", "account"}
    assert (manifest["stream"], manifest["account"]) == (server.url, ada.email)
    assert ada.token not in text


def test_a_delivery_never_widens_a_visibility(ada, people, server):
    bob = server.sign_in(people("bob"))
    worktree = server.sign_in(ada).up("fix-login", "--stream", server.url, "--private")
    Claude(ada, worktree).turn("First").end()
    ada.wind("flush")
    manifest = ada.manifest_path(worktree)
    manifest.write_text(manifest.read_text().replace('"private"', '"organization"'))

    Claude(ada, worktree).turn("Second").end()

    assert (len(ada.flushed()), bob.traces()) == (2, [])


def test_a_delivery_goes_only_under_the_account_that_connected(ada, server):
    worktree = server.sign_in(ada).up("fix-login", "--stream", server.url)
    ada.wind("auth", "login", server.url, input=server.token("other@example.com"))

    Claude(ada, worktree).turn("Hello").end()

    assert ada.email in ada.fails("flush")
    assert ada.traces() == []
    ada.wind("auth", "login", server.url, input=ada.token)
    assert len(ada.flushed()) == 1


def test_a_session_joined_by_id_is_never_created(ada, people, server):
    bob = server.sign_in(people("bob"))
    bobs = bob.up("pairing", "--stream", server.url)
    session = bob.session(bobs)
    server.sign_in(ada).wind("connect", session, "--stream", server.url)

    Claude(ada, ada.repo).turn("Ada's part").end()

    assert session in ada.fails("flush")
    assert len(ada.spooled()) == 1
    Claude(bob, bobs).turn("Bob's part").end()
    bob.wind("flush")
    assert [trace["session"] for trace in ada.flushed()] == [session, session]


def test_joining_as_private_cannot_write_into_a_shared_session(ada, people, server):
    bob = server.sign_in(people("bob"))
    bobs = bob.up("pairing", "--stream", server.url)
    server.sign_in(ada).wind("connect", bob.session(bobs), "--private", "--stream", server.url)
    Claude(bob, bobs).turn("Bob's part").end()
    bob.wind("flush")

    Claude(ada, ada.repo).turn("For my eyes").end()

    assert "joined as private" in ada.fails("flush")
    ada.wind("flush", "--to-local", ada.spooled()[0].name[:8])
    assert (len(bob.traces()), len(ada.traces("--stream", "local"))) == (1, 1)


def test_the_stream_is_fixed_at_connection_and_a_server_needs_asking(ada, server):
    before_sign_in = ada.up("before")
    server.sign_in(ada)

    assert f"--stream {server.url}" in ada.fails("up", "unasked", "--no-launch")
    assert "unasked" not in ada.git("branch") + ada.git("worktree", "list")
    ada.up("asked", "--stream", server.url)
    remembered = ada.up("remembered")
    Claude(ada, before_sign_in).turn("Local").end()
    Claude(ada, remembered).turn("Shared").end()

    branches = [trace["metadata"]["branch"] for trace in ada.flushed()]
    assert branches == ["remembered"]
    assert [trace["metadata"]["branch"] for trace in ada.traces(cwd=before_sign_in)] == ["before"]


def test_reopening_with_another_stream_session_or_visibility_is_an_error(ada, server):
    worktree = server.sign_in(ada).up("fix-login", "--stream", server.url)
    before = ada.manifest_path(worktree).read_bytes()

    for options in (["--stream", "local"], ["--session", "another"], ["--private"]):
        assert "already connected" in ada.fails("up", "fix-login", "--no-launch", *options)
    assert "already connected" in ada.fails("connect", "another", cwd=worktree)
    ada.wind("connect", cwd=worktree)

    assert ada.manifest_path(worktree).read_bytes() == before


def test_a_session_is_the_organizations_unless_private(ada, people, server):
    bob, eve = server.sign_in(people("bob")), server.sign_in(people("eve"), "--org", "rival")
    server.sign_in(ada)
    Claude(ada, ada.up("shared", "--stream", server.url)).turn("Hello").end()
    Claude(ada, ada.up("mine", "--private")).turn("Hello").end()

    assert len(ada.flushed()) == 2
    assert [trace["metadata"]["branch"] for trace in bob.traces()] == ["shared"]
    assert eve.traces() == []


def test_local_traces_stay_private_when_that_store_is_served(people, server):
    host = server.host
    Claude(host, host.up()).turn("Hello").end()
    [trace] = host.flushed()

    admin = server.sign_in(people("bob"), "--admin")

    assert admin.traces() == []
    assert "no trace" in admin.fails("show", trace["id"])


def test_history_from_before_a_resume_is_left_out(ada):
    worktree = ada.up()
    earlier = Claude(ada, ada.repo).prompt("OLD prompt")
    earlier.subagent("OLD task", "OLD report").spill("OLD output").answer("OLD answer").end()

    resumed = Claude(ada, worktree, resume=earlier).prompt("NEW prompt")
    resumed.subagent("NEW task", "NEW report").spill("NEW output").answer("NEW answer").end()

    [trace] = ada.flushed()
    text = ada.exported(trace)
    assert "OLD" not in text
    assert all(f"NEW {what}" in text for what in ("prompt", "task", "report", "output", "answer"))
    assert (shape(trace)["partial"], shape(trace)["turns"], responses(trace)) == (True, 1, 2)
    assert trace["metadata"]["provenance"]["subagents"]["count"] == 1


def test_an_unconnected_run_between_two_connected_ones_is_left_out(ada):
    worktree = ada.up()
    first = Claude(ada, worktree).turn("FIRST").end()
    Claude(ada, worktree, resume=first, env={"WIND_TRACE": "off"}).turn("HIDDEN", "HIDDEN").end()
    Claude(ada, worktree, resume=first).turn("THIRD").end()

    [trace] = ada.flushed()

    text = ada.exported(trace)
    assert ("FIRST" in text, "HIDDEN" in text, "THIRD" in text) == (True, False, True)
    assert (shape(trace)["partial"], shape(trace)["turns"]) == (True, 2)


@pytest.mark.parametrize("parent_connected", [True, False])
def test_a_fork_carries_only_history_that_was_connected(ada, parent_connected):
    worktree = ada.up()
    parent = Claude(ada, worktree if parent_connected else ada.repo)
    parent.turn("PARENT prompt", "PARENT answer").prompt("PARENT unanswered").end()

    fork = Claude(ada, worktree, fork=parent).turn("FORK prompt").end()

    [trace] = [trace for trace in ada.flushed() if trace["conversation"] == fork.id]
    assert ("PARENT" in ada.exported(trace)) is parent_connected
    assert shape(trace)["partial"] is not parent_connected
    assert (shape(trace)["turns"], responses(trace)) == (1, 1)


@pytest.mark.parametrize("killed", ["idle", "in a tool"])
def test_what_is_added_elsewhere_after_a_kill_is_left_out(ada, killed):
    claude = Claude(ada, ada.up()).turn("KEPT prompt", "KEPT answer")
    if killed == "in a tool":
        claude.prompt("KEPT second").tool("ls", "KEPT output")
    ada.settle()
    claude.kill()

    later = Claude(ada, ada.repo, resume=claude).prompt("HIDDEN prompt")
    later.subagent("HIDDEN task", "HIDDEN report").answer("HIDDEN answer").end()

    [trace] = ada.flushed()
    text = ada.exported(trace)
    assert ("HIDDEN" in text, "KEPT answer" in text) == (False, True)
    assert ("KEPT output" in text) is (killed == "in a tool")
    assert (shape(trace)["partial"], shape(trace)["end_reason"]) == (True, "lost")


def test_what_an_unconnected_process_adds_beside_an_open_one_is_left_out(ada):
    claude = Claude(ada, ada.up()).turn("FIRST", "FIRST answer")

    Claude(ada, ada.repo, resume=claude).turn("HIDDEN", "HIDDEN").end()
    claude.turn("THIRD").end()

    [trace] = ada.flushed()
    text = ada.exported(trace)
    assert ("FIRST answer" in text, "HIDDEN" in text, "THIRD" in text) == (True, False, True)
    assert (shape(trace)["partial"], shape(trace)["turns"]) == (True, 2)


def test_connect_takes_in_a_running_conversations_earlier_part_and_says_so(ada):
    claude = Claude(ada, ada.repo).turn("EARLIER")

    said = ada.wind("connect").stderr
    claude.turn("LATER").end()

    [trace] = ada.flushed()
    assert "earlier part" in said
    assert ada.export(trace)[claude.path.name] == claude.path.read_bytes()
    assert (shape(trace)["partial"], shape(trace)["turns"]) == (False, 2)


def test_up_does_not_take_in_a_running_conversations_earlier_part(ada):
    worktree = ada.up()
    ada.wind("disconnect", cwd=worktree)
    claude = Claude(ada, worktree).turn("EARLIER")

    ada.up()
    claude.turn("LATER").end()

    [trace] = ada.flushed()
    assert ("EARLIER" in ada.exported(trace), shape(trace)["partial"]) == (False, True)


def test_a_missing_manifest_does_not_cancel_a_capture(ada):
    worktree = ada.up()
    claude = Claude(ada, worktree).turn("Before")
    ada.settle()

    ada.git("worktree", "remove", "--force", worktree)
    claude.turn("After").end()

    [trace] = ada.traces()
    assert (shape(trace)["turns"], shape(trace)["end_reason"]) == (2, "prompt_input_exit")
    assert trace["metadata"]["git_log"][0]["subject"] == "First commit"
    assert trace["metadata"]["provenance"]["identity"]["email"] == ada.email


def test_disconnect_stops_a_running_conversation_and_keeps_waiting_traces_here(ada, server):
    worktree = server.sign_in(ada).up("fix-login", "--stream", server.url)
    server.kill()
    waiting = Claude(ada, worktree).turn("Waiting").end()
    running, killed = Claude(ada, worktree).turn("Running"), Claude(ada, worktree).turn("Killed")
    ada.settle()

    said = ada.wind("disconnect", cwd=worktree).stderr
    server.start()
    running.turn("More").end()
    killed.kill()

    assert "1 undelivered trace moved" in said
    assert ada.flushed() == []
    assert [trace["conversation"] for trace in ada.traces("--stream", "local")] == [waiting.id]


def test_disconnect_follows_a_worktree_that_was_moved(ada, server):
    worktree = server.sign_in(ada).up("fix-login", "--stream", server.url)
    server.kill()
    Claude(ada, worktree).turn("Waiting").end().person.settle()

    ada.git("worktree", "move", worktree, ada.home / "moved")

    assert "1 undelivered trace moved" in ada.wind("disconnect", cwd=ada.home / "moved").stderr


def test_a_broken_manifest_can_still_be_disconnected(ada):
    worktree = ada.up()
    running = Claude(ada, worktree).turn("Running")
    ada.manifest_path(worktree).write_text("{")

    assert "manifest is broken" in Claude(ada, worktree).greeting
    assert "manifest.json is broken" in ada.fails("connect", cwd=worktree)
    ada.wind("disconnect", cwd=worktree)
    running.end()

    assert ada.flushed() == []
