"""What older and newer agents leave on disk is imported, with each response counted once."""

import codecs
import json
import shutil
import uuid

import pytest

from tests.support import older_rows, scripted_opencode
from tests.support.scripted import RECORDINGS, Claude

IMPORTS = RECORDINGS / "imports"
COUNTS = ("input", "output", "cache_write", "cache_read")
THEN = 1_767_600_000_000


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def summed(uses):
    uses = list(uses)
    return {key: sum(use.get(key) or 0 for use in uses) for key in COUNTS}


def used(person):
    """The tokens in the store, which `wind usage` and the traces themselves must agree on."""
    known = [trace["metadata"]["provenance"] for trace in person.traces()]
    groups = [group for one in known for group in (one["models"], one["subagents"]["models"])]
    total = summed(use for group in groups for use in group.values())
    assert summed(person.json("usage")["rows"]) == total
    return total


def hits(person, words):
    found = person.json("search", f'"{words}"')
    return [] if found["loose"] else [hit["found_in"] for hit in found["hits"]]


def test_a_resume_of_a_compacted_conversation_is_counted_once(ada):
    def row(kind, text, **more):
        usage = {"input_tokens": 10, "output_tokens": 1}
        message = {"id": text, "model": "m", "content": text, "usage": usage}
        return {"type": kind, "uuid": text, "cwd": str(ada.repo), "message": message, **more}

    kept = [row("user", "Summary", isCompactSummary=True), row("user", "B?"), row("assistant", "B")]
    first = [row("user", "A?"), row("assistant", "A"), *kept]
    second = [*kept, row("user", "C?"), row("assistant", "C")]
    for day, (name, rows) in enumerate([("z-first", first), ("a-second", second)], 1):
        stamped = [one | {"timestamp": f"2025-09-0{day}T10:00:00.000Z"} for one in rows]
        write(ada.home / f".claude/projects/app/{name}.jsonl", *stamped)

    ada.wind("import", "--yes")

    assert used(ada)["input"] == 30
    assert ada.json("show", "a-second")["metadata"]["inherits"] == ["z-first"]


