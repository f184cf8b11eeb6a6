"""`wind connect --repo` and `wind disconnect --repo`."""

import json

from tests.support.scripted import Claude


def added(person, name):
    person.git("worktree", "add", "-q", person.home / name)
    return person.home / name


def conversations(traces):
    return {trace["conversation"] for trace in traces}


def test_a_plain_connect_covers_no_other_worktree_and_says_how_to(ada):
    said = ada.wind("connect").stderr
    beside = added(ada, "beside")

    Claude(ada, beside).turn("Hello").end()

    assert ("--repo" in said, ada.flushed()) == (True, [])
    assert all(
        "--repo" in ada.wind("doctor", cwd=x, check=False).stdout for x in (ada.repo, beside)
    )


def test_each_worktree_is_its_own_session_and_no_other_clone_is_connected(ada):
    present = added(ada, "present")
    ada.wind("connect", "--repo", cwd=present)
    future = added(ada, "future")
    ada.git("clone", "-q", ada.repo, future / "nested")

    ours = [Claude(ada, place).turn("Hello").end() for place in (ada.repo, present, future)]
    Claude(ada, future / "nested").turn("Hello").end()

    traces = ada.flushed()
    assert conversations(traces) == {one.id for one in ours}
    assert len({trace["session"] for trace in traces}) == 3
    assert json.loads(ada.manifest_path(future).read_text())["title"] == "future"


def test_one_worktree_can_be_left_out_until_it_is_connected_again(ada):
    ada.wind("connect", "--repo")
    worktree = added(ada, "private")

    ada.wind("disconnect", cwd=worktree)
    Claude(ada, worktree).turn("Hello").end()
    ada.wind("connect", cwd=worktree)
    again = Claude(ada, worktree).turn("Hello").end()

    assert conversations(ada.flushed()) == {again.id}


def test_the_clones_choices_hold_for_wind_up_and_end_with_disconnect(ada, server):
    server.sign_in(ada).wind("connect", "--repo", "--private", "--stream", server.url)
    server.kill()
    made, removed = ada.up(), added(ada, "removed")
    assert json.loads(ada.manifest_path(made).read_text())["visibility"] == "private"
    assert "already connected" in ada.fails("connect", "--repo", "--stream", "local")
    waiting = Claude(ada, removed).turn("Waiting").end()
    running = Claude(ada, made).turn("Running")
    ada.settle()
    ada.git("worktree", "remove", removed)

    ada.wind("disconnect", "--repo")
    server.start()
    running.end()
    Claude(ada, added(ada, "later")).turn("Hello").end()

    assert ada.flushed() == []
    assert conversations(ada.traces("--stream", "local")) == {waiting.id}
