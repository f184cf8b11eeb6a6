"""What a running conversation has stored or spooled is taken back, and nothing else."""

import shutil

import pytest

from tests.capture.live.turns import segments, turn, turns
from tests.support.scripted import Claude


@pytest.mark.parametrize("where", ["local", "--live", "--no-live"])
def test_a_disconnect_withdraws_the_running_turns_and_keeps_the_earlier(ada, request, where):
    worktree = ada.up() if where == "local" else request.getfixturevalue("up")(where)
    stream = ("--stream", "local" if where == "local" else request.getfixturevalue("front").url)
    first = Claude(ada, worktree).turn("KEPT").end()
    [before] = ada.flushed(*stream)
    turn(turn(Claude(ada, worktree, resume=first), "WITHDRAWN"), "WITHDRAWN too")
    turn(Claude(ada, worktree), "WITHDRAWN whole")

    ada.wind("disconnect", cwd=worktree)

    assert (ada.traces(*stream), ada.holders_of("WITHDRAWN")) == ([before], [])
    assert ada.json("search", "WITHDRAWN", *stream)["hits"] == []
    assert where == "local" or not request.getfixturevalue("server").place.holders_of("WITHDRAWN")


def test_a_withdrawal_waits_for_a_server_that_is_down(ada, up, front):
    worktree = up("--live")
    turn(Claude(ada, worktree), "One")
    front.answer = lambda method, path: (503, b"")

    assert "withdrawal kept in the spool" in ada.wind("disconnect", cwd=worktree).stderr
    front.answer = lambda method, path: None

    assert ada.flushed("--stream", front.url) == []


def test_a_server_that_is_too_old_to_withdraw_is_named_once_and_blocks_nothing(ada, up, front):
    worktree = up("--live")
    turn(Claude(ada, worktree), "One")
    front.answer = lambda method, path: (404, b"Not Found") if "/chains/" in path else None

    assert "too old to withdraw" in ada.wind("disconnect", cwd=worktree).stderr
    assert ada.wind("flush").stderr == "Nothing is waiting.\n"


def test_a_killed_conversation_moves_to_the_local_store_whole(ada, up, front):
    worktree = up("--live")
    turn(Claude(ada, worktree), "One").kill()

    ada.wind("disconnect", cwd=worktree)

    assert ada.traces("--stream", front.url) == []
    assert turns(*ada.traces("--stream", "local")) == 1


def test_a_running_process_is_withdrawn_beside_a_dead_one_though_progress_is_lost(ada):
    worktree = ada.up()
    first = turn(Claude(ada, worktree), "WITHDRAWN")
    turn(Claude(ada, worktree, resume=first), "KEPT").kill()
    next(ada.wind_home.glob("sessions/*/progress.json")).write_text("")

    ada.wind("disconnect", cwd=worktree)

    text = ada.exported(*ada.traces())
    assert ("KEPT" in text, "WITHDRAWN" in text) == (True, False)


def test_turns_whose_end_the_stream_never_saw_are_not_a_later_runs_to_withdraw(ada):
    worktree, store = ada.up(), ada.wind_home / "store"
    first = turn(Claude(ada, worktree), "KEPT")
    shutil.copytree(store, ada.home / "copy")
    first.end().person.settle()
    shutil.rmtree(store)
    shutil.copytree(ada.home / "copy", store)
    turn(Claude(ada, worktree, resume=first), "WITHDRAWN")

    ada.wind("disconnect", cwd=worktree)

    text = ada.exported(*ada.traces())
    assert ("KEPT" in text, "WITHDRAWN" in text) == (True, False)


def test_a_trace_that_is_only_in_the_spool_can_be_forgotten(ada, up, front):
    worktree = up()
    claude = turn(Claude(ada, worktree), "FORGOTTEN")

    ada.wind("forget", claude.id, "--yes", cwd=worktree)

    assert (claude.end().person.holders_of("FORGOTTEN"), segments(front)) == ([], [])
