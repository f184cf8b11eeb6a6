"""`wind down --force`: what it saves, and getting that back."""

import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.person import ROOT, needs
from tests.support.scripted import shapeless
from tests.worktrees.hosting import (
    add_submodule,
    board,
    get_back,
    head,
    printed_commands,
    write,
)


def test_force_saves_everything_and_what_it_prints_gets_it_back(ada, worktree):
    secret = shapeless()
    commit = ada.commit("Work", {"d": "1"}, worktree)
    write(worktree, {"a": "staged"})
    ada.git("add", "a", cwd=worktree)
    ada.git("update-index", "--assume-unchanged", "b", cwd=worktree)
    work = {"a": "edited", "b": "hidden", ":new/*": "1", ".env": secret, "data/dev.db": secret}
    write(worktree, work)
    (worktree / "c").unlink()
    ada.git("init", "-q", worktree / "build")
    inner = ada.commit("In a folder that is tracked", cwd=worktree / "build")
    ada.git("config", "commit.gpgSign", "true")
    ada.git("branch", "x-recovered")  # As an earlier rescue leaves it.

    restored = get_back(ada, ada.wind("down", "x", "--force"))

    assert not worktree.exists()
    assert {name: (restored / name).read_text() for name in work} == work
    assert not (restored / "c").exists()
    assert head(ada, restored / "build") == inner
    assert ada.git("show", "HEAD~:a", cwd=restored) == "staged"
    assert ada.git("rev-parse", "x") == ada.git("rev-parse", "HEAD~2", cwd=restored) == commit
    objects = ada.run("git", "cat-file", "--batch-all-objects", "--batch", text=False).stdout
    assert secret.encode() not in objects
    assert not [p for p in (ada.wind_home / "recovered").rglob("*") if p.stat().st_mode & 0o77]


def test_a_copied_secret_stays_out_of_git_even_when_no_longer_ignored(ada, worktree):
    (worktree / ".gitignore").write_text("")

    ada.wind("down", "x", "--force")

    ref = ada.git("for-each-ref", "--format=%(refname)", "refs/wind")
    assert ".env" not in ada.git("ls-tree", "--name-only", ref).split()


def test_no_change_of_rules_or_marks_brings_a_secret_into_git(ada):
    tracked = {"api/.env": "", "settings.py": "", "forced.key": "", "kept.key": ""}
    ada.commit("Templates", {".gitignore": ""} | tracked)
    ada.commit("Rules", {".gitignore": "*.key\ncerts/\n", "api/.gitignore": "token\n"})
    worktree = ada.up("x")
    ada.commit("Drop a rule", {".gitignore": "*.key\n"}, worktree)
    names = ["api/.env", "settings.py", "forced.key", "certs/a.pem", "api/token", ".env.local"]
    secrets = {name: shapeless() for name in [*names, "meant.key", "staged.key"]}
    write(worktree, {"staged.key": "an earlier secret", "meant.key": "", "notes": "unsaved"})
    ada.git("add", "-f", "staged.key", cwd=worktree)
    ada.git("add", "-fN", "meant.key", cwd=worktree)
    ada.git("update-index", "--skip-worktree", "settings.py", cwd=worktree)
    write(worktree, secrets | {".gitignore": "!*.key\n", ".env.example": "A="})
    (worktree / "api/.gitignore").unlink()

    restored = get_back(ada, ada.wind("down", "x", "--force"))

    objects = ada.run("git", "cat-file", "--batch-all-objects", "--batch", text=False).stdout
    assert [name for name, secret in secrets.items() if secret.encode() in objects] == []
    assert {name: (restored / name).read_text() for name in secrets} == secrets
    assert "an earlier secret" not in ada.git("log", "--all", "-p")
    assert [path.parent.name for path in ada.holders_of("an earlier secret")] == ["staged"]
    saved = ada.git("diff", "--name-only", "x", "HEAD", cwd=restored).split()
    assert saved == [".env.example", ".gitignore", "api/.gitignore", "notes"]


def test_a_secret_that_was_staged_in_a_deleted_folder_stays_out_of_the_ref(ada, worktree):
    write(worktree, {"a": "staged", "dev.db": "rows"})
    ada.git("add", "-f", "a", "dev.db", cwd=worktree)
    shutil.rmtree(worktree)

    ada.wind("down", "x", "--force")

    ref = ada.git("for-each-ref", "--format=%(refname)", "refs/wind")
    assert ada.git("diff", "--name-only", "main", ref) == "a"
    assert [path.name for path in ada.holders_of("rows", "recovered")] == ["dev.db"]


def test_what_a_clean_filter_strips_is_saved(ada):
    ada.git("config", "filter.strip.clean", "sed /output/d")
    for direction in ("clean", "smudge"):  # This one loses nothing, like git-crypt.
        ada.git("config", f"filter.cipher.{direction}", "tr a-z n-za-m")
    rules = {".gitattributes": "*.ipynb filter=strip\n*.enc filter=cipher\n"}
    ada.commit("Filters", rules | {"idle.ipynb": "code\n", "a.enc": "text\n"})
    worktree = ada.up("x")
    notebooks = {"idle.ipynb": "code\noutput 1\n", "new.ipynb": "output 2\n"}
    write(worktree, {"idle.ipynb": notebooks["idle.ipynb"]})
    ada.git("add", "idle.ipynb", cwd=worktree)
    assert ada.git("status", "--porcelain", cwd=worktree) == ""
    assert "keeps a part out of commits: idle.ipynb\n" in ada.fails("down", "x")
    write(worktree, notebooks)

    restored = get_back(ada, ada.wind("down", "x", "--force"))

    assert {name: (restored / name).read_text() for name in notebooks} == notebooks


