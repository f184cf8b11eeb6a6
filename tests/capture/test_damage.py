"""Files that are moved, damaged or stuck lose no trace, and hold up no other."""

import fcntl
import os
import shutil
import threading
import time

from tests.support.person import BIN, wait_for
from tests.support.scripted import Claude, shapeless
from tests.support.server import Front
from wind.util import jobs


def conversations(traces):
    return {trace["conversation"] for trace in traces}


def recording_of(person, claude):
    [folder] = person.wind_home.glob(f"sessions/*.{claude.id}")
    return folder


def test_a_transcript_that_moved_before_a_kill_is_followed(ada):
    claude = Claude(ada, ada.up()).turn("BEFORE").prompt("Enter a worktree")
    ada.settle()
    side = claude.path.parent.with_name("side")
    side.mkdir()
    claude.path = claude.path.rename(side / claude.path.name)

    claude.respond("AFTER").kill()

    text = ada.exported(ada.flushed()[0])
    assert ("BEFORE" in text, "AFTER" in text) == (True, True)


def test_a_damaged_entry_is_captured_again_or_else_kept_and_named(ada, server):
    worktree = server.sign_in(ada).up("x", "--stream", server.url)
    server.kill()
    cut, zeroed, orphan = (Claude(ada, worktree).turn(os.urandom(9000).hex()) for _ in range(3))
    entries = []
    for claude in (cut, zeroed, orphan):
        entries += set(claude.end().person.spooled()) - set(entries)
    os.truncate(entries[0], 100)
    with entries[1].open("r+b") as out:
        out.seek(2000)
        out.write(bytes(2000))
    entries[2].write_bytes(b"")
    orphan.path.unlink()
    server.start()

    assert str(entries[2]) in ada.fails("flush")
    assert conversations(ada.traces()) == {cut.id, zeroed.id}


def test_a_broken_manifest_is_named_from_anywhere_and_drops_no_running_turn(ada):
    worktree = ada.up()
    claude = Claude(ada, worktree).turn("One")
    manifest = ada.manifest_path(worktree)
    sound = manifest.read_bytes()
    manifest.write_bytes(b"")
    claude.turn("Two").end()

    assert str(manifest) in ada.fails("flush", cwd=ada.home)
    manifest.write_bytes(sound)
    assert "Two" in ada.exported(ada.flushed()[0])


def test_a_recordings_own_damaged_files_are_made_again(ada):
    worktree = ada.up()
    first = Claude(ada, worktree).turn("One").end()
    ada.wind("flush")
    for name in ("manifest.json", "progress.json", "facts.json"):
        (recording_of(ada, first) / name).write_bytes(b"\0\xff")
    (ada.wind_home / "cache/resting.json").write_bytes(b"{")

    Claude(ada, worktree, resume=first).turn("Two").end()

    assert ada.flushed()[0]["metadata"]["provenance"]["session"]["turns"] == 2


def test_damaged_saved_values_hold_up_only_what_may_repeat_them(ada):
    worktree, secret = ada.up(), shapeless()
    old = Claude(ada, worktree, env={"DEPLOY_TOKEN": secret}).turn("Go", secret).end()
    ada.wind("flush")
    os.truncate(recording_of(ada, old) / "known.json", 20)

    Claude(ada, worktree, fork=old).turn("Again").end()
    unrelated = Claude(ada, worktree).turn("Hello").end()

    assert "known.json is broken" in ada.fails("flush")
    assert conversations(ada.traces()) == {old.id, unrelated.id}


def test_a_held_transcript_outlasts_the_agents_clean_up(ada):
    claude = Claude(ada, ada.up()).turn("Hello")
    ada.configure("[scrub\n")
    claude.end().person.settle()

    shutil.rmtree(claude.path.parent)
    ada.configure("")

    assert conversations(ada.flushed()) == {claude.id}


def ended_conversations(person):
    return conversations(trace for trace in person.traces() if not trace.get("running"))


def test_a_stuck_capture_holds_up_no_other(ada):
    worktree = ada.up()
    stuck, killed = (Claude(ada, worktree).turn("Hello") for _ in range(2))
    ada.settle()
    with (recording_of(ada, stuck) / "capture.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stuck.end()
        ended = Claude(ada, worktree).turn("Hello").end()
        assert ended_conversations(ada) == {ended.id}  # No worker is left waiting, either.

        killed.kill()
        flush = ada.start(BIN / "wind", "flush")
        wait_for(lambda: killed.id in ended_conversations(ada))

    assert (flush.wait(), len(ended_conversations(ada))) == (0, 3)


def test_a_slow_upload_holds_up_no_other(ada, server):
    with Front(server) as front:
        worktree = server.sign_in(ada, url=front.url).up("x", "--stream", front.url)
        front.answer = lambda method, path: (503, b"")
        for _ in range(2):
            Claude(ada, worktree).turn("Hello").end().person.settle()
        first, go_on = threading.Lock(), threading.Event()

        def stall_the_first(method, path):
            if method == "PUT" and first.acquire(blocking=False):
                go_on.wait()

        front.answer = stall_the_first
        flush = ada.start(BIN / "wind", "flush")
        try:
            wait_for(lambda: len(ada.traces()) == 1)
        finally:
            go_on.set()

        assert (flush.wait(), len(ada.traces())) == (0, 2)


def test_a_job_that_never_returns_is_left_behind_and_named(monkeypatch):
    monkeypatch.setattr(jobs, "HEAD_START_SECONDS", 0.01)
    never, done = threading.Event(), []
    running = jobs.Jobs(timeout=0.1)

    running.start("stuck", never.wait)
    running.start("quick", lambda: done.append(time.time()))

    wait_for(lambda: done)
    wait_for(lambda: running.finish() == ["stuck"])
    never.set()
