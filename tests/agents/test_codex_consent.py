"""A Codex trace holds exactly what was written while connected.

The hooks are real, and so are the recordings that they leave. Most tests stop at the selection.
"""

import json
import os
import shutil
import sys
import time

import pytest

from tests.support.scripted_codex import Rollout, StandIn
from wind.agents import processes, totals
from wind.agents.codex import adapter, hook
from wind.capture import capture, recordings, selecting
from wind.model.events import Notice
from wind.util.compression import zstd

OFF = {"WIND_TRACE": "off"}


class Selected:
    def __init__(self, selection):
        self.partial = selection.partial
        self.files = {part.name: b"".join(part.chunks()) for part in selection.parts}
        assert [len(data) for data in self.files.values()] == [p.size for p in selection.parts]
        self.text = b"".join(self.files.values()).decode()
        self.totals = totals.add_up(adapter.AGENT.read(self))

    def names(self):
        return list(self.files)

    def lines(self, name):
        return iter(self.files[name].splitlines())

    def has(self, *words):
        return [word for word in words if word in self.text]


@pytest.fixture
def worktree(ada, monkeypatch):
    """Its hooks record their events and start no workers, which would only slow these tests."""
    monkeypatch.setenv("WIND_HOME", str(ada.wind_home))
    made = ada.up("x", "--agent", "codex")
    path = ada.home / ".codex/hooks.json"
    no_fork = "import os; os.fork = lambda: 1; from wind.__main__"
    path.write_text(path.read_text().replace("from wind.__main__", no_fork))
    return made


def selected(run):
    [recording] = recordings.find(conversation=run.id)
    selection = selecting.so_far(recording)[1]
    return selection and Selected(selection)


def test_a_kill_and_then_a_resume_elsewhere(ada, worktree):
    first = StandIn(ada, worktree).turn("ONE").prompt("TWO").tool("ls", "LAST").kill()
    with first.path.open("a") as torn:
        torn.write('{"type": "event_msg", "payl\n')
    (ada.home / "ELSEWHERE").mkdir()
    StandIn(ada, ada.home / "ELSEWHERE", resume=first).bang("echo HIDDEN").turn("HIDDEN").end()

    found = selected(first)

    assert found.has("ONE", "TWO", "LAST", "HIDDEN", "ELSEWHERE") == ["ONE", "TWO", "LAST"]
    assert (found.partial, found.totals.main.turns) == (True, 2)


def test_a_turn_with_no_hooks_is_kept_after_a_kill_unless_the_thread_was_reopened(ada, worktree):
    run = StandIn(ada, worktree).turn("ONE")
    bare = {"hook": lambda event, **fields: ""}
    vars(run).update(bare)
    run.turn("TWO").kill()
    vars(other := StandIn(ada, worktree, resume=run)).update(bare)
    other.turn("HIDDEN").turn("HIDDEN").bang("echo HIDDEN")

    assert selected(run).has("ONE", "TWO", "HIDDEN") == ["ONE", "TWO"]


def test_a_command_after_an_interrupt_is_kept_whoever_comes_later(ada, worktree):
    run = StandIn(ada, worktree).prompt("ONE").interrupt().bang("echo BANG").turn("TWO").kill()
    StandIn(ada, worktree, resume=run, env=OFF).turn("HIDDEN").end()

    assert selected(run).has("ONE", "BANG", "TWO", "HIDDEN") == ["ONE", "BANG", "TWO"]


def test_a_resume_launched_elsewhere_stays_out_though_codex_goes_back(ada, worktree):
    (ada.home / "bin/codex").symlink_to(shutil.which("sleep"))
    first = StandIn(ada, worktree).turn("OWN").end()
    run = StandIn(ada, worktree, resume=first, argv=("codex", "600"))  # It runs in ada.repo.
    later = time.time() + 1
    os.utime(ada.home / f".codex/thread-writer-locks/{run.id}.lock", (later, later))

    found = selected(run.turn("HIDDEN").end())

    assert (found.has("OWN", "HIDDEN"), found.partial) == (["OWN"], True)


