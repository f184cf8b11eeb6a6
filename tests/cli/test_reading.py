import json
import re

import pytest

from tests.support.scripted import Claude


@pytest.fixture(params=["local", "server"])
def worktree(request, ada):
    if request.param == "local":
        return ada.up()
    server = request.getfixturevalue("server")
    return server.sign_in(ada).up("fix-login", "--stream", server.url)


def test_traces_show_and_export_agree(ada, worktree):
    assert "No traces" in ada.wind("traces").stderr
    older = Claude(ada, worktree).turn("Older work").end()
    newer = Claude(ada, worktree).prompt("Newer work").tool("seq 40", "\n".join("x" * 40))
    newer.answer("First answer").turn("Second prompt", "Second answer").end()

    traces = ada.traces()

    assert [trace["conversation"] for trace in traces] == [newer.id, older.id]
    assert ada.json("traces", "--limit", "1") == traces[:1]
    assert ada.json("traces", "--session", "other") == []
    for reference in (traces[1]["id"], traces[1]["id"][:6], older.id):
        assert ada.json("show", reference) == traces[1]
    assert json.loads(ada.export(traces[0])["trace.json"]) == traces[0]
    assert re.search(r"fix-login +2  Newer work\n.*Older work", ada.wind("traces").stdout)
    shown = ada.wind("show", cwd=worktree).stdout
    in_order = ["claude-code 2.1.358", "> Newer work", "Bash seq 40", "28 more lines", "Turn 2"]
    assert sorted(in_order, key=shown.index) == in_order
    assert ada.wind("show", "--full").stdout.count("| x") == 40
    second = ada.wind("show", "--turn", "2").stdout
    assert ("Second answer" in second, "First answer" in second) == (True, False)
    assert "it has 2 turns" in ada.fails("show", "--turn", "3")


def test_an_odd_reference_is_just_not_found(ada, worktree):
    Claude(ada, worktree).turn("Hello").end().person.settle()

    for reference in ("%", "' OR 1=1 --", "..", "a/b", "ffffffffff", "é?x#y"):
        assert "there is no trace" in ada.fails("show", reference)


def test_control_characters_never_reach_the_terminal(ada):
    hostile = "a\x1b]52;c;evil\x07 \x1b[2J \x9b31m \r over \x08 \u202e z"
    worktree = ada.up()
    ada.git("config", "user.name", "Ada \x1b[5m\x1b]0;x")
    claude = Claude(ada, worktree).prompt(hostile).tool(hostile, hostile, name=hostile)
    claude.subagent(hostile, hostile).answer(hostile).end(hostile).person.settle()

    for command in (["show"], ["show", "--full"], ["show", "--json"], ["traces"]):
        printed = ada.wind(*command, text=False).stdout.decode()
        assert "evil" in printed
        assert printed.replace("\n", "").isprintable()


def test_export_does_not_overwrite_other_files(ada):
    Claude(ada, ada.up()).turn("Hello").end()
    [trace] = ada.traces()
    folder = ada.home / "out"
    ada.wind("export", trace["id"], folder)
    ada.wind("export", trace["id"], folder)

    (folder / "trace.json").write_text("mine")

    assert "exists already" in ada.fails("export", trace["id"], folder)
    assert (folder / "trace.json").read_text() == "mine"


def test_a_wrong_call_exits_2(ada):
    assert "No such command" in ada.fails("nonsense", status=2)
    assert "Missing argument" in ada.fails("up", status=2)
