"""`wind import` lists what it found, takes what is chosen, and names the rest."""

import json
import os
import pty
import random
import re
import subprocess

from tests.support.person import BIN
from tests.support.scripted import Claude, fake_token, shapeless
from tests.support.scripted_codex import StandIn as Codex
from tests.support.scripted_opencode import data_dir
from wind.cli.history.importing import chosen_numbers


def imported(person, *options):
    return {trace["conversation"] for trace in person.traces(*options)}


def planned(person, *options, **where):
    return person.json("import", "--dry-run", *options, **where)


def name_thread(person, thread, name):
    with (person.home / ".codex/session_index.jsonl").open("a") as index:
        index.write(json.dumps({"id": thread, "thread_name": name}) + "\n")


def test_the_list_has_scrubbed_titles_and_imports_nothing(ada):
    secret = shapeless()
    (ada.repo / ".env").write_text(f"WIDGET={secret}\n")
    named = Claude(ada, ada.repo).turn("Hello")
    for _ in range(20):
        named.tool("ls", "files")
    named.write({"type": "custom-title", "customTitle": "Refunds\x1b[2J", "sessionId": named.id})
    parent = Claude(ada, ada.repo).turn(f"Try\n{secret} and {fake_token()}").end()
    Claude(ada, ada.repo, fork=parent).turn("The fork's own").end()
    name_thread(ada, Codex(ada, ada.repo).turn("Hello").end().id, "Ledger backfill")
    Codex(ada, ada.repo).turn("No name").end()

    table = ada.wind("import", "--dry-run").stdout
    titles = [one["title"] for one in planned(ada)["conversations"]]

    assert re.fullmatch(r"Try \[REDACTED:\S+ and \[REDACTED:\S+", titles.pop(3))
    assert titles == ["No name", "Ledger backfill", "The fork's own", "Refunds\\x1b[2J"]
    assert re.search(rf"5 +{named.id[:13]} +\d{{4}}-\d\d-\d\d +\d+ KB +claude +Refunds", table)
    assert (secret in table, "\x1b" in table, imported(ada)) == (False, False, set())


def test_a_connected_agent_is_shown_no_titles(ada):
    Claude(ada, ada.repo).turn("A private matter").end()

    said = Claude(ada, ada.up()).prompt("Import").shell("import", "--dry-run")

    assert ("claude" in said.stdout, "private matter" in said.stdout + said.stderr) == (True, False)


def test_choosing_by_date_and_by_id(ada, people):
    old, new = (Claude(ada, ada.repo).turn(text).end() for text in ("Old", "New"))
    old.path.write_text(re.sub(r'"timestamp":"\d{4}', '"timestamp":"2021', old.path.read_text()))
    far = Claude(ada, people("bob").repo).turn("Far").end()

    said = ada.wind("import", "--yes", "--since", "2022-01-01").stderr
    assert imported(ada) == {new.id}
    assert ("1 from before --since" in said, "1 from other folders" in said) == (True, True)

    assert "no conversation nobody" in ada.fails("import", "--yes", far.id, "nobody")
    assert "more than one" in ada.fails("import", "--yes", "")
    ada.wind("import", "--yes", far.id[:10], new.id)
    assert imported(ada) == {new.id, far.id}

    ada.wind("forget", far.id, "--yes")
    refused = ada.wind("import", "--yes", far.id, check=False)
    assert (refused.returncode, "forgotten" in refused.stderr) == (1, True)


def test_choosing_on_a_terminal(ada):
    talks = [Claude(ada, ada.repo).turn(f"Walrus {n}").end() for n in range(2)]
    talks.append(Claude(ada, ada.repo, fork=talks[1]).turn("Its fork").end())
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"7\nnot 2\n")

    running = ada.start(BIN / "wind", "import", stdin=terminal, stderr=subprocess.PIPE, text=True)
    said = running.communicate()[1]
    os.close(keyboard)
    os.close(terminal)

    assert imported(ada) == {talks[0].id, talks[2].id}
    assert ada.holders_of("Walrus 1", "store") == []
    assert re.search(r"2  .*Walrus 1\n(?s:.*)none of 1 to 3", said)


def test_an_answer_picks_exactly_the_numbers_that_it_names():
    dice = random.Random(14)
    for _ in range(200):
        spans = [sorted(dice.choices(range(1, 31), k=2)) for _ in range(dice.randint(1, 4))]
        dash, comma = dice.choice(["-", " - "]), dice.choice([",", " ", ", "])
        typed = comma.join(str(a) if a == b else f"{a}{dash}{b}" for a, b in spans)
        named = {number for a, b in spans for number in range(a, b + 1)}
        assert chosen_numbers(typed, 30) == named
        assert chosen_numbers(f"not {typed}", 30) == set(range(1, 31)) - named
    assert not any(chosen_numbers(x, 3) for x in ("0", "4", "2-1", "1-", "-1", "not", "x", "1 x"))


