from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from wind.model import events, tools
from wind.web.transcript import diffs, layout

LINES = st.lists(st.sampled_from("abcd"), max_size=14)


def laid_out(*changes):
    tool = tools.Edit(fields={}, details={}, changes=list(changes))
    return layout.Layout().call(events.ToolCall("id", "Edit", lambda: tool))


@settings(max_examples=150)
@given(LINES, LINES)
def test_a_diff_has_both_texts_and_is_as_short_as_can_be(old, new):
    @cache
    def common(i, j):
        if not (i and j):
            return 0
        same = (common(i - 1, j - 1) + 1) * (old[i - 1] == new[j - 1])
        return max(same, common(i - 1, j), common(i, j - 1))

    lines = diffs.compare(old, new)

    assert [text for sign, text in lines if sign != "added"] == old
    assert [text for sign, text in lines if sign != "removed"] == new
    assert sum(sign == "kept" for sign, _ in lines) == common(len(old), len(new))


def test_a_long_edit_or_patch_counts_and_shows_only_what_changed():
    old = [f"line {number % 50}" for number in range(9000)]
    new = ["first", *old[1:4000], "middle", *old[4000:-1]]
    patch = ["*** Update File: a", *(f"-{x}" for x in old), *(f"+{x}" for x in new)]

    for change in (
        tools.Replacement("a", "\n".join(old), "\r\n".join(new)),
        tools.Patch("", "\n".join(patch)),
    ):
        call = laid_out(change)
        assert (call.added, call.removed, call.cut, call.unfolded) == (2, 2, False, True)
        assert [x for sign, x in call.diffs[0].lines if sign == "added"] == ["first", "middle"]
    assert laid_out(*(tools.NewText(str(n), "x") for n in range(30))).added == 30


def test_what_is_too_long_to_compare_has_no_count(monkeypatch):
    monkeypatch.setattr(diffs, "MAX_PAIRS", 3)

    call = laid_out(tools.Replacement("a", "a\nsame\nb", "c\nsame\nd"))

    assert (call.added, call.removed, call.cut) == (0, 0, True)
