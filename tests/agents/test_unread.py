"""Readers count what they do not understand, and nothing else."""

import pytest

from tests.support import scripted_opencode
from tests.support.reading import add_up, files_in, read
from tests.support.scripted import RECORDINGS
from wind.agents import reading, registry, totals
from wind.model import events


@pytest.mark.parametrize("agent", registry.NAMES)
def test_unknown_rows_damaged_rows_and_unknown_files_are_counted(agent):
    rows = [{"type": "hologram"}, b'{"type":"user","mess', b"", b" \r", {"type": "hologram"}, b"7"]
    files = {"c.jsonl": rows, "c/drawing.svg": b"<svg/>", "c/wind-fork.json": b"{}"}

    *_, unknown, damaged, file, summary = read(agent, files)
    counted = add_up(agent, files)

    assert unknown == events.Unread("c.jsonl", "hologram", 2)
    assert damaged == events.Unread("c.jsonl", "damaged", 2)
    assert (file, type(summary)) == (events.Unread("c/drawing.svg"), events.Summary)
    assert counted.unread_rows == {"hologram": 2, "damaged": 2}
    assert counted.unread_files == ["c/drawing.svg"]


def test_kinds_stay_few_and_plain():
    rows = [{"type": "\x1b[2J"}, {"type": "x" * 99}, *({"type": f"t{n}"} for n in range(999))]

    counted = add_up("claude", {"c.jsonl": rows}).unread_rows

    assert (len(counted), counted.total()) == (reading.MAX_UNREAD_KINDS, len(rows))
    assert all(kind == "other" or kind.startswith("t") for kind in counted)


@pytest.mark.parametrize(
    "recording",
    sorted([*RECORDINGS.glob("c*/*"), *RECORDINGS.glob("older/c*")]),
    ids=lambda path: "/".join(path.parts[-2:]),
)
def test_real_transcripts_are_understood(recording):
    if project := next(recording.glob("projects/*"), None):
        counted = add_up("claude", files_in(project))
    else:
        counted = add_up("codex", files_in(recording, "rollout-*"))

    assert counted.main.turns
    assert (counted.unread_rows, counted.unread_files) == ({}, [])


@pytest.mark.parametrize("recording", sorted(RECORDINGS.glob("opencode/*")), ids=lambda x: x.name)
def test_real_opencode_databases_are_understood(ada, monkeypatch, recording):
    monkeypatch.setenv("HOME", str(ada.home))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    scripted_opencode.load_recording(ada, recording, ada.repo)
    agent = registry.get("opencode")

    found = [totals.add_up(agent.read(one.select(lambda _: False))) for one in agent.importable()]

    assert found
    assert [(one.unread_rows, one.unread_files) for one in found] == [({}, [])] * len(found)
