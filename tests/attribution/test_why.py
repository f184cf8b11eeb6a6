import json
import shutil
import time
from base64 import b64encode

import pytest

from tests.support.coding import Coder
from tests.support.scripted import MODEL, fake_token, shapeless
from tests.support.server import Front
from wind.agents import tool_arguments
from wind.agents.runs import HookEvent, Run
from wind.attribution import fingerprints, lines_written, made_commits
from wind.git import changes
from wind.model import events
from wind.scrub.scrubber import Scrubber
from wind.util import locations

TARIFF = "def prorate_tariff(berth):\n    quota = berth.tonnage * HARBOUR_DUES\n    return quota\n"
VOUCHER = "def void_voucher(depot):\n    depot.refunds.enqueue(reason=CANCELLED_BY_CLERK)\n"
ROSTER = "def audit_roster(crew):\n    overdue_shifts = crew.shifts_before(PAYROLL_CUTOFF)\n"


def why(person, target, cwd=None):
    person.settle()
    return [
        (m["conversation"], m["evidence"]) for m in person.json("why", target, cwd=cwd)["matches"]
    ]


def made(ada):
    return [commit["sha"] for commit in ada.flushed()[0]["metadata"]["commits"]]


def test_commits_in_a_worktree_that_the_agent_entered_are_its_own(ada):
    coder = Coder(ada, ada.up()).prompt("Go")
    side, theirs = ada.home / "side", ada.home / "theirs"
    for path in (side, theirs):
        ada.git("worktree", "add", "-q", path)
    launched_in, coder.directory = coder.directory, side

    loud = coder.write_file("a.py", TARIFF).commit("Loud")
    quiet = coder.write_file("b.py", VOUCHER).commit("Quiet", "-q")
    coder.use("Bash", {"command": "git commit -qF message"}, lambda: ada.commit("x", cwd=theirs))
    ada.git("worktree", "remove", side)
    coder.directory = launched_in
    coder.answer("Done.").end()

    assert made(ada) == [loud, quiet]


def test_a_commit_that_is_made_while_the_reflogs_are_read_is_the_worktrees_own(ada, monkeypatch):
    worktree, read = ada.up(), made_commits.reflog
    before = ada.commit("The person's", cwd=worktree)
    size = (ada.manifest_path(worktree).parents[1] / locations.REFLOG).stat().st_size
    runs = [Run([HookEvent(1, "start", time.time(), worktree=str(worktree), reflog=size)])]

    def between_commits(*arguments):
        ada.commit("The agent's", cwd=worktree)
        entries = read(*arguments)
        ada.commit("The agent's", cwd=worktree)
        return entries

    with monkeypatch.context() as patch:
        patch.setattr(made_commits, "reflog", between_commits)
        log = made_commits.look(worktree, runs, made_commits.Log(), str)
    log = made_commits.look(worktree, runs, log, str)

    assert log.base == before
    assert [(one.subject, one.elsewhere) for one in log.created] == [("The agent's", False)] * 4


def test_a_trace_has_only_the_commits_that_its_own_commands_made(ada):
    worktree = ada.up()
    ada.commit("Upstream", {"theirs.py": ROSTER})
    ada.git("branch", "picked", ada.commit("Picked", {"picked.py": VOUCHER}))
    ada.git("reset", "-q", "--hard", "HEAD^")
    ada.git("config", "core.hooksPath", ".husky")
    (worktree / ".husky").mkdir()
    (worktree / ".husky/post-commit").write_text(f"#!/bin/sh\necho ran >> {ada.home}/husky\n")
    (worktree / ".husky/post-commit").chmod(0o755)
    before = ada.commit("Same words", cwd=worktree)

    coder = Coder(ada, worktree).prompt("Go").write_file("a.py", TARIFF)
    loud = coder.commit("Loud")
    ada.commit("By the person, meanwhile", {"b.txt": "b"}, cwd=worktree)
    coder.bash("git commit -q --amend -m Reworded && git log --format='[x %h] %s'")
    coder.bash("git merge -q --no-ff -m Merge main").bash("git cherry-pick picked")
    quiet = coder.bash("echo c > c.txt").commit("Same words", "-q")
    time.sleep(1.1)  # With no message to go by, a commit is known by its second.
    coder.bash("echo d > d.txt; git add -A; echo From a file | git commit -qF -")
    from_file = ada.git("rev-parse", "HEAD", cwd=worktree)
    coder.answer("Done.").person.settle()
    patch = ada.run("git", "patch-id", "--stable", input=ada.git("show", loud) + "\n").stdout
    shutil.rmtree(worktree)
    coder.kill()

    assert made(ada) == [loud, quiet, from_file]
    metadata = ada.traces()[0]["metadata"]
    assert (metadata["base_commit"], metadata["commits"][0]["patch_id"]) == (
        before,
        patch.split()[0],
    )
    assert (ada.home / "husky").read_text().count("ran") >= 5


