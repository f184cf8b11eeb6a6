"""`notify.command`, and the message that it shares with the board."""

import json
import time

import psutil
import pytest

from tests.support import scripted_codex, scripted_cursor, scripted_opencode
from tests.support.inbox import Inbox
from tests.support.person import SLOW_WORKER, wait_for
from tests.support.scripted import Claude, fake_token, shapeless
from tests.worktrees.hosting import board
from wind.capture import recordings
from wind.capture.status import notifications


def shown(person):
    row = board(person)["x"]
    return row["state"], row["last_message"]


def state_own_status(claude, status, **more):
    about = {"sessionId": claude.id, "status": status, "statusUpdatedAt": time.time() * 1000}
    path = claude.person.home / f".claude/sessions/{claude.process.pid}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(about | more))


def request(agent, command):
    agent.hook("PermissionRequest", tool_name="Bash", tool_input={"command": command})


def has_died(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def repeat_workers(ada, monkeypatch):
    """Do in this process what the forks of the hooks so far have done, or are doing."""
    monkeypatch.setenv("WIND_HOME", str(ada.wind_home))
    monkeypatch.setenv("HOME", str(ada.home))
    monkeypatch.setattr(notifications, "ANSWER_SECONDS", 0)

    def repeat():
        ada.settle()
        for recording in recordings.find():
            for event in recording.events():
                notifications.follow(recording, event.time, {})

    return repeat


def test_each_change_of_claude_is_announced_once(ada, repeat_workers):
    inbox, worktree = Inbox(ada), ada.up("x")
    claude = Claude(ada, worktree).prompt("Go")
    state_own_status(claude, "waiting")
    request(claude, "make deploy")
    expected = [("waiting", "Allow Bash: make deploy")]
    assert inbox.after(1) == expected == [shown(ada)]
    claude.hook("Notification", notification_type="permission_prompt", message="Permission?")
    repeat_workers()

    state_own_status(claude, "idle")
    claude.hook("StopFailure", error="invalid_request", agent_id="compaction")
    claude.respond("Deployed.").hook("Stop", last_assistant_message="Deployed.")
    expected.append(("idle", "Deployed."))
    assert (inbox.after(2), shown(ada)) == (expected, expected[-1])

    claude.prompt("More").hook("StopFailure", error="rate_limit")
    state_own_status(claude, "waiting", waitingFor="dialog open")
    expected.append(("failed", "rate_limit"))
    assert (inbox.after(3), shown(ada)) == (expected, expected[-1])
    claude.end()
    repeat_workers()
    assert (inbox.after(3), shown(ada)) == (expected, expected[-1])
    assert {(one["name"], one["path"]) for one in inbox.all()} == {("x", str(worktree))}


def test_a_request_that_is_refused_at_once_is_no_wait(ada, repeat_workers):
    inbox = Inbox(ada)
    claude = Claude(ada, ada.up("x")).prompt("Go")
    state_own_status(claude, "busy")

    request(claude, "make deploy")
    repeat_workers()

    assert (inbox.all(), shown(ada)[0]) == ([], "working")


def test_a_failure_is_found_where_the_agent_exits_before_its_hook(ada):
    inbox = Inbox(ada)
    claude = Claude(ada, ada.up("x")).prompt("Go")
    error = {"model": "<synthetic>", "content": [{"type": "text", "text": "API Error: 529"}]}
    claude.line("assistant", error, isApiErrorMessage=True)
    claude.end()
    ada.settle()

    assert inbox.after(1) == [("failed", "API Error: 529")] == [shown(ada)]


def test_codex_fails_and_asks_with_no_hook(ada):
    inbox = Inbox(ada)
    codex = scripted_codex.StandIn(ada, ada.up("x", "--agent", "codex")).prompt("Go")
    request(codex, "git push")
    expected = [("waiting", "Allow Bash: git push")]
    assert inbox.after(1) == expected == [shown(ada)]

    codex.ran("git push", "").fail().prompt("Queued")
    expected.append(("failed", "mock failure"))
    assert (inbox.after(2), shown(ada)) == (expected, ("working", None))

    asked = json.dumps({"questions": [{"question": "Red or blue?"}]})
    call = {"name": "request_user_input", "call_id": "c1", "arguments": asked}
    codex.rollout.write("response_item", {"type": "function_call", **call})
    expected.append(("waiting", "Red or blue?"))
    assert (inbox.after(3), shown(ada)) == (expected, expected[-1])

    codex.interrupt().prompt("Again").fail()
    expected.append(("failed", "mock failure"))
    assert (inbox.after(4), shown(ada)) == (expected, expected[-1])
    codex.turn("Last", "All done.")
    assert inbox.after(5) == [*expected, ("idle", "All done.")]


def test_opencode_asks_fails_and_finishes(ada):
    inbox = Inbox(ada)
    run = scripted_opencode.StandIn(ada, ada.up("x", "--agent", "opencode")).prompt("Go")
    run.host.event("question.asked", sessionID=run.id, id="q1", questions=[{"question": "Red?"}])
    assert inbox.after(1) == [("waiting", "Red?")] == [shown(ada)]
    run.host.event("question.replied", sessionID=run.id, requestID="q1")
    error = {"name": "UnknownError", "data": {"message": "No such model"}}
    run.host.event("session.error", sessionID=run.id, error=error)
    run.idle().idle()
    assert inbox.after(2)[1:] == [("failed", "No such model")] == [shown(ada)]

    run.prompt("Again").host.event("session.error", sessionID=run.id, error=error)
    run.answer("It went on.")

    assert inbox.after(3)[2:] == [("idle", "It went on.")] == [shown(ada)]


def test_cursors_interrupt_is_no_failure(ada):
    inbox = Inbox(ada)
    cursor = scripted_cursor.StandIn(ada, ada.up("x", "--agent", "cursor")).prompt("Go")
    with ada.hooks_changed(SLOW_WORKER, ada.home / ".cursor/hooks.json"):
        cursor.hook("stop", status="aborted")
    cursor.hook("stop", status="error")
    [journal] = wait_for(lambda: list(ada.wind_home.glob("sessions/*/journal.jsonl")))
    wait_for(lambda: '"error"' in journal.read_text())
    assert shown(ada)[0] == "idle"

    cursor.turn("Again", "Finished.")

    assert inbox.after(1) == [("idle", "Finished.")] == [shown(ada)]


def test_a_message_is_scrubbed_before_it_is_cut_and_is_inert(ada):
    inbox, worktree = Inbox(ada), ada.up("x")
    rotated, exported, token, met = shapeless(), shapeless(), fake_token(), fake_token("", 20)
    (worktree / ".env").write_text(f"WIDGET={rotated}\n")
    claude = Claude(ada, worktree, env={"DB_PASSWORD": exported})
    claude.prompt("Look").tool("cat conf", f"password = {met}")
    ada.settle()
    (worktree / ".env").unlink()
    text = f"\x1b]0;title\x07\u202e{rotated}\n{exported} {met} \ud83d{'a ' * 50}{token}{' b' * 99}"

    claude.answer(text)

    [(_, message)] = inbox.after(1)
    assert message == shown(ada)[1]
    assert (len(message), message.isprintable()) == (200, True)
    assert not any(secret[:10] in message for secret in (rotated, exported, met, token))


def test_a_slow_command_holds_no_capture_up(ada):
    inbox = Inbox(ada, "echo $$ > draft; mv draft pid; exec sleep 600", timeout=600)
    Claude(ada, ada.up("x")).turn("Go").end()
    wait_for((ada.home / "pid").exists)
    command = psutil.Process(int((ada.home / "pid").read_text()))
    try:
        assert (len(ada.flushed()), has_died(command.pid)) == (1, False)
        assert inbox.after(1) == [("idle", "Done.")]
    finally:
        command.kill()


@pytest.mark.parametrize("ending", ["sleep 600", "true"])
def test_a_command_is_killed_with_its_children_at_the_limit(ada, ending):
    Inbox(ada, f"(sleep 600 & echo $! > orphan); sleep 600 & echo $! > child; {ending}", timeout=2)
    Claude(ada, ada.up("x")).turn("Go")

    log = ada.wind_home / "logs/wind.log"
    wait_for(lambda: log.exists() and "notify.command was killed" in log.read_text())
    started = [path for path in (ada.home / "orphan", ada.home / "child") if path.exists()]
    wait_for(lambda: all(has_died(int(pid)) for x in started for pid in x.read_text().split()))


def test_a_repository_cannot_set_the_command(ada, repeat_workers):
    ada.commit("Notify", {".wind.toml": f'[notify]\ncommand = "touch {ada.home}/ran"\n'})
    done = ada.wind("up", "x", "--no-launch")

    Claude(ada, ada.up("x")).turn("Go").end()
    repeat_workers()

    assert ("is ignored" in done.stderr, len(ada.traces())) == (True, 1)
    assert not (ada.home / "ran").exists()


def test_the_board_names_a_mistyped_setting_that_stops_captures(ada):
    worktree = ada.up()
    ada.configure('[notify]\ncomand = "true"\n')
    Claude(ada, worktree).turn("Go").end().person.settle()

    listed = ada.wind("ls")

    assert "fix-login" in listed.stdout
    assert "did you mean notify.command?" in listed.stderr