def test_turns_toward_a_goal_are_kept_though_no_hook_announces_them(ada, worktree):
    run = StandIn(ada, worktree)
    run.rollout.event("thread_goal_updated", goal={"objective": "Ship it"})
    run.go_on().answer("ONE").go_on().fail().go_on().tool("make", "LAST").complete().kill()
    StandIn(ada, worktree, resume=run, env=OFF).go_on().answer("HIDDEN").end()

    found = selected(run)

    assert found.has("ONE", "LAST", "HIDDEN") == ["ONE", "LAST"]
    assert Notice("command", "/goal Ship it") in adapter.AGENT.read(found)


def test_another_process_writing_between_two_connected_turns(ada, worktree):
    run = StandIn(ada, worktree).turn("ONE").bang("echo BANG")
    other = StandIn(ada, worktree, resume=run, env=OFF).turn("HIDDEN").bang("echo HIDDEN")
    run.prompt("TWO").ran("sleep 9", "HIDDEN", turn=other.turn_id).answer("Done.")
    run.bang("echo LAST").end()

    found = selected(run)

    assert found.has("ONE", "BANG", "TWO", "LAST", "HIDDEN") == ["ONE", "BANG", "TWO", "LAST"]
    assert (found.partial, found.totals.main.tools()) == (True, {})


def test_compactions_subagents_and_the_header_do_not_retell_unconnected_history(ada, worktree):
    first = StandIn(ada, ada.repo, git={"branch": "HIDDEN"}).prompt("HIDDEN")
    old_child = first.subagent("HIDDEN", "HIDDEN").child
    first.answer("Done.").subagent("HIDDEN", "HIDDEN").end()
    run = StandIn(ada, worktree, resume=first).settings(service_tier="priority").prompt("NEXT")
    run.compact("HIDDEN").subagent("NEW TASK", "Ok.").subagent("AGAIN", "Ok.", again=old_child)
    run.subagent("Judge HIDDEN", "Allow.", source={"other": "guardian"}).answer("Done.").end()

    found = selected(run)

    assert found.has("NEXT", "NEW TASK", "AGAIN", "HIDDEN") == ["NEXT", "NEW TASK", "AGAIN"]
    assert (found.partial, found.totals.subagents.threads) == (True, 2)
    assert found.totals.summary.harness_version == "0.177.4"
    assert found.totals.main.service_tiers() == {"priority": 2}


def test_history_from_a_version_that_wrote_no_turns_stays_out(ada, worktree):
    old = StandIn(ada, ada.repo)
    old.rollout.write("response_item", {"type": "message", "role": "user", "content": "HIDDEN"})
    old.rollout.event("user_message", message="HIDDEN")

    found = selected(StandIn(ada, worktree, resume=old).turn("NEXT").end())

    assert (found.has("NEXT", "HIDDEN"), found.partial) == (["NEXT"], True)


def test_a_review_straight_after_a_resume_takes_only_itself(ada, worktree):
    run = StandIn(ada, worktree, resume=StandIn(ada, ada.repo).turn("HIDDEN").end())
    reviewer = Rollout(ada, worktree, session_id=run.id, source={"subagent": "review"})
    run.rollout.item("outer", "EnteredReviewMode")
    for rollout in (run.rollout, reviewer):
        rollout.event("task_started", turn_id="inner", root_turn_id="outer")
    run.hook("UserPromptSubmit", turn_id="inner", transcript_path=str(reviewer.path))
    reviewer.usage("inner")
    run.rollout.message("outer", "AgentMessage", "FINDINGS")

    found = selected(run.kill())

    assert (found.has("FINDINGS", "HIDDEN"), found.partial) == (["FINDINGS"], True)
    assert len(found.totals.subagents.responses) == 1


def test_connecting_in_the_middle_takes_in_the_earlier_part(ada, worktree):
    run = StandIn(ada, ada.repo).turn("FIRST").revert().turn("SECOND").prompt("THIRD")
    ada.wind("connect")

    found = selected(run.answer("Done.").end())

    assert (found.partial, found.totals.main.turns) == (False, 3)