def test_codex_from_before_session_meta(ada):
    def said(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    thread, folder = str(uuid.uuid4()), ada.repo / "café"
    folder.mkdir()
    write(
        ada.home / f".codex/sessions/2025/09/01/rollout-2025-09-01T09-00-00-{thread}.jsonl",
        {"id": thread, "timestamp": "2025-09-01T09:00:00.000Z", "git": {"branch": "old"}},
        {"record_type": "state"},
        said("user", f"<environment_context>\n  <cwd>{folder}</cwd>\n</environment_context>"),
        said("user", "Trim the kestrel logs"),
    )

    ada.wind("import", "--yes")

    metadata = ada.json("show", thread)["metadata"]
    assert (metadata["cwd"], metadata["branch"]) == (str(folder), "old")
    assert metadata["ended_at"].startswith("2025-09-01")


def test_what_stands_ahead_of_a_codex_header_loses_nothing(ada):
    starts = [codecs.BOM_UTF8, b"\n\r\n", b"warning: {low disk}\n"]
    for number, start in enumerate(starts):
        rollout = older_rows.Codex(cwd=str(ada.repo)).prompt("Cut \ud83d").answer("One", 10, 0, 1)
        path = ada.home / f".codex/sessions/rollout-2026-01-05T09-00-0{number}-{rollout.id}.jsonl"
        write(path, *rollout.rows)
        path.write_bytes(start + path.read_bytes())

    ada.wind("import", "--yes")

    assert (used(ada)["input"], hits(ada, "Cut")) == (30, ["prompt"] * 3)


def test_the_results_of_calls_made_together_say_whose_they_are(ada):
    calls = [older_rows.use(name, "Bash", command=f"make {name}") for name in "ab"]
    talk = older_rows.Claude(cwd=str(ada.repo)).prompt("Go").answer(*calls)
    write(ada.home / ".claude/projects/app/c.jsonl", *talk.result("a", "A").result("b", "B").rows)

    ada.wind("import", "--yes")

    shown = " ".join(ada.wind("show", "c").stdout.split())
    assert shown.endswith("* Bash make b from Bash make a | A from Bash make b | B")


def test_other_config_folders_are_read_and_a_copy_is_taken_once(ada):
    talks = [Claude(ada, ada.repo).turn(f"Walrus {n}").end() for n in range(3)]
    for talk, folder in zip(talks, [".config/claude", ".claude-work"], strict=False):
        (ada.home / folder / "projects/app").mkdir(parents=True)
        talk.path.rename(ada.home / folder / "projects/app" / talk.path.name)
    shutil.copytree(ada.home / ".claude", ada.home / ".claude.bak")
    Claude(ada, ada.repo, resume=talks[2]).turn("Later").end()

    ada.wind("import", "--yes", env={"CLAUDE_CONFIG_DIR": str(ada.home / ".claude-work")})

    turns = [trace["metadata"]["provenance"]["session"]["turns"] for trace in ada.traces()]
    assert turns == [2, 1, 1]


@pytest.fixture
def storage(ada):
    """The JSON files of the real opencode 1.1.53, and the tokens that its API served."""
    recording, folder = IMPORTS / "opencode-1.1.53", scripted_opencode.data_dir(ada) / "storage"
    for file in lines_of(recording / "storage.jsonl"):
        (path := folder / file["path"]).parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(file["content"], indent=2)
        path.write_text(text.replace("/home/dev/worktree", str(ada.repo)))
    # opencode keeps no record of its requests for a title, and this provider reports no writes.
    served = summed(x["usage"] for x in lines_of(recording / "ledger.jsonl") if not x["side"])
    return folder, served | {"input": served["input"] - served["cache_read"]}


def test_opencodes_json_files_give_the_ledgers_totals(ada, storage):
    for path in sorted(storage[0].rglob("*.json"))[::2]:
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes())

    ada.wind("import", "--yes")

    [known] = [trace["metadata"]["provenance"] for trace in ada.traces()]
    assert used(ada) == storage[1]
    assert (known["tools"], known["subagents"]["tools"]) == ({"bash": 1, "task": 1}, {"bash": 1})
    assert (known["session"]["turns"], known["harness"]["version"]) == (2, "1.1.53")


def move_to_tables(person, folder):
    """Upgrade as opencode did, which leaves the files. It misses the subagent's session."""

    def stored(pattern, *ids):
        for path in folder.glob(pattern):
            data = json.loads(path.read_text())
            yield *(data.pop(name) for name in ids), data

    with scripted_opencode.connect(person) as database:
        database.executescript(
            "CREATE TABLE session (id, directory, title, version, time_created, time_updated);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id, message_id, session_id, data);"
        )
        for *row, data in stored("session/*/*", "id", "directory", "title", "version"):
            if "parentID" not in data:
                row += data["time"].values()
                database.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?)", row)
        for *row, data in stored("message/*/*", "id", "sessionID"):
            row += [data["time"]["created"], json.dumps(data)]
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
        for *row, data in stored("part/*/*", "id", "messageID", "sessionID"):
            database.execute("INSERT INTO part VALUES (?, ?, ?, ?)", [*row, json.dumps(data)])


def add_version_2(person, session, created, rows, **columns):
    with scripted_opencode.connect(person) as database:
        database.executescript(
            "CREATE TABLE IF NOT EXISTS session_v2"
            " (id, directory, title, version, time_created, time_updated, share_url);"
            "CREATE TABLE IF NOT EXISTS session_message (id, session_id, type, seq, data);"
        )
        about = {"title": "Logs", "version": "2.0.12"} | columns
        last = max(data["time"]["created"] for *_, data in rows)
        row = (session, str(person.repo), *about.values(), created, last, "https://share/SECRET")
        database.execute("INSERT INTO session_v2 VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        for seq, (name, kind, data) in reversed(list(enumerate(rows))):
            row = (name, session, kind, seq, json.dumps(data))
            database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?)", row)