def test_why_names_the_prompt_the_person_the_model_and_the_evidence(ada):
    worktree = ada.up()
    coder = (
        Coder(ada, worktree).turn("Hello").prompt("Prorate the tariff").write_file("a.py", TARIFF)
    )
    sha = coder.answer("Done.").prompt("Commit it").commit("Add tariffs")
    coder.answer("Done.").end().person.settle()
    untouched = {p: p.read_bytes() for p in (ada.repo / ".git").rglob("*") if p.is_file()}

    printed = ada.wind("why", sha[:8]).stdout

    wanted = [
        "Add tariffs",
        ada.email,
        MODEL,
        "> Prorate the tariff",
        "the same commit",
        "--turn 2",
    ]
    assert [part for part in wanted if part not in printed] == []
    assert "No good evidence" in ada.wind("why", "main").stdout
    assert {p: p.read_bytes() for p in (ada.repo / ".git").rglob("*") if p.is_file()} == untouched


def test_a_line_leads_to_its_own_writer_and_to_nobody_else(ada):
    worktree = ada.up()
    first = Coder(ada, worktree).prompt("One").write_file("a.py", "import os\n" + TARIFF).end()
    second = Coder(ada, worktree).prompt("Two").edit("a.py", "quota\n", "quota\n" + VOUCHER).end()
    with (worktree / "a.py").open("a") as out:
        out.write(ROSTER)
    ada.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    expected = {1: first, 3: first, 6: second, 8: None}

    def check():
        for number, coder in expected.items():
            assert why(ada, f"a.py:{number}", worktree) == ([(coder.id, "lines")] if coder else [])

    check()
    ada.git("add", "-A", cwd=worktree)
    ada.commit("All of it", cwd=worktree)
    check()
    indented = "".join(f"  {x}" for x in (worktree / "a.py").read_text().splitlines(keepends=True))
    assert why(ada, ada.commit("Indent", {"a.py": indented}, cwd=worktree)) == []
    check()


@pytest.mark.engines
def test_a_squash_links_from_a_teammates_clone_within_what_they_may_read(ada, people, server):
    bob, token = server.sign_in(people("bob")), fake_token()
    server.sign_in(ada)
    coders = []
    for name, text, *options in (["open", TARIFF], ["secret", VOUCHER, "--private"]):
        coder = Coder(ada, ada.up(name, "--stream", server.url, *options)).prompt("Go")
        coder.write_file(f"{name}.py", f'{text}KEY_OF_THE_HARBOUR = "{token}"\n').commit("One")
        coders.append(coder.bash(f"echo more > {name}.txt"))
        coder.commit("Two")
        coder.end()
    others = [ada.commit("Other", {"other.py": ROSTER}), ada.commit("Another", {"x.txt": "x"})]
    for name in ("open", "secret"):
        ada.git("merge", "-q", "--squash", name)
        ada.commit(f"Land {name}")
    ada.wind("flush")
    clone = bob.home / "clone"
    bob.git("clone", "-q", "--no-local", "--single-branch", ada.repo, clone)

    with Front(server) as front:
        bob.wind("auth", "login", front.url, input=bob.token)
        assert (why(bob, "HEAD^", clone), why(bob, "HEAD", clone)) == (
            [(coders[0].id, "lines")],
            [],
        )

    assert why(ada, "HEAD") == [(coders[1].id, "lines")]
    assert [why(ada, sha) for sha in others] == [[], []]
    asked = json.loads(next(x[3] for x in front.requests if x[1] == "/v1/claims"))
    telling = {fingerprints.of(line) for line in TARIFF.split("\n")} - {None}
    assert (set(asked["lines"]), asked["patches"]) == (telling, [])


def test_the_same_lines_earlier_or_in_another_repository_are_not_its_work(ada):
    earlier = ada.commit("By hand", {"a.py": TARIFF})
    Coder(ada, ada.up()).prompt("Again").write_file("a.py", TARIFF + VOUCHER).end()
    other = ada.home / "other"
    ada.git("init", "-q", other)

    elsewhere = ada.commit("Elsewhere", {"a.py": VOUCHER}, cwd=other)

    assert (why(ada, earlier), why(ada, elsewhere, other)) == ([], [])


def test_a_deletion_that_the_person_commits_is_linked(ada):
    ada.commit("By hand", {"a.py": TARIFF + VOUCHER})
    coder = Coder(ada, ada.up()).prompt("Drop it").edit("a.py", VOUCHER, "").end()

    ada.git("commit", "-qam", "Drop vouchers", cwd=coder.directory)

    assert why(ada, "HEAD", coder.directory) == [(coder.id, "lines")]


