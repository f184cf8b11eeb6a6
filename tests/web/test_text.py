"""Markdown and highlighting change how text looks, never what it says, and stay bounded."""

import html
import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wind.search.quoting import printable
from wind.web.text import budget, code, plain, prose
from wind.web.text.budget import Budget
from wind.web.text.matching import Words

PIECES = ["<b>", "&amp;", '"', "'", "\n", "\r", "#", "/*", "${", "\\", " ", "def x", "[REDACTED:a]"]


def rendered(text):
    return str(prose.render(text, Budget()))


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(list(code.LEXERS)))
def test_highlighting_keeps_every_character_on_its_line(text, language):
    lines = code.lines(text, language, Budget())

    bare = [html.unescape(re.sub(r"</?(i|span)\b[^>]*>", "", str(line))) for line in lines]
    assert bare == printable(text).split("\n")
    assert not any("<b>" in line for line in lines)


def test_code_is_coloured_and_a_marker_stands_out_everywhere():
    page = rendered("[REDACTED:a] `[REDACTED:b]`\n```py\ndef f(k=[REDACTED:c-d]): ...\n```")

    assert '<i class="k">def</i>' in page
    assert re.findall(r'class="redacted"[^>]*>\[REDACTED:(.*?)\]<', page) == ["a", "b", "c-d"]
    assert Words("red").mark(plain.marked("<red> [REDACTED:a]")).count("<mark>") == 1


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*PIECES, "amp", "x", "é", "水"])).map("".join), st.integers(0, 9))
def test_marking_changes_neither_the_text_nor_its_elements(text, anchor):
    coloured = code.block(text, "py", Budget())

    marked = Words("amp class def.x quot 水 e").mark(coloured, anchor)

    assert re.sub("</?mark[^>]*>", "", str(marked)) == coloured
    assert marked.count('id="match"') <= 1


def test_a_table_loses_no_cell():
    for row in ("| `a|b` | c |", "a | b | c", "| a | ``b | c`` | d", r"| a \| b | c | d |"):
        for prefix in ("", "> "):
            page = rendered(f"{prefix}| x | y |\n{prefix}|-|-|\n{prefix}{row}")
            cells = re.sub("</?code>", "", " ".join(re.findall("<td>(.*?)</td>", page)))
            assert re.findall("[a-d]", cells) == re.findall("[a-d]", row), row


@pytest.mark.parametrize(
    "target",
    ["javascript:alert(1)", "JaVa&#115;cript:x", "data:text/html,x", "/sign-out", "#a", "//a", ""],
)
def test_only_the_web_and_mail_are_linked(target):
    assert "href" not in rendered(f"[a]({target}) ![b]({target}) <{target}>")


def test_an_image_is_a_link_and_a_heading_is_below_the_pages_own():
    page = rendered("# Turn 2\n![cat](https://example.com/c.png)\n\n|a|\n|-:|\n|1|")

    assert page.startswith("<h4>Turn 2</h4>")
    assert 'rel="noopener noreferrer nofollow">[image: cat]</a>' in page
    assert not re.search("<img|style=|id=", page)


def test_little_text_cannot_make_a_large_page():
    wide_table = "|a" * 1000 + "\n" + "|-" * 1000 + "\n" + "x\n" * 390
    repeated_link = f"[a]: https://example.com/{'x' * 8000}\n\n" + "[a]" * 2000

    for text in (wide_table, repeated_link, ">" * 9000, "[" * 9000):
        assert len(rendered(text)) < 5 * len(text)


@pytest.mark.parametrize("language", code.LEXERS)
def test_no_lexer_is_stalled_by_blanks(language):
    began = time.thread_time()

    code.block("a " + "\n".join([" " * 390] * 15), language, Budget())

    assert time.thread_time() - began < 5


def test_once_its_time_is_spent_a_page_goes_on_in_plain_text(monkeypatch):
    monkeypatch.setattr(budget, "SECONDS", 0)

    assert rendered("**a** <b>") == '<p class="verbatim">**a** &lt;b&gt;</p>'
    assert code.block("def f(): ...", "py", Budget()) == "def f(): ..."