def test_connecting_and_then_leaving_takes_only_what_was_still_open(ada, worktree):
    closed = StandIn(ada, ada.repo).turn("HIDDEN").end()
    moved = StandIn(ada, ada.home).turn("HIDDEN").end()
    running = StandIn(ada, ada.repo, resume=moved).turn("OWN")
    served = StandIn(ada, ada.repo, env=daemon(ada)).turn("OWN")
    left = StandIn(ada, ada.repo, env=daemon(ada)).turn("HIDDEN")
    ada.wind("connect")
    resumed = StandIn(ada, ada.repo, resume=closed)

    for run in (running, served.bang("wind connect")):
        assert selected(run.end()).has("OWN", "HIDDEN") == ["OWN"]
    assert [selected(run.end()) for run in (left, resumed)] == [None, None]


def test_hooks_trusted_only_after_a_resume_take_nothing_from_another_checkout(ada, worktree):
    first = StandIn(ada, ada.repo).bang("echo HIDDEN").turn("HIDDEN").end()
    run = StandIn(ada, worktree, resume=first)
    run.hook = lambda event, **fields: ""
    del run.turn("UNHEARD").hook

    found = selected(run.turn("HEARD").end())

    assert (found.has("HIDDEN", "UNHEARD"), found.partial) == (["UNHEARD"], True)


@pytest.mark.parametrize("connected", [True, False])
def test_a_fork_is_partial_only_if_it_continues_unconnected_history(ada, worktree, connected):
    parent = StandIn(ada, worktree, env=None if connected else OFF).turn("PARENT").end()
    unused = StandIn(ada, worktree, fork=parent).kill()
    fork = StandIn(ada, worktree, fork=unused).prompt("FORK").compact("SUMMARY").answer("Ok.").end()
    StandIn(ada, ada.repo, resume=parent).turn("Later").end()

    found = selected(fork)

    assert (found.partial, found.totals.main.turns) == (not connected, 1)
    assert found.has("FORK", "SUMMARY") == ["FORK", "SUMMARY"][: 1 + connected]


@pytest.mark.parametrize("connected", [True, False])
def test_a_legacy_fork_copies_its_history_which_is_never_counted(ada, worktree, connected):
    parent = StandIn(ada, worktree, env=None if connected else OFF).turn("PARENT").end()
    started = {"id": "call", "kind": "started", "agent_thread_id": "the-parents"}
    parent.rollout.item(parent.turn_id, "SubAgentActivity", **started)
    fork = StandIn(ada, worktree, forked_from_id=parent.id)
    for record in parent.records():
        fork.rollout.write(record["type"], record["payload"])

    found = selected(fork.turn("FORK").end())

    assert (found.partial, "PARENT" in found.text) == (not connected, connected)
    assert (found.totals.main.turns, len(found.totals.main.responses)) == (1, 1)
    assert found.totals.subagents.threads == 0


def test_with_no_prompt_hook_the_start_and_the_end_still_mark_a_run_out(ada, worktree):
    path = ada.home / ".codex/hooks.json"
    hooks = json.loads(path.read_text())["hooks"]
    path.write_text(json.dumps({"hooks": {k: hooks[k] for k in ("SessionStart", "SessionEnd")}}))
    first = StandIn(ada, ada.repo).turn("HIDDEN").end()
    StandIn(ada, worktree, resume=first).turn("ONE").turn("TWO").end()
    StandIn(ada, ada.repo, resume=first).turn("HIDDEN").end()

    assert selected(first).has("ONE", "TWO", "HIDDEN") == ["ONE", "TWO"]


def test_a_run_that_is_going_on_is_neither_taken_nor_counted_as_missing(ada, worktree):
    first = StandIn(ada, worktree).turn("ONE").end()
    StandIn(ada, worktree, resume=first).prompt("TWO").subagent("TASK", "Ok.")
    [recording] = recordings.find()

    found = Selected(capture.select(recording, recording.runs()))

    assert (found.has("ONE", "TWO", "TASK"), found.partial) == (["ONE"], False)


