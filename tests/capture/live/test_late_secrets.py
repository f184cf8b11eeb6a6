"""A secret that becomes known later leaves all that was stored before."""

import random
import shutil

import pytest

from tests.capture.live.turns import turn, turns
from tests.support.scripted import Claude, fake_token, shapeless


@pytest.mark.parametrize("where", ["local", "--live", "--no-live"])
def test_a_secret_that_becomes_known_later_is_cut_from_earlier_turns(ada, request, where):
    worktree = ada.up() if where == "local" else request.getfixturevalue("up")(where)
    in_env, recognised = shapeless(), fake_token("", 24)
    claude = turn(Claude(ada, worktree), f"Try {in_env} or {recognised} there")
    turn(claude, "Go on")

    (worktree / ".env").write_text(f"WIDGET={in_env}\n")
    turn(claude, "I have saved it")
    assert in_env not in ada.wind("show", cwd=worktree).stdout
    turn(claude, f"So DB_PASSWORD={recognised}")
    turn(claude, f"Once more: {recognised}")

    shown = ada.wind("show", cwd=worktree).stdout
    assert ("Try [REDACTED" in shown, "Once more: [REDACTED" in shown) == (True, True)
    assert ada.holders_of(recognised) == ada.holders_of(in_env, "store") == []
    assert ada.holders_of(in_env, "spools") == []
    assert ada.json("search", in_env.split("-")[0], cwd=worktree)["hits"] == []
    if where != "local":
        assert not any(
            map(request.getfixturevalue("server").place.holders_of, (in_env, recognised))
        )


def reveal(worktree, secret):
    (worktree / ".env").write_text(f"DB_PASSWORD={secret}\n")


@pytest.mark.parametrize("learner", ["fork", "parent"])
def test_it_leaves_a_fork_and_its_parent(ada, learner):
    worktree, secret = ada.up(), shapeless()
    parent = turn(Claude(ada, worktree), f"Try {secret} there")
    fork = turn(Claude(ada, worktree, fork=parent), "Forked")
    goes_on, ends = (fork, parent) if learner == "fork" else (parent, fork)
    ends.end().person.settle()

    reveal(worktree, secret)
    turn(goes_on, "Saved")

    assert (ada.holders_of(secret, "store"), len(ada.traces())) == ([], 2)


def test_a_number_leaves_the_ended_run_that_a_disconnect_goes_back_to(ada, up, server):
    worktree, secret = up(), str(random.randrange(10**13, 10**14))
    first = Claude(ada, worktree).turn(f"Try {secret} there").end()
    ada.settle()

    reveal(worktree, secret)
    turn(Claude(ada, worktree, resume=first), "Saved")

    assert (server.place.holders_of(secret), turns(*ada.traces(cwd=worktree))) == ([], 1)


def test_it_leaves_a_deleted_output_a_commits_subject_and_the_sessions_title(ada):
    in_output, in_subject, in_title = (f"{shapeless()}{n}" for n in range(3))
    worktree = ada.up(f"rotate-{in_title}")
    claude = Claude(ada, worktree).prompt("One").spill(f"Try {in_output} there")
    ada.commit(f"Use {in_subject} here", cwd=worktree)
    claude.answer("Done.").person.settle()

    for secret in (in_subject, in_title, in_output):
        if secret == in_output:
            shutil.rmtree(claude.path.with_suffix(""))
        assert ada.holders_of(secret, "store")
        reveal(worktree, secret)
        turn(claude, "Saved")
        assert ada.holders_of(secret, "store") == []


def test_it_leaves_the_records_of_turns_that_searched(ada, server, router):
    worktree, secret = ada.up("x", "--stream", router.url, "--live"), shapeless()
    claude = Claude(ada, worktree).prompt(f"Try {secret} there")
    claude.search("walrus", said=f"Trying {secret}").answer(f"Used {secret}").person.settle()

    reveal(worktree, secret)
    turn(claude, "Saved")

    assert (server.place.holders_of(secret), len(router.records())) == ([], 1)
