"""Every way that work starts."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.scripted import Claude
from tests.worktrees.hosting import add_submodule, board, branches, head


def upstream(person, worktree):
    return person.git("rev-parse", "--abbrev-ref", "@{upstream}", cwd=worktree, check=False)


def test_a_new_branch_starts_from_the_fresh_default_branch_with_no_upstream(ada, origin):
    newest = origin.push({"a": "1"}, to="trunk")
    ada.git("symbolic-ref", "HEAD", "refs/heads/trunk", cwd=origin.path)
    ada.git("config", "branch.autoSetupMerge", "always")

    worktree = ada.up()

    assert (head(ada, worktree), upstream(ada, worktree)) == (newest, "")
    assert origin.push({"a": "2"}, "trunk", "trunk") == head(ada, ada.up("second"))


def test_a_renamed_default_branch_is_followed(ada, origin):
    ada.up("before")
    ada.git("branch", "-m", "main", "stable", cwd=origin.path)
    newest = origin.push({"a": "1"}, "stable", "stable")

    assert head(ada, ada.up("after")) == newest


def test_offline_it_takes_the_cached_branch_and_says_so(ada, origin):
    cached = head(ada, ada.repo)
    ada.commit("Not pushed")
    origin.push({"a": "1"})
    origin.unplug()

    done = ada.wind("up", "x", "--no-launch")

    assert head(ada, done.stdout.strip()) == cached
    assert "cached origin/main" in done.stderr
    assert "--base main" in done.stderr


def test_with_no_remote_the_main_checkouts_detour_is_not_the_base(ada):
    main = head(ada, ada.repo)
    ada.git("switch", "-qc", "detour")
    ada.commit("Detour")

    assert head(ada, ada.up()) == main


@pytest.mark.parametrize("base", ["release/1.0", "origin/release/1.0"])
def test_a_base_is_fetched_and_counted_against(ada, origin, base):
    release = origin.push({"a": "1"}, to="release/1.0")

    worktree = ada.up("hotfix", "--base", base)

    row = board(ada)["hotfix"]
    assert (head(ada, worktree), upstream(ada, worktree)) == (release, "")
    assert (row["base"], row["ahead"]) == ("origin/release/1.0", 0)


def test_existing_branches_local_and_remote(ada, origin):
    theirs = origin.push({"a": "1"}, to="bob/feature")
    ada.git("branch", "mine", ada.git("commit-tree", "-m", "Mine", "HEAD^{tree}"))

    worktree = ada.up("bob/feature")

    assert (head(ada, worktree), upstream(ada, worktree)) == (theirs, "origin/bob/feature")
    assert head(ada, ada.up("mine")) == ada.git("rev-parse", "mine")
    assert "beside the branch bob/feature" in ada.fails("up", "bob", "--no-launch")
    assert "wind up other" in ada.fails("up", "origin/other", "--no-launch")


def test_a_branch_that_the_remote_has_deleted_is_not_revived(ada, origin):
    origin.push({"a": "1"}, to="old")
    ada.git("fetch", "-q")
    origin.git("push", "-q", "origin", ":old")

    assert head(ada, ada.up("old")) == head(ada, ada.repo)


@pytest.mark.parametrize("ref", ["refs/pull/7/head", "refs/merge-requests/7/head"])
def test_a_pull_request(ada, origin, ref):
    commit = origin.push({"a": "1"}, to=ref)

    worktree = Path(ada.wind("up", "--pr", "#7", "--no-launch").stdout.strip())

    assert (head(ada, worktree), board(ada)["pr-7"]["pull_request"]) == (commit, 7)
    assert "no pull request 8" in ada.fails("up", "--pr", "8", "--no-launch")
    assert "not pull request 8" in ada.fails("up", "pr-7", "--pr", "8", "--no-launch")
    ada.wind("down", "pr-7")
    assert not worktree.exists()


def test_an_issue_names_the_worktree_and_stays_with_the_session(ada):
    ada.fake_agent('printf "%s\\n" "$WIND_NAME" "$@"')

    assert ada.wind("up", "--issue", "41", "--", "-p", "Hi").stdout == "issue-41\n-p\nHi\n"

    row = board(ada)["issue-41"]
    assert row["issue"] == json.loads(ada.manifest_path(row["path"]).read_text())["issue"] == 41
    assert "is for issue 41" in ada.fails("up", "issue-41", "--issue", "2", "--no-launch")
    assert "NAME" in ada.fails("up", status=2)


def test_resume_continues_the_last_conversation_that_had_a_turn(ada):
    ada.fake_agent('echo "$@"')
    assert "no conversation to resume" in ada.fails("up", "x", "--resume")
    assert branches(ada) == ["main"]
    worktree = ada.up("x")
    Claude(ada, worktree).turn("One").end()
    last = Claude(ada, worktree).turn("Two")
    assert "live agent" in ada.fails("up", "x", "--resume")
    assert "still open" in ada.fails("up", "x", "--resume", "--another")
    last.end()
    Claude(ada, worktree).end()

    assert ada.wind("up", "--resume", cwd=worktree).stdout == f"--resume {last.id}\n"
    ada.wind("down", "x")
    assert ada.wind("up", "x", "--resume", "--", "-p").stdout == f"--resume {last.id} -p\n"


def test_from_inside_a_worktree_it_anchors_at_the_main_checkout(ada):
    first = ada.up("first")
    ahead = ada.commit("Ahead", {"deep/a": "1"}, first)

    def up(*arguments):
        return Path(ada.wind("up", *arguments, "--no-launch", cwd=first / "deep").stdout.strip())

    second = up("second")

    assert (second, head(ada, second)) == (first.with_name("app-second"), head(ada, ada.repo))
    assert head(ada, up("stacked", "--base", "HEAD")) == ahead


@pytest.mark.parametrize("layout", ["shop.git", "shop/.bare"])
def test_a_bare_repository_in_an_awkward_place(ada, origin, layout):
    place = bare = ada.home / "my código" / layout
    ada.git("clone", "-q", "--bare", origin.path, bare)
    if bare.name == ".bare":
        place = bare.parent
        (place / ".git").write_text("gitdir: ./.bare\n")
    newest = origin.push({"a": "1"})

    worktree = Path(ada.wind("up", "修复/вход", "--no-launch", cwd=place).stdout.strip())

    assert worktree == ada.home / "my código/worktrees/shop-修复-вход"
    assert head(ada, worktree) == newest
    ada.commit("Work", {"b": "1"}, worktree)
    ada.git("push", "-q", "origin", "HEAD", cwd=worktree)
    assert board(ada, cwd=place)["修复/вход"]["ahead"] == 1
    ada.wind("down", cwd=worktree)
    assert not worktree.exists()


def test_submodules_are_filled_offline_and_keep_their_own_remote(ada):
    library = add_submodule(ada)
    library.rename(library.with_suffix(".away"))

    worktree = ada.up()

    assert (worktree / "lib/lib.py").read_text() == "one\n"
    assert ada.git("remote", "get-url", "origin", cwd=worktree / "lib") == str(library)
    assert ada.git("status", "--porcelain", cwd=worktree) == ""
    ada.wind("down", "fix-login")
    assert (worktree.exists(), (ada.repo / "lib/lib.py").exists()) == (False, True)


def test_a_submodule_commit_that_the_main_checkout_lacks_is_fetched(ada):
    library = add_submodule(ada)
    newer = ada.commit("Two", {"lib.py": "two\n"}, library)
    ada.git("update-index", "--cacheinfo", f"160000,{newer},lib")
    ada.commit("Bump")
    ada.git("config", "--global", "protocol.file.allow", "always")

    assert (ada.up() / "lib/lib.py").read_text() == "two\n"


def test_a_worktree_of_a_submodule_lies_outside_the_superproject(ada):
    add_submodule(ada)

    done = ada.wind("up", "x", "--no-launch", cwd=ada.repo / "lib")

    worktree = ada.home / "worktrees/lib-x"
    assert (done.stdout, (worktree / "lib.py").exists()) == (f"{worktree}\n", True)
    assert ada.wind("cd", cwd=worktree).stdout == f"{ada.repo / 'lib'}\n"


def test_a_folder_deleted_by_hand_is_restored_with_its_session_and_staged_work(ada):
    worktree = ada.up()
    session = ada.session(worktree)
    (worktree / "staged").write_text("kept")
    ada.git("add", "staged", cwd=worktree)
    shutil.rmtree(worktree)

    assert (ada.up(), ada.session(worktree)) == (worktree, session)
    assert ada.git("status", "--porcelain", cwd=worktree) == "A  staged"


def test_twenty_at_once_give_twenty_worktrees(ada, origin):
    newest = origin.push({"a": "1"})
    shared = [f"shared-{number}" for number in range(5)]
    origin.git("push", "-q", "origin", *(f"HEAD:refs/heads/{name}" for name in shared))
    names = [*shared, *(f"new-{number}" for number in range(15))]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    started = [ada.start_wind("up", n, "--no-launch", **pipes) for n in names + names[:2]]
    results = [(*process.communicate(), process.returncode) for process in started]

    assert [said for _, said, status in results if status or "warning" in said] == []
    rows = board(ada).values()
    assert {row["path"] for row in rows} == {path.strip() for path, _, _ in results}
    assert len({row["port"] for row in rows}) == len({row["session"] for row in rows}) == 20
    assert sorted(branches(ada)) == sorted(["main", *names])
    assert {head(ada, row["path"]) for row in rows} == {newest}
