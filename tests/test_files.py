from hypothesis import given, settings
from hypothesis import strategies as st

from wind import files
from wind.agents.spans import gaps, merged

quick = settings(derandomize=True, deadline=None, database=None)


@quick
@given(st.lists(st.text("ab\n\r\u2028").map(str.encode)))
def test_blocks_end_at_lines_and_lose_nothing(pieces):
    blocks, whole = list(files.line_blocks(pieces)), b"".join(pieces)

    assert b"".join(blocks) == whole
    assert all(block.endswith(b"\n") for block in blocks[:-1])
    assert b"\n".join(files.lines(blocks)) == whole.removesuffix(b"\n")


@quick
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30))))
def test_spans_and_their_gaps_cover_a_file_exactly_once(spans):
    def covered(some):
        return [byte for start, end in some for byte in range(start, end)]

    assert covered(merged(spans)) == sorted(set(covered(spans)))
    assert sorted(covered(merged(spans)) + covered(gaps(merged(spans), 30))) == list(range(30))