def test_files_are_followed_through_a_revert_the_archive_and_compression(ada, worktree):
    run = StandIn(ada, worktree).prompt("ONE").subagent("TASK", "Ok.").answer("Done.")
    run.revert().turn("TWO").end()
    written = {path.name: path.read_bytes() for path in run.path.parent.iterdir()}
    shutil.move(run.path.parent, ada.home / ".codex/archived_sessions")
    for path in list(ada.home.glob(".codex/archived_sessions/*"))[1:]:
        path.with_name(f"{path.name}.zst").write_bytes(zstd.compress(path.read_bytes()))
        path.unlink()
    (ada.home / ".codex/archived_sessions/rollout-broken.jsonl.zst").write_bytes(b"broken")

    found = selected(run)

    assert (found.files, found.partial, found.totals.main.turns) == (written, False, 2)
    ada.wind("import", "--yes", "--all", env={"WIND_HOME": str(ada.home / "other")})
    [trace] = ada.json("traces", env={"WIND_HOME": str(ada.home / "other")})
    assert trace["metadata"]["provenance"]["session"]["turns"] == 2
    assert trace["metadata"]["provenance"]["subagents"]["count"] == 1


def daemon(ada):
    return {"PATH": f"{ada.home}/.codex/app-server-daemon/bin:{ada.env['PATH']}"}


def client(ada, directory, *arguments, env=None):
    program = ada.home / "bin/codex"
    program.write_text("import time; time.sleep(600)")
    return ada.start(sys.executable, program, *arguments, cwd=directory, env=env)


@pytest.mark.parametrize("place", ["here", "below", "by --cd"])
def test_under_the_daemon_any_clients_off_wins_and_outlasts_that_client(ada, worktree, place):
    (worktree / "src").mkdir()
    client(ada, worktree)
    where = {"here": [worktree], "below": [worktree / "src"], "by --cd": [ada.home, "-C", worktree]}
    unwilling = client(ada, *where[place], env=OFF)

    run = StandIn(ada, worktree, env=daemon(ada)).prompt("HIDDEN")
    unwilling.kill()
    unwilling.wait()
    run.answer("HIDDEN").end()

    assert ("WIND_TRACE is off" in run.greeting, list(recordings.find())) == (True, [])


def test_under_the_daemon_only_its_clients_here_count(ada, worktree):
    client(ada, worktree)
    client(ada, ada.repo, env=OFF)
    client(ada, worktree, "exec", env=OFF)
    run = StandIn(ada, worktree, env=daemon(ada)).turn("BEFORE")

    unwilling = client(ada, worktree, env=OFF)
    run.turn("HIDDEN").bang("echo HIDDEN")
    assert "WIND_TRACE is off" in run.hook("UserPromptSubmit", turn_id=run.turn_id)
    unwilling.kill()
    unwilling.wait()
    run.turn("AFTER").end()

    assert "WIND_TRACE" not in run.greeting
    assert selected(run).has("BEFORE", "HIDDEN", "AFTER") == ["BEFORE", "AFTER"]


@pytest.mark.parametrize(
    ("here", "off_elsewhere", "switch"),
    [
        ("codex -s sandbox -m e Hello", "codex resume --last", "on"),
        ("node /bin/codex resume", "codex -m gpt exec resume an-id", "on"),
        ("./codex-aarch64-apple-darwin", "codex", "on"),
        ("codex -c a=b app-server", "", "hidden"),
        ("codex --model gpt exec Hello", "", "hidden"),
        ("man codex", "", "hidden"),
        ("codex", "codex resume an-id", "hidden"),
        ("codex", "codex -m gpt resume --all", "hidden"),
        ("codex", "codex agents", "hidden"),
    ],
)
def test_a_client_is_known_by_its_command_line(tmp_path, monkeypatch, here, off_elsewhere, switch):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/HEAD").touch()
    running = [(here, str(tmp_path), ""), (off_elsewhere, "/", "off")]

    def listed(is_program):
        found = [(processes.arguments(line.split(), is_program), *rest) for line, *rest in running]
        return [one for one in found if one[0] is not None]

    monkeypatch.setattr(processes, "of", listed)
    monkeypatch.setenv("PATH", "/.codex/app-server-daemon/bin")

    assert hook.switch(str(tmp_path.resolve()), "startup") == switch
    is_any_off = processes.arguments(off_elsewhere.split(), hook._is_codex) is not None
    reopened = "hidden" if is_any_off and "exec" not in off_elsewhere else switch
    assert hook.switch(str(tmp_path.resolve()), "resume") == reopened


def test_an_ephemeral_conversation_leaves_no_recording(ada, worktree):
    StandIn(ada, worktree).hook("SessionStart", source="startup", transcript_path=None)

    assert list(recordings.find()) == []
