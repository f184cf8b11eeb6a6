import json
import re
import shutil
import signal
import subprocess

import pytest

from tests.support.person import BIN, wait_for
from tests.support.scripted import RECORDINGS, Claude, shapeless


def test_import_asks_takes_this_repository_and_skips_what_it_has(ada, people):
    other, secret = people("bob").repo, shapeless()
    (ada.repo / ".env").write_text(f"WIDGET={secret}\n")
    (ada.repo / "src").mkdir()
    old = Claude(ada, ada.repo / "src").turn(f"A walrus {secret}").end()
    Claude(ada, other).turn("A walrus elsewhere").end()
    Claude(ada, ada.home / "tmp").turn("A walrus in no repository").end()
    captured = ada.up()
    Claude(ada, captured).turn("Captured").end()
    Claude(ada, captured).turn("Still running")

    asked = ada.fails("import")
    assert ("1 Claude Code conversation" in asked, len(ada.traces())) == (True, 2)
    assert "1 secret removed" in ada.wind("import", "--yes").stderr

    trace = ada.json("show", old.id)
    assert (len(ada.json("search", "walrus")["hits"]), ada.holders_of(secret, "store")) == (1, [])
    assert "git_log" not in trace["metadata"]
    provenance = trace["metadata"]["provenance"]
    assert not provenance.keys() & {"identity", "billing", "environment"}
    assert "end_reason" not in provenance["session"]
    ada.wind("forget", old.id, "--yes")
    assert "Nothing new" in ada.wind("import", "--yes").stderr
    ada.wind("import", "--all", "--yes", cwd=ada.home)
    found = {hit["snippet"] for hit in ada.json("search", "walrus")["hits"]}
    assert found == {"A walrus elsewhere", "A walrus in no repository"}


def test_what_the_server_finds_too_old_is_not_counted_as_imported(ada, server):
    server.sign_in(ada)
    old = Claude(ada, ada.repo).turn("A walrus").end()
    old.path.write_text(re.sub(r'"timestamp": ?"\d{4}', '"timestamp":"2001', old.path.read_text()))
    project = ada.git("rev-parse", "HEAD")
    server.host.wind("admin", "project", "set", project, "--retain", "30d", "--new")

    said = ada.wind("import", "--yes", "--stream", server.url).stderr

    assert ("Imported 0" in said, "retention period" in said, ada.spooled()) == (True, True, [])


def test_conversations_of_a_removed_worktree_belong_to_its_repository(ada):
    place = ada.home / "worktrees/app-old"
    ada.git("worktree", "add", "-q", place)
    Claude(ada, place).turn("A walrus").end()
    ada.git("worktree", "remove", place)

    ada.wind("import", "--yes")

    assert ada.traces()[0]["metadata"]["repository"] == ada.git("rev-parse", "HEAD")


def test_imports_stay_local_unless_told_and_private_unless_shared(ada, people, server):
    bob = server.sign_in(people("bob"))
    Claude(server.sign_in(ada), ada.repo).turn("First").end()

    assert "wind search --stream local" in ada.wind("import", "--yes").stderr
    assert ada.traces() == []
    ada.wind("import", "--yes", "--stream", server.url)
    second = Claude(ada, ada.repo).turn("Second").end()
    ada.wind("import", "--yes", "--stream", server.url, "--shared")

    assert (len(ada.traces()), [t["conversation"] for t in bob.traces()]) == (2, [second.id])


def heed_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background job starts ignoring them.


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_import_goes_on_where_it_stopped(ada, how):
    ada.lend_rules()
    for number in range(25):
        Claude(ada, ada.repo).prompt(f"Walrus {number}").tool(
            "cat", "some output\n" * 20_000
        ).kill()
    running = ada.start(
        BIN / "wind", "import", "--yes", stderr=subprocess.DEVNULL, preexec_fn=heed_interrupts
    )
    wait_for(lambda: list(ada.wind_home.glob("store/blobs/*/*/*.zip")))
    running.send_signal(how)
    assert running.wait() != 0

    ada.wind("import", "--yes")

    assert (len(ada.traces()), ada.spooled()) == (25, [])
    assert len(ada.json("search", "walrus", "--limit", "50")["hits"]) == 25


def test_the_recordings_import_with_their_true_totals(ada):
    expected = {}
    for path in RECORDINGS.glob("claude*/*/expected.json"):
        expected |= json.loads(path.read_text())["sessions"]
        shutil.copytree(path.parent / "projects", ada.home / ".claude/projects", dirs_exist_ok=True)

    ada.wind("import", "--all", "--yes")

    found = {trace["conversation"]: trace["metadata"]["provenance"] for trace in ada.traces()}
    assert found.keys() == expected.keys()
    for conversation, want in expected.items():
        for use in found[conversation]["models"].values():
            del use["turns"]
        assert found[conversation]["models"] == want["main"]["models"]
        assert found[conversation]["subagents"]["models"] == want["subagents"]["models"]
