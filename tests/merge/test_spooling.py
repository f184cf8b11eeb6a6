"""A new capture takes in the one that is waiting in the spool."""

import random

import pytest

from tests.support import bundles, captures
from tests.support.captures import Turn, contents, files_of, numbered, opened, secret
from wind.agents import registry
from wind.capture import spool
from wind.model import records
from wind.util import files
from wind.util.errors import TooLarge

SESSION = bundles.session()


@pytest.fixture
def add(tmp_path):
    def capture(turns, revision, agent="claude", **options):
        trace_id = records.trace_id(SESSION.id, registry.get(agent).harness, "c")
        with spool.adding(trace_id, revision, drafts=tmp_path) as out:
            written = files_of(agent, turns)
            return captures.pack(out, SESSION, agent, written, revision=revision, **options)

    return capture


def waiting():
    [entry] = spool.entries()
    bundle = opened(entry.path.read_bytes())
    bundle.verify()
    assert entry.revision == bundle.trace.revision
    return bundle


@pytest.mark.parametrize("agent", captures.WRITERS)
@pytest.mark.parametrize("revision", [1, 3, 4])
def test_a_shorter_capture_keeps_what_waits_and_scrubs_it_again(add, agent, revision):
    key = secret(random.Random(3))
    add([Turn(1, f"Use {key}", key), Turn(2, "Go on")], 3, agent, branch=key)

    trace = add(numbered(3), revision, agent, known=[key])

    assert (waiting().trace, trace.revision) == (trace, 4)
    assert key not in f"{contents(waiting())} {trace}"
    provenance = trace.metadata.provenance
    assert (provenance.session.turns, provenance.redactions) == (3, {"known-value": 1})


@pytest.mark.parametrize("place", [slice(0, 0), slice(80, 90), slice(-40, None)])
def test_a_damaged_entry_does_not_block_the_next(add, place):
    add(numbered(1, 2), 1)
    [entry] = spool.entries()
    data = bytearray(entry.path.read_bytes() if place.stop != 0 else b"")
    data[place] = bytes(len(data[place]))
    entry.path.write_bytes(data)

    add(numbered(1, 2, 3), 2)

    assert contents(waiting()) == files_of("claude", numbered(1, 2, 3))


def test_too_many_lines_are_refused_alone_or_merged_and_what_waits_stays(add, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINES", 20)
    add(numbered(1, 2), 1)

    for turns in (numbered(1, 2, 3), numbered(3)):
        with pytest.raises(TooLarge, match="more lines than the limit of 20"):
            add(turns, 2)

    assert contents(waiting()) == files_of("claude", numbered(1, 2))


def test_a_merge_that_is_smaller_than_the_new_capture_leaves_nothing_of_it(add):
    key = random.Random(4).randbytes(1000).hex()
    add([Turn(1, f"Use {key} now")], 1, known=[key])

    add([Turn(1, f"Use {key} now")], 2)

    assert key not in str(contents(waiting()))


def test_a_secret_that_only_the_metadata_names_leaves_the_transcript_too(add):
    key = secret(random.Random(5))

    add([Turn(1, f"Use {key}")], 1, branch=f"DB_PASSWORD={key}")

    assert key not in str(contents(waiting()))
