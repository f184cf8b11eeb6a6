"""The spool, a round of deliveries and the clean-up, in this process and with a made-up stream."""

import os
import time

import pytest

from tests.support import bundles
from wind.capture import delivery, flush, problems, recordings, resting, spool, sweep
from wind.capture.delivery import Sender
from wind.model.api import Receipt
from wind.model.manifest import Manifest
from wind.stream import choose
from wind.util import files, formats
from wind.util.errors import NotFound, Unavailable, WindError

SESSION = bundles.session()


class FakeStream:
    name = "the stream"

    def __init__(self):
        self.sent, self.failure, self.sha256 = [], None, None

    def deliver(self, source, bundle, sha256):
        self.sent.append(bundle.trace.conversation)
        if self.failure:
            raise self.failure
        return Receipt(bundle.trace.id, 1, self.sha256 or sha256)


@pytest.fixture
def stream(monkeypatch):
    made = FakeStream()
    monkeypatch.setattr(choose, "open_stream", lambda *route: made)
    return made


def spooled(conversation="c", text="Hello"):
    lines = {"c.jsonl": [bundles.transcript(text)]}
    trace_id, data = bundles.make(SESSION, conversation=conversation, files=lines)
    files.write((entry := spool.Entry(trace_id, 1)).path, data)
    return entry


def recorded(conversation="c", kinds=("start", "end"), pid=1, age=0):
    recording = recordings.named(f"{SESSION.id}.claude.{conversation}")
    manifest = Manifest(SESSION.id, "Title", "private", bundles.PROJECT, "local")
    formats.write_json(recording.folder / "manifest.json", manifest)
    for kind in kinds:
        recording.add(kind, pid=pid, time=time.time() - age)
    return recording


def test_an_entry_is_claimed_by_one_sender_and_not_after_it_was_delivered(monkeypatch):
    entry = spooled()
    with spool.claimed(entry, 0) as first, spool.claimed(entry, 0) as second:
        assert (first is None, second is None) == (False, True)

    monkeypatch.setattr(files, "acquire", lambda *_: entry.path.unlink() or True)

    with spool.claimed(entry, 0) as late:
        assert late is None


def test_a_receipt_for_other_bytes_keeps_the_entry(stream):
    entry, stream.sha256 = spooled(), "0" * 64

    Sender().drain()

    assert spool.entries() == [entry]


def test_a_stream_that_is_down_is_tried_once_in_a_round(stream):
    entries, stream.failure = [spooled("a"), spooled("b")], Unavailable("it is down", hint="wait")

    Sender().drain()

    assert (len(stream.sent), spool.entries()) == (1, sorted(entries))


def test_small_entries_go_first_and_then_those_that_waited_longest(stream, monkeypatch):
    monkeypatch.setattr(delivery, "LARGE_BYTES", 3000)
    for tried_at, name in enumerate(["large", *"abcdef"]):
        entry = spooled(name, os.urandom(5000 if name == "large" else 1).hex())
        os.utime(entry.path, (tried_at, tried_at))

    Sender().drain()

    assert stream.sent == [*"abcdef", "large"]


def test_only_the_named_trace_is_moved_to_the_local_store(stream):
    named, other = spooled("a"), spooled("b")

    flush.move_to_local(named.trace_id[:12])

    assert spool.entries() == [other]


def test_a_held_trace_is_let_go_only_by_its_own_id():
    trace_id = recorded().trace_id
    problems.record(trace_id, "capture", WindError("it may hold a secret", hint=""))

    for prefix in ("", trace_id[:3], "not-its-id"):
        with pytest.raises(NotFound):
            flush.waive_missing_values(prefix)


def test_a_newer_process_with_the_agents_pid_is_not_the_agent():
    runs = [recorded(f"c{age}", ["start"], os.getpid(), age).runs()[0] for age in (0, 10**6)]

    assert [sweep.is_alive(run) for run in runs] == [True, False]


def test_an_old_recording_stays_while_its_trace_waits_or_its_journal_is_all_there_is():
    made = [recorded(name, age=2 * sweep.SPENT_AFTER_SECONDS) for name in ("a", "b", "c")]
    for recording in made:
        recording.save_progress(recordings.Progress(handled=2))
    spooled("a")
    made[1].journal.touch()

    sweep.tidy(resting.Catalog())

    assert [recording.folder.exists() for recording in made] == [True, True, False]