def test_moving_code_or_talking_of_commits_claims_nothing_of_the_persons(ada):
    worktree = ada.up()
    coder = Coder(ada, worktree).prompt("Tidy up")
    mine = ada.commit("Add tariffs", {"mine.py": TARIFF}, cwd=worktree)
    coder.bash('git log --grep="Add tariffs" --format="commit %h"; echo now run git commit')
    coder.bash('git commit --dry-run -m "Add tariffs"; true')
    coder.read("mine.py").write_file("util.py", TARIFF).edit("mine.py", TARIFF, "")
    moved = coder.commit("Move tariffs")
    refusal = "The user rejected this command"
    coder.use("Bash", {"command": f"cat > b.py <<E\n{VOUCHER}E"}, lambda: refusal, ok=False).end()

    later = [
        ada.commit("Mine", files, cwd=worktree) for files in ({"util.py": ""}, {"b.py": VOUCHER})
    ]

    assert made(ada) == [moved]
    assert [why(ada, sha) for sha in (mine, *later)] == [[], [], []]


def test_a_slight_commit_survives_new_context_and_a_squash_and_a_new_file_an_amend(ada):
    ada.commit("Settings", {"s.py": "a = 1\nb = 2\nTIMEOUT = 30\n"})
    coder = Coder(ada, ada.up()).prompt("Longer").edit("s.py", "30", "60")
    slight = coder.commit("Wait longer")
    ada.git("commit", "-q", "--allow-empty", "-m", "Old", "--date=2020-01-01", cwd=coder.directory)
    coder.write_file("new.py", TARIFF).end()
    ada.git("add", "-A", cwd=coder.directory)
    ada.git("commit", "-q", "--amend", "--no-edit", cwd=coder.directory)
    ada.commit("Context", {"s.py": "a = 9\nb = 2\nTIMEOUT = 30\n"})

    ada.git("cherry-pick", slight)
    picked = why(ada, "HEAD")
    ada.git("commit", "-q", "--amend", "-m", "Wait longer (#4)", "--date=2040-01-01")

    assert picked == why(ada, "HEAD") == [(coder.id, "patch")]
    assert why(ada, "fix-login") == [(coder.id, "lines")]
    ada.git("clone", "-q", "--depth=1", "-b", "fix-login", ada.repo.as_uri(), ada.home / "shallow")
    assert why(ada, "HEAD", ada.home / "shallow") == []


def test_a_secret_whose_mark_is_far_from_the_change_gets_no_hash(ada):
    def manifest(value):
        filler = "".join(f"    label{number}: x\n" for number in range(9))
        data = f"data:\n  db: {b64encode(value).decode()}\n"
        return f"kind: Secret\nmetadata:\n  labels:\n{filler}{data}"

    ada.commit("Add", {"s.yaml": manifest(shapeless().encode())})
    rotated = ada.commit("Rotate", {"s.yaml": manifest(shapeless().encode())})

    [change] = changes.read(ada.repo, [rotated], Scrubber().text)

    assert (change.added, change.removed, change.patch_id, change.edit_id) == ([], [], None, None)


def test_bad_targets_are_named(ada):
    assert "neither a commit nor a file" in ada.fails("why", "README")
    assert "no line 9" in ada.fails("why", "README.md:9")
    assert "neither" in ada.fails("why", "gone.py:1")
    assert "neither" in ada.fails("why", "--", "--output=x")
    assert "not inside" in ada.fails("why", "HEAD", cwd=ada.home)


@pytest.mark.parametrize(
    "arguments",
    [
        {"filePath": "a", "oldString": "kept", "newString": "kept\nNEW"},
        {"file_path": "a", "edits": [{"old_string": "old", "new_string": "NEW"}]},
        {"path": "a", "contents": "NEW"},
        {"patchText": "*** Begin Patch\n*** Update File: a\n@@\n kept\n-old\n+NEW\n*** End Patch"},
        {
            "changes": {
                "a": {"type": "add", "content": "NEW"},
                "b": {"type": "delete", "content": "x"},
            }
        },
        {"changes": {"a": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-old\n+NEW"}}},
        {"command": 'cat <<-"E" | tee a\nNEW\n\tE\ngit commit -F - <<E\nA message\nE'},
        {"command": ["bash", "-lc", "apply_patch <<'E'\n*** Begin Patch\n+NEW\nE"]},
        {"command": "printf 'NEW\\n' >> a; echo 'shown only' 2>&1"},
    ],
)
def test_every_agents_way_of_writing_is_read(arguments):
    authorship = lines_written.Authorship()

    authorship.call("1", tool_arguments.classify("any", arguments))
    written = authorship.result(events.ToolResult("1", True, str), "")

    assert [line for one in written for line in one.added if line] == ["NEW"]