def at(offset, **data):
    return {"time": {"created": THEN + offset}, **data}


def answer(offset, *content):
    tokens = {"input": 90, "output": 9, "reasoning": 1, "cache": {"read": 5, "write": 0}}
    return at(offset, model={"id": "m"}, content=content, tokens=tokens, finish="stop")


def test_opencodes_upgrades_count_nothing_twice(ada, storage):
    folder, served = storage
    ada.wind("import", "--yes")
    [before] = ada.traces()

    move_to_tables(ada, folder)
    assert "updated 1" in ada.wind("import", "--yes").stderr
    assert used(ada) == served

    rows = []
    for path in sorted(folder.glob(f"message/{before['conversation']}/*")):
        info = json.loads(path.read_text())
        parts = [json.loads(x.read_text()) for x in sorted(folder.glob(f"part/{path.stem}/*"))]
        content = [
            {"type": "tool", "id": x["callID"], "name": x["tool"]} if x["type"] == "tool" else x
            for x in parts
        ]
        data = {"text": parts[0].get("text"), "content": content, "time": info["time"]}
        data |= {"model": {"id": info.get("modelID")}, "tokens": info.get("tokens")}
        rows.append((info["id"], info["role"], data))
    later = {"time": {"created": rows[-1][2]["time"]["created"] + 60_000}}
    rows.append(("msg_new", "user", {"text": "After the upgrade", **later}))
    add_version_2(ada, before["conversation"], THEN, rows, version="1.1.53")
    assert "updated 1" in ada.wind("import", "--yes").stderr

    [known] = [trace["metadata"]["provenance"] for trace in ada.traces()]
    assert (used(ada), known["session"]["turns"]) == (served, 3)
    assert known["tools"] == before["metadata"]["provenance"]["tools"]
    assert ada.wind("show", before["id"]).stdout.count("It says hello.") == 1


def test_opencode_2_rows_whose_data_has_no_time(ada):
    rows = [("msg_a", "user", at(1, text="Trim")), ("msg_b", "assistant", answer(2))]
    add_version_2(ada, "ses_1", THEN, rows)
    with scripted_opencode.connect(ada) as database:
        database.execute("UPDATE session_message SET data = json_remove(data, '$.time')")

    ada.wind("import", "--yes")

    assert used(ada)["input"] == 90


def test_opencode_2(ada):
    state = {"status": "completed", "input": {"command": "ls logs"}, "structured": {"exit": 2}}
    state["content"] = [{"type": "text", "text": "no gannet here"}]
    call = {"type": "tool", "id": "call_1", "name": "bash", "state": state}
    rows = [
        ("msg_z", "user", at(1, text="Trim the kestrel logs")),
        ("msg_y", "model-switched", at(1)),
        ("msg_x", "assistant", answer(1, call, {"type": "text", "text": "Trimmed."})),
        ("msg_w", "shell", at(2, command="date", output="Monday")),
        ("msg_v", "compaction", at(3, reason="manual", summary="All about logs.")),
        ("msg_u", "hologram", at(4)),
    ]
    add_version_2(ada, "ses_1", THEN, rows)
    copies = [(f"{name}2", kind, data) for name, kind, data in rows[:3]]
    own = [("msg_a", "user", at(20, text="Another way")), ("msg_b", "assistant", answer(21))]
    add_version_2(ada, "ses_fork", THEN + 10, [*copies, *own])

    ada.wind("import", "--yes")

    shown = ada.wind("show", "ses_1", "--full").stdout
    places = [shown.index(x) for x in ("Trim the", "no gannet", "Trimmed.", "! date", "Monday")]
    assert places == sorted(places)
    assert used(ada) == {"input": 180, "output": 20, "cache_write": 0, "cache_read": 10}
    assert ada.json("show", "ses_fork")["metadata"]["inherits"] == ["ses_1"]
    assert (hits(ada, "kestrel logs"), ada.holders_of("share/SECRET", "store")) == (["prompt"], [])
