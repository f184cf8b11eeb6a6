"""However a conversation is captured and delivered, its trace ends as that of one capture."""

import hashlib
import io
import json
import os
import random
from contextlib import suppress

import pytest

from tests.support import captures
from tests.support.captures import Turn
from wind.capture import capture, problems, recordings, spooling
from wind.capture.delivery import Sender
from wind.model.bundle import Bundle
from wind.model.manifest import Manifest
from wind.model.messages import Query, UsageQuery
from wind.store.uploads import appending
from wind.stream import choose
from wind.stream.local import LocalStream
from wind.util import formats, paths
from wind.util.errors import Refused, Unavailable

SESSION = Manifest("session", "Title", "organization", "app", "https://wind.example")
TURNS = 9


class Killed(BaseException):
    pass


class Network(LocalStream):
    """A stream behind a network that loses, delays and repeats uploads."""

    def __init__(self, folder, rng):
        super().__init__(folder)
        self.rng, self.faults, self.in_flight, self.segments = rng, 0, [], 0

    def deliver(self, source, bundle, sha256):
        source.seek(0)
        self.in_flight.append(source.read())
        self.segments += bundle.is_segment
        while self.rng.random() < self.faults:
            self.arrive(self.rng.choice(self.in_flight))
        if self.rng.random() < self.faults / 2:
            raise Unavailable("the request was lost", hint="")
        receipt = super().deliver(source, bundle, sha256)
        if self.rng.random() < self.faults / 2:
            raise Unavailable("the receipt was lost", hint="")
        return receipt

    def arrive(self, data):
        with suppress(Refused):
            source = io.BytesIO(data)
            super().deliver(source, Bundle(source), hashlib.sha256(data).hexdigest())

    def outcome(self):
        [listed] = self.traces(session=None, limit=9, offset=0)
        with self.open_bundle(listed.document["id"]) as source:
            export = captures.contents(Bundle(source))
        known = listed.document["metadata"]["provenance"]
        queries = [Query(f"walrus{number}", 5) for number in range(1, TURNS + 1)]
        hits = [[(x.turn, x.snippet) for x in self.search(one).hits][:1] for one in queries]
        counts = known["models"], known["tools"], known["session"]["turns"]
        usage = self.usage(UsageQuery(["model"]))
        return export, counts, usage, hits, listed.document.get("running")


class Home:
    """A machine's hooks and worker, in this process."""

    def __init__(self, folder, patch):
        self.folder, self.patch, self.pid = folder, patch, 0
        self.transcript = folder / "projects/app/c.jsonl"
        self.transcript.parent.mkdir(parents=True)
        formats.write_json(self.recording().folder / "manifest.json", SESSION)

    def recording(self):
        self.patch.setenv("WIND_HOME", str(self.folder))
        return recordings.Recording(paths.sessions() / "session.claude.c")

    def hook(self, kind, **fields):
        size = self.transcript.stat().st_size if self.transcript.exists() else None
        recording = self.recording()
        recording.add(kind, pid=self.pid, transcript=str(self.transcript), size=size, **fields)

    def start(self, history):
        self.pid += 1
        if history:
            self.transcript.write_bytes(history)
        self.hook("start", source="resume" if history else "startup")

    def write(self, lines):
        with self.transcript.open("ab") as out:
            out.write(lines)

    def work(self, kill_at=None):
        """`kill_at` counts the renames and deletions that succeed first."""
        recording, steps = self.recording(), iter(range(kill_at or 0))

        def mortal(step):
            def call(*arguments, **options):
                if next(steps, None) is None:
                    raise Killed
                return step(*arguments, **options)

            return call

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for name in () if kill_at is None else ("replace", "unlink"):
                patch.setattr(os, name, mortal(getattr(os, name)))
            capture.capture(recording, 1)
            sender = Sender()
            sender.deliver_running(recording)


def lines_of(number, password):
    # The password is told in turn 4, and stands bare before and after.
    output = f"DB_PASSWORD={password}" if number == 4 else f"tried {password}"
    rows = captures.claude(Turn(number, f"Where is walrus{number}?", output))["c.jsonl"][1:5]
    rows = [row | {"promptId": f"p{number}"} if row["type"] == "user" else row for row in rows]
    return b"".join(json.dumps(row, separators=(",", ":")).encode() + b"\n" for row in rows)


def converse(folder, patch, seed, *, is_split):
    rng, password = random.Random(seed), f"{random.Random(seed).getrandbits(90):x}Zq"
    stream = Network(folder / "store", rng)
    stream.faults = 0.3 * is_split
    patch.setattr(choose, "open_stream", lambda *_: stream)
    homes = [Home(folder / name, patch) for name in ("desk", "laptop")]
    home = homes[0]
    home.start(b"")
    for number in range(1, TURNS + 1):
        home.hook("prompt", turn=f"p{number}")
        lines = lines_of(number, password)
        # The last line can be torn, or not yet written, when the worker looks.
        written = len(lines) - rng.choice([0, 0, 0, 20, len(lines.splitlines()[-1]) + 1])
        home.write(lines[:written])
        home.hook("stop", turn=f"p{number}")
        if is_split and rng.random() < 0.85:
            home.work(rng.choice([None, None, rng.randrange(12)]))
        home.write(lines[written:])
        if is_split and rng.random() < 0.25 and number < TURNS:
            home.hook("end", reason="other")
            home.work(rng.choice([None, rng.randrange(12)]))
            history = home.transcript.read_bytes()
            # Both machines must meet the password, or one could not know it for a secret.
            home = rng.choice(homes) if number < 4 else home
            home.start(history)
    home.hook("end", reason="other")
    stream.faults = 0
    for one in sorted(homes, key=lambda one: one is home):
        one.work()
        assert problems.held_up() == []
    for data in rng.sample(stream.in_flight, min(len(stream.in_flight), 4)):
        stream.arrive(data)
    return stream


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 8))))
def test_any_split_in_any_order_twice_from_two_homes_with_kills(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(appending, "MAX_SEGMENTS", 3)
    monkeypatch.setattr(recordings.Recording, "is_live", True)  # It has no worktree to say so.
    if seed % 2:  # As for a long conversation, whose end is a segment too.
        monkeypatch.setattr(spooling, "REPACKED_BYTES", 0)
        monkeypatch.setattr(spooling, "REPACKED_SHARE", 0)
    expected = converse(tmp_path / "once", monkeypatch, seed, is_split=False).outcome()

    split = converse(tmp_path / "split", monkeypatch, seed, is_split=True)

    assert split.outcome() == expected
    assert b"tried [REDACTED" in expected[0]["c.jsonl"]