def test_what_is_paused_in_a_reftable_repository_is_seen(ada):
    reftable = ("init", "-q", "-b", "main", "--ref-format=reftable", ada.home / "new")
    if ada.run("git", *reftable, check=False).returncode:
        newer = ROOT / ".tools/git/bin/git"
        needs(newer.exists(), "git 2.45; run tests/install-services")
        (ada.home / "bin/git").unlink()
        (ada.home / "bin/git").symlink_to(newer)
        ada.git(*reftable)
    ada.repo = ada.home / "new"
    ada.commit("Start", {"a": "1", "b": "1"})
    worktree = ada.up("x")
    ada.git("cherry-pick", ada.commit("Empty"), cwd=worktree, check=False)
    assert "a cherry-pick in progress" in ada.fails("down", "x")

    ada.git("cherry-pick", "--abort", cwd=worktree)
    write(worktree, {"b": "stashed"})
    ada.git("merge", "--autostash", "--no-ff", "--no-commit", "main", cwd=worktree)
    ada.wind("down", "x", "--force")
    assert "+stashed" in ada.git("log", "-p", "-m", "--glob=refs/wind/recovered")


@pytest.mark.parametrize("how", ["rebase", "idle rebase", "orphan"])
def test_detached_commits_that_no_checkout_left_behind_count(ada, worktree, how):
    ada.git("checkout", "-q", "--detach", cwd=worktree)
    commit = ada.commit("An idea", {"idea.txt": "idea"}, cwd=worktree)

    if how == "orphan":
        ada.git("checkout", "-q", "--orphan", "fresh", cwd=worktree)
        ada.commit("Afresh", cwd=worktree)
        ada.git("checkout", "-q", "x", cwd=worktree)
    else:
        base = ada.commit("Moved on", {"new.txt": "new"}) if how == "rebase" else "x"
        ada.git("rebase", "-q", base, "x", cwd=worktree)

    assert commit[:7] in ada.fails("down", "x")


@pytest.mark.parametrize("afterwards", ["stays", "switches back", "is deleted"])
def test_commits_on_a_detached_head_count(ada, worktree, afterwards):
    ada.git("checkout", "-q", "--detach", cwd=worktree)
    commit = ada.commit("Loose", {"d": "1"}, worktree)
    if afterwards == "switches back":
        ada.git("checkout", "-q", "x", cwd=worktree)
    elif afterwards == "is deleted":
        shutil.rmtree(worktree)

    assert f"detached HEAD, on no branch: {commit[:7]}" in ada.fails("down", "x")
    ada.wind("prune", "--yes")
    ada.wind("down", "x", "--force")

    assert ada.git("for-each-ref", "--contains", commit, "refs/wind/recovered")


def test_a_rebase_stopped_at_a_conflict_with_work_in_its_autostash(ada, worktree):
    ada.commit("Ours", {"a": "ours"}, worktree)
    ada.commit("Theirs", {"a": "theirs"})
    (worktree / "b").write_text("stashed")
    ada.git("rebase", "--autostash", "main", cwd=worktree, check=False)
    assert "a rebase in progress" in ada.fails("down", "x")

    restored = get_back(ada, ada.wind("down", "x", "--force"))

    assert "<<<<<<<" in (restored / "a").read_text()
    assert "+stashed" in ada.git("log", "-p", "-m", "--glob=refs/wind/recovered")


@pytest.mark.parametrize("emptied", [False, True])
def test_a_submodules_commits_and_files(ada, emptied):
    add_submodule(ada)
    ada.git("config", "submodule.lib.ignore", "all")
    worktree = ada.up("x")
    commit = ada.commit("Inner", {"lib.py": "two\n"}, worktree / "lib")
    if emptied:
        ada.git("submodule", "-q", "deinit", "--force", "lib", cwd=worktree)
    (worktree / "lib/dev.db").write_text("rows")

    said = ada.fails("down", "x")
    done = ada.wind("down", "x", "--force")

    assert ("1 unpushed commit in submodule lib" in said, "dev.db" in said) == (True, True)
    clone = Path(shlex.split(printed_commands(done)[-1])[1])
    assert (head(ada, clone), worktree.exists()) == (commit, False)
    assert [p.read_text() for p in (ada.wind_home / "recovered").rglob("dev.db")] == ["rows"]


@pytest.mark.parametrize("oddity", ["sparse", "orphan", "file to folder", "not UTF-8"])
def test_force_copes_with_an_odd_checkout(ada, worktree, oddity):
    name = {"sparse": "build/make.sh", "file to folder": "a/inner", "not UTF-8": "caf\udce9"}
    name = name.get(oddity, "new")
    if oddity == "sparse":
        ada.git("sparse-checkout", "set", "--sparse-index", "elsewhere", cwd=worktree)
    elif oddity == "orphan":
        ada.git("checkout", "-q", "--orphan", "pages", cwd=worktree)
    (worktree / "a").unlink()
    write(worktree, {name: "work", "elsewhere/new": "work"})
    assert board(ada)["x"]["uncommitted"] > 0

    ada.wind("down", "x", "--force")

    ref = ada.git("for-each-ref", "--format=%(refname)", "refs/wind")
    assert ada.git("show", f"{ref}:{name}") == "work"


def test_when_the_rescue_fails_nothing_is_removed(ada, worktree):
    (worktree / "dev.db").write_text("rows")
    (ada.wind_home / "recovered").write_text("in the way")

    ada.fails("down", "x", "--force")

    assert (worktree / "dev.db").read_text() == "rows"