def test_what_cannot_be_imported_is_named_with_the_reason(ada):
    good = Claude(ada, ada.repo).turn("Fine").end()
    (good.path.parent / "empty.jsonl").touch()
    (good.path.parent / "noise.jsonl").write_bytes(b"\xff\0 not JSON\n")
    (good.path.parent / "dangling.jsonl").symlink_to("nowhere")
    parent = Codex(ada, ada.repo).prompt("Delegate")
    parent.subagent("An errand", "Run.")
    parent.end().path.unlink()
    parent.path.with_name("rollout-torn.jsonl.zst").write_bytes(b"not zstd")
    (data_dir(ada) / "storage/session/p").mkdir(parents=True)
    (data_dir(ada) / "storage/session/p/ses_torn.json").write_text("{")
    (data_dir(ada) / "opencode.db").write_text("not a database")

    left_out = {os.path.basename(x["name"])[:12]: x["why"] for x in planned(ada)["left_out"]}
    said = ada.wind("import", "--yes").stderr

    assert {name: re.split("[,:]", why)[0] for name, why in left_out.items()} == {
        "empty.jsonl": "empty",
        "noise.jsonl": "damaged",
        "dangling.jso": "damaged",
        "rollout-2026": "a subagent whose conversation is gone or empty",
        "rollout-torn": "damaged",
        "ses_torn.jso": "damaged",
        "opencode.db": "cannot be read",
    }
    assert ("noise.jsonl" in said, imported(ada)) == (True, {good.id})


def test_a_folder_that_is_no_repository_is_scrubbed_with_what_is_under_it(ada):
    folder, secret = ada.home / "work", shapeless()
    (folder / "shop/api").mkdir(parents=True)
    (folder / "shop/api/.env").write_text(f"WIDGET={secret}\n")
    (folder / "shop/.wind.toml").write_text('[scrub]\npatterns = ["ACME-[0-9]+"]\n')
    here = Claude(ada, folder).turn(f"Try {secret} for ACME-4417").end()
    Claude(ada, ada.repo).turn("Elsewhere").end()

    ada.wind("import", "--yes", cwd=folder)

    assert imported(ada) == {here.id}
    assert ada.holders_of(secret, "store") + ada.holders_of("ACME-4417", "store") == []


def test_a_folder_of_another_machine_is_not_taken_for_this_repository(ada):
    talk = Claude(ada, ada.repo).turn("From Windows").end()
    talk.path.write_text(talk.path.read_text().replace(str(ada.repo), r"C:\\work\\app"))

    assert planned(ada)["conversations"] == []
    ada.wind("import", "--all", "--yes")
    assert "repository" not in ada.json("show", talk.id)["metadata"]


def test_what_has_grown_is_updated_and_counted_once(ada):
    claude, codex = Claude(ada, ada.repo).turn("One").end(), Codex(ada, ada.repo).turn("One").end()
    Claude(ada, ada.repo).turn("Unchanged").end()
    ada.wind("import", "--yes")
    Claude(ada, ada.repo, resume=claude).turn("Two").end()
    Codex(ada, ada.repo, resume=codex).turn("Two").end()

    assert "Imported 0 conversations and updated 2" in ada.wind("import", "--yes").stderr
    assert "Skipping 3" in ada.wind("import", "--yes").stderr
    (ada.wind_home / "imported").unlink()
    assert "updated 3" in ada.wind("import", "--yes").stderr

    turns = [trace["metadata"]["provenance"]["session"]["turns"] for trace in ada.traces()]
    assert (turns, len(ada.json("search", "One")["hits"])) == ([2, 2, 1], 2)
    assert sum(row["input"] for row in ada.json("usage")["rows"]) == 500


def test_no_update_takes_turns_that_were_captured_or_off(ada):
    captured, off = (Claude(ada, ada.repo).turn("Before").end() for _ in range(2))
    ada.wind("import", "--yes")
    worktree = ada.up()
    Claude(ada, worktree, resume=captured).turn("A walrus").end()
    Claude(ada, worktree, resume=off, env={"WIND_TRACE": "off"}).turn("An egret").end()
    ada.flushed()

    said = ada.wind("import", "--yes").stderr

    assert ("captured by a connected" in said, "WIND_TRACE=off" in said) == (True, True)
    assert (len(ada.json("search", "walrus")["hits"]), ada.holders_of("egret", "store")) == (1, [])


def test_new_turns_reach_a_shared_trace_only_with_shared(ada, server):
    talk = Claude(server.sign_in(ada), ada.repo).turn("First").end()
    ada.wind("import", "--yes", "--stream", server.url, "--shared")
    Claude(ada, ada.repo, resume=talk).turn("A walrus").end()

    assert "add --shared" in ada.wind("import", "--yes", "--stream", server.url).stderr
    assert ada.json("search", "walrus")["hits"] == []
    ada.wind("import", "--yes", "--stream", server.url, "--shared")
    assert len(ada.json("search", "walrus")["hits"]) == 1
