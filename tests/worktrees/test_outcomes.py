"""What `wind down`, `wind prune` and `wind up` say became of a session."""

import os
import pty

import pytest

from tests.support.coding import Coder
from tests.support.person import BIN
from tests.support.scripted import Claude, shapeless
from tests.support.server import Front


def worked_in(person, name="x", *options, commit=True):
    worktree = person.up(name, *options)
    Claude(person, worktree).turn(f"Try the walrus in {name}").end()
    if commit:
        person.commit("Work", {f"{name}.py": f"{name} = 1\n"}, worktree)
    return worktree


def fate(person, name="x"):
    person.wind("flush")
    hits = person.json("search", "walrus")["hits"]
    [found] = {(hit["outcome"], hit["note"]) for hit in hits if hit["branch"] == name}
    return found


def test_down_tells_merged_from_pushed_from_thrown_away(ada, origin):
    for name in ("shipped", "pushed", "dropped"):
        worked_in(ada, name)
    origin.land("shipped", "squash")
    ada.git("push", "-q", "origin", "pushed")
    ada.wind("down", "shipped")
    assert "stays open" in ada.wind("down", "pushed").stderr
    ada.fails("down", "dropped", "-m", "Refused, so not kept")
    assert fate(ada, "dropped") == ("open", None)

    ada.wind("down", "dropped", "--force", "-m", "Too slow")

    assert [fate(ada, name) for name in ("shipped", "pushed", "dropped")] == [
        ("merged", None),
        ("open", None),
        ("abandoned", "Too slow"),
    ]
    rows = ada.json("usage", "--by", "outcome")["rows"]
    assert {row["outcome"] for row in rows} == {"merged", "open", "abandoned"}
    shown = ada.wind("search", "walrus", "--outcome", "abandoned").stdout
    assert (" · dropped · abandoned" in shown, "note: Too slow" in shown) == (True, True)
    assert shown.count("wind show") == 1


def test_undone_work_is_abandoned_and_a_question_is_not(ada):
    worked_in(ada, "asked", commit=False)
    ada.git("reset", "-q", "--hard", "main", cwd=worked_in(ada, "reset"))
    coder = Coder(ada, ada.up("undone")).prompt("Try the walrus").write_file("cache.py", "x = 1\n")
    coder.bash("rm cache.py").answer("No use.").end()

    for name in ("asked", "reset", "undone"):
        ada.wind("down", name)

    found = [fate(ada, name)[0] for name in ("asked", "reset", "undone")]
    assert found == ["open", "abandoned", "abandoned"]


def test_prune_settles_branches_whose_worktree_has_gone(ada, origin):
    names = ("squashed", "deleted-here", "closed", "waiting")
    for name in names:
        worked_in(ada, name)
        ada.git("push", "-q", "origin", name)
        ada.wind("down", name)
    origin.land("deleted-here", "fast-forward")
    origin.land("squashed", "squash")
    ada.git("branch", "-D", "deleted-here", "waiting")
    origin.git("push", "-q", "origin", ":closed")
    assert "closed is abandoned" in ada.wind("prune", "--dry-run").stderr
    assert fate(ada, "closed")[0] == "open"

    ada.wind("prune")

    assert [fate(ada, name)[0] for name in names] == ["merged", "merged", "abandoned", "open"]
    origin.unplug()
    assert ada.wind("prune").stderr == "Nothing to prune.\n"
    ada.git("merge", "-q", "closed")
    ada.wind("prune")
    assert [fate(ada, name)[0] for name in names[2:]] == ["merged", "open"]


def test_reopening_a_kept_branch_continues_its_session(ada):
    session = ada.session(worked_in(ada))
    ada.wind("down", "x", "--force")
    assert fate(ada)[0] == "abandoned"
    ada.git("branch", "-m", "x", "y")

    assert ada.session(ada.up("y")) == session

    assert fate(ada)[0] == "open"
    ada.wind("down", "y", "--force", "--outcome", "open")
    assert fate(ada)[0] == "open"
    ada.git("branch", "-D", "y")
    assert ada.session(ada.up("y")) != session
    ada.wind("prune")
    assert fate(ada)[0] == "abandoned"
    assert list(ada.repo.glob(".git/wind/kept/*")) == []


def test_on_a_terminal_it_asks_why_and_scrubs_the_answer(ada):
    worktree, secret = worked_in(ada), shapeless()
    (worktree / ".env").write_text(f"DB_PASSWORD={secret}\n")
    ours, theirs = pty.openpty()
    os.write(ours, f"It needs {secret} in CI\n".encode())

    down = ada.start(BIN / "wind", "down", "x", "--force", stdin=theirs, stderr=theirs)

    assert down.wait(120) == 0
    os.close(ours), os.close(theirs)
    outcome, note = fate(ada)
    assert (outcome, note.startswith("It needs [REDACTED")) == ("abandoned", True)


@pytest.mark.parametrize("refusal", [(503, b""), (404, b"Not Found")], ids=["down", "older"])
def test_an_outcome_waits_for_its_server(ada, server, refusal):
    with Front(server) as front:
        server.sign_in(ada, url=front.url)
        session = ada.session(worked_in(ada, "x", "--stream", front.url))
        front.answer = lambda method, path: refusal if path == "/v1/outcomes" else None

        ada.wind("down", "x", "--force")

        flushed = ada.wind("flush", check=False)
        assert ("1 outcome kept" in flushed.stderr) == (refusal[0] == 503) == flushed.returncode
        front.answer = lambda method, path: None
        assert fate(ada)[0] == "abandoned"
        assert ada.session(ada.up("x", "--private")) != session


def test_prune_names_a_branch_once_however_many_sessions_it_had(ada, server):
    worked_in(ada)
    ada.wind("down", "x", "--force")
    Claude(ada, server.sign_in(ada).up("x", "--stream", server.url)).turn("Again").end()
    ada.wind("down", "x", "--force")
    assert len(list((ada.repo / ".git/wind/kept").glob("*.json"))) == 2
    ada.git("merge", "-q", "x")

    assert ada.wind("prune").stderr.count("The work on x is merged") == 1
