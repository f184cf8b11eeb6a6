import errno
import fcntl
import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wind.model import bundle
from wind.util import errors, files
from wind.util.errors import TooLarge, Unavailable
from wind.util.spans import gaps, merged


@given(st.lists(st.text("ab\n\r\u2028").map(str.encode)))
def test_blocks_end_at_lines_and_lose_nothing(pieces):
    blocks, whole = list(files.line_blocks(pieces)), b"".join(pieces)

    assert b"".join(blocks) == whole
    assert all(block.endswith(b"\n") for block in blocks[:-1])
    assert b"\n".join(files.lines(blocks)) == whole.removesuffix(b"\n")


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30))))
def test_spans_and_their_gaps_cover_a_file_exactly_once(spans):
    def covered(some):
        return [byte for start, end in some for byte in range(start, end)]

    assert covered(merged(spans)) == sorted(set(covered(spans)))
    assert sorted(covered(merged(spans)) + covered(gaps(merged(spans), 30))) == list(range(30))


@given(st.lists(st.sampled_from([b"\n" * 50, b"x\n", b"y" * 3000, b"\r\n"])), st.integers(0, 9000))
def test_short_and_long_lines_are_split_counted_and_joined_alike(pieces, limit):
    whole = b"".join(pieces) + b"\n"

    assert list(files.lines([whole])) == whole.split(b"\n")[:-1]
    assert files.count_lines(whole) == whole.count(b"\n")
    assert files.joined(files.lines([whole]), limit) == whole[:limit]


def test_a_file_of_too_many_lines_is_refused_before_it_is_parsed(tmp_path):
    (path := tmp_path / "c.jsonl").write_bytes(b"\n" * (files.MAX_LINES - 1) + b"{}\n")
    bundle.check_transcript(path)
    files.append(path, b"\n")

    with pytest.raises(TooLarge, match="5,000,000"):
        bundle.check_transcript(path)


def test_running_out_of_memory_names_the_size_of_the_line():
    errors.explain(MemoryError())  # It forgets the lines of earlier tests.
    list(files.line_blocks([b"short\n", *[bytes(10**6)] * 12, b"\nshort\n"]))

    assert "a line of 12 MB" in str(errors.explain(MemoryError()))
    assert str(errors.explain(MemoryError())) == "memory ran out"


@pytest.mark.parametrize(
    ("failure", "expected"),
    [(0, ["full"] * 2), (errno.ENOTSUP, ["full", "plain"] * 2), (errno.EIO, ["full"])],
)
def test_a_file_and_its_folder_are_synced_fully_where_the_system_can(
    tmp_path, monkeypatch, failure, expected
):
    calls = []

    def control(descriptor, command):
        calls.append("full" if command == 51 else command)
        if failure:
            raise OSError(failure, os.strerror(failure))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("plain"))

    with suppress(OSError):
        files.write(tmp_path / "file", b"data")

    assert (calls, (tmp_path / "file").exists()) == (expected, failure != errno.EIO)


def test_a_wait_for_a_lock_ends_and_leaves_it_free(tmp_path):
    lock = tmp_path / "lock"

    with files.holding(lock), pytest.raises(Unavailable, match="has held"):  # noqa: SIM117
        with files.holding(lock, timeout=0.05):
            pass

    with files.locked(lock, 30) as mine:
        assert mine


def test_a_file_is_whole_before_it_is_synced(tmp_path, monkeypatch):
    sizes = []
    monkeypatch.delattr(fcntl, "F_FULLFSYNC", raising=False)
    monkeypatch.setattr(os, "fsync", lambda descriptor: sizes.append(os.fstat(descriptor).st_size))

    files.write(tmp_path / "file", b"data")

    assert sizes[0] == 4


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    files.write(path := tmp_path / "file", b"old")

    with suppress(OSError), files.replacing(path) as out:
        out.write(b"new")
        raise OSError

    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")
