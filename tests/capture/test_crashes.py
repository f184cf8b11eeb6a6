import itertools
import re
import shutil

import pytest

from tests.support.person import BIN, ROOT
from tests.support.scripted import Claude, shapeless

DYING = (BIN / "python", "-P", ROOT / "tests/support/dying.py")


class Snapshot:
    def __init__(self, folder):
        self.folder, self.copy = folder, folder.with_name("snapshot")
        shutil.copytree(folder, self.copy)

    def restore(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self.copy, self.folder)


def files_in(folder, pattern):
    return [path for path in folder.glob(pattern) if path.is_file()]


def test_a_worker_killed_at_any_step_loses_and_duplicates_nothing(ada):
    worktree, secret = ada.up(), shapeless()
    (worktree / ".env").write_text(f"WIDGET={secret}\n")
    Claude(ada, worktree).turn("One", secret).turn("Two").person.settle()
    ada.processes[-1].kill()
    shutil.rmtree(worktree)
    before = Snapshot(ada.wind_home)

    for step in itertools.count(1):
        survived = ada.run(*DYING, step, "worker", check=False).returncode == 0

        [trace] = ada.flushed()
        assert trace["metadata"]["provenance"]["session"]["turns"] == 2, step
        assert (ada.spooled(), ada.holders_of(secret, "store")) == ([], []), step
        assert len(files_in(ada.wind_home, "store/blobs/**/*")) == 1, step
        if survived:
            break
        before.restore()
    assert step > 15


def test_a_server_killed_at_any_step_loses_and_duplicates_nothing(ada, server):
    worktree = server.sign_in(ada).up("fix-login", "--stream", server.url)
    first = Claude(ada, worktree).turn("One").end()
    ada.wind("flush")
    server.kill()
    Claude(ada, worktree, resume=first).turn("Two").end().person.settle()
    revision = int(ada.spooled()[0].name.split(".")[1])
    snapshots = [Snapshot(ada.wind_home), Snapshot(server.host.wind_home)]

    for step in itertools.count(1):
        server.start((*DYING, step))
        survived = ada.wind("flush", check=False).returncode == 0
        assert survived == (ada.spooled() == [])
        server.kill()
        server.start()

        [trace] = ada.flushed()
        assert (trace["revision"], "Two" in ada.exported(trace)) == (revision, True), step
        assert len(files_in(server.host.wind_home, "store/blobs/*/**/*")) == 1, step
        server.kill()
        if survived:
            break
        for snapshot in snapshots:
            snapshot.restore()
    assert step > 5


def test_several_workers_at_once_capture_each_conversation_once(ada):
    worktree = ada.up()
    agents = [Claude(ada, worktree).turn(f"Number {number}") for number in range(5)]
    running = {trace["conversation"]: trace["revision"] for trace in ada.traces()}
    for agent in agents:
        agent.kill()

    racing = [ada.start_wind(command) for command in ("worker", "flush") * 2]

    assert [process.wait() for process in racing] == [0] * 4
    found = sorted((trace["conversation"], trace["revision"]) for trace in ada.traces())
    assert found == sorted((agent.id, running[agent.id] + 1) for agent in agents)


def test_a_full_disk_is_named_and_loses_nothing(ada, small_disk):
    claude = Claude(ada, ada.up()).turn("One")
    ada.settle()
    small_disk.fill()

    claude.turn("Two").end()

    assert re.search("No space left|the disk's free space", ada.fails("flush"))
    assert "nearly full" in ada.wind("doctor", check=False).stdout
    small_disk.free()
    assert ada.flushed()[0]["metadata"]["provenance"]["session"]["turns"] == 2


@pytest.mark.parametrize(("size", "limit"), [(300 * 10**6, "256 MB"), (5 * 10**9, "4 GB")])
def test_past_a_limit_the_transcript_is_kept_here_and_named(ada, size, limit):
    worktree = ada.up()
    claude = Claude(ada, worktree).prompt("Huge")
    with claude.path.open("r+b") as out:
        out.truncate(size)  # One line of zeros, which takes no room.
    claude.end()
    other = Claude(ada, worktree).turn("Small").end()

    said = ada.fails("flush")
    claude.path.unlink()

    [kept] = ada.wind_home.glob("sessions/*/kept/*")
    assert (limit in said, str(kept.parent) in said, kept.stat().st_size) == (True, True, size)
    assert limit in ada.fails("flush")
    assert [trace["conversation"] for trace in ada.traces()] == [other.id]
    shutil.rmtree(kept.parents[1])
    ada.wind("flush")
