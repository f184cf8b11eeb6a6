import csv
import io
import json
import shutil
import sqlite3
from collections import Counter

import pytest

from tests.bench.make_transcript import CWD, generate
from tests.support.scripted import MODEL, PER_RESPONSE, RECORDINGS, Claude

FIELDS = {"input": "input", "output": "output"}
FIELDS |= {"cache_write": "cache_creation_input", "cache_read": "cache_read_input"}


def tokens(row):
    return {name: row[name] for name in FIELDS if name in row}


def times(count):
    return {name: count * value for name, value in PER_RESPONSE.items()}


def test_usage_equals_the_true_totals_and_each_traces_provenance(ada):
    projects, true, by_subagents = ada.home / ".claude/projects", Counter(), Counter()
    for path in RECORDINGS.glob("claude*/*/expected.json"):
        shutil.copytree(path.parent / "projects", projects, dirs_exist_ok=True)
        for session in json.loads(path.read_text())["sessions"].values():
            for part in ("main", "subagents"):
                for model, use in session[part]["models"].items():
                    true.update({(model, name): use[name] for name in FIELDS})
                    by_subagents.update(tokens(use) if part == "subagents" else {})
    for seed in range(3):
        path = projects / f"-home-dev-app/generated-{seed}.jsonl"
        for model, use in generate(0.5, seed, path).items():
            true.update({(model, name): use[f"{field}_tokens"] for name, field in FIELDS.items()})
        path.write_bytes(path.read_bytes().replace(CWD.encode(), bytes(ada.repo)))
    ada.wind("import", "--all", "--yes")

    usage = ada.json("usage")

    assert {(row["model"], name): row[name] for row in usage["rows"] for name in FIELDS} == true
    assert usage["subagents"] == by_subagents
    for by in ("person", "repository", "session", "agent", "day", "billing"):
        rows = ada.json("usage", "--by", by)["rows"]
        assert {name: sum(row[name] for row in rows) for name in FIELDS} == usage["total"]
    sums = ", ".join(f"SUM({name})" for name in FIELDS)
    query = f"SELECT uid, by_subagent, model, {sums}, COUNT(*) FROM responses"
    query += " JOIN traces ON traces.id = trace_id GROUP BY 1, 2, 3"
    stated = set()
    for trace in ada.traces():
        known = trace["metadata"]["provenance"]
        for apart, models in enumerate([known["models"], known["subagents"]["models"]]):
            for model, use in models.items():
                stated.add((trace["id"], apart, model, *tokens(use).values(), use["responses"]))
    with sqlite3.connect(ada.wind_home / "store/wind.db") as database:
        assert set(database.execute(query)) == stated


@pytest.mark.parametrize("first", ["parent", "fork"])
def test_a_response_counts_once_however_many_traces_carry_it(ada, first):
    worktree = ada.up()
    parent = Claude(ada, worktree).turn("One").turn("Two")
    fork = Claude(ada, worktree, fork=parent).turn("Three")
    for claude in (parent, fork) if first == "parent" else (fork, parent):
        claude.end().person.settle()
    assert ada.json("usage")["total"] == times(3)

    Claude(ada, worktree, resume=parent).turn("Four").end().person.settle()
    again = Claude(ada, ada.repo, resume=parent)
    ada.wind("connect")
    again.turn("Five").end().person.settle()

    assert (len(ada.traces()), ada.json("usage")["total"]) == (3, times(5))


def test_a_response_counts_on_its_own_day_and_unknown_is_not_zero(ada):
    claude = Claude(ada, ada.up()).prompt("Go")
    for name, time in (("a", "2026-03-01T18:29:00Z"), ("b", "2026-03-01T18:31:00Z")):
        usage = {"input_tokens": 7}
        claude.line("assistant", {"id": name, "model": MODEL, "usage": usage}, timestamp=time)
    claude.line("assistant", {"id": "c", "model": "mute"}, timestamp="2026-03-05T12:00:00Z")
    claude.end().person.settle()
    india = {"env": {"TZ": "IST-5:30"}}

    days = ada.json("usage", "--by", "day", **india)["rows"]

    assert [(row["day"], tokens(row)) for row in days] == [
        ("2026-03-01", {"input": 7}),
        ("2026-03-02", {"input": 7}),
        ("2026-03-05", {}),
    ]
    one_day = ("--since", "2026-03-02", "--until", "2026-03-02")
    assert ada.json("usage", *one_day, **india)["total"] == {"input": 7}
    table = ada.wind("usage")
    assert table.stdout.split("\n")[2].split() == ["mute", "?", "?", "?", "?"]
    assert "1 response gave no tokens" in table.stderr


def test_csv_is_safe_in_a_spreadsheet(ada):
    worktree = ada.up()
    ada.git("config", "user.name", '=HYPERLINK("x"),\t;@SUM(1)')
    Claude(ada, worktree, env={"ANTHROPIC_API_KEY": "made-up"}).turn("Go").end().person.settle()

    text = ada.wind("usage", "--csv", "--by", "person", "--by", "billing").stdout

    [row] = csv.DictReader(io.StringIO(text))
    assert row["person"] == f"""'=HYPERLINK("x"), ;'@SUM(1) <{ada.email}>"""
    assert (row["api_key_present"], row["input"], row["subagent_input"]) == ("true", "100", "")


def test_csv_with_no_rows_has_the_same_heading(ada):
    asked = ("usage", "--csv", "--by", "session", "--by", "billing")
    Claude(ada, ada.up()).turn("Go").end().person.settle()

    heading, _ = ada.wind(*asked).stdout.splitlines()

    assert ada.wind(*asked, "--until", "2020-01-01").stdout.splitlines() == [heading]


@pytest.mark.engines
def test_usage_on_a_server_counts_only_what_the_caller_may_read(ada, people, server):
    bob = server.sign_in(people("bob"))
    server.sign_in(ada)
    Claude(ada, ada.up("shared", "--stream", server.url)).turn("Go").end()
    private = Claude(ada, ada.up("private", "--private")).turn("Go").turn("On").end()
    ada.wind("flush")
    server.host.wind("admin", "reindex")

    assert (ada.json("usage")["total"], bob.json("usage")["total"]) == (times(3), times(1))
    assert [row["person"] for row in bob.json("usage", "--by", "person")["rows"]] == [ada.email]
    ada.wind("forget", private.id, "--yes")
    assert ada.json("usage")["total"] == times(1)
