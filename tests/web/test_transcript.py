"""Long, large and odd transcripts: all of each can be reached, and no page is large."""

import html
import re

import pytest

from tests.web import talk
from tests.web.browser import links_in, text_of
from tests.web.talk import Talk
from wind.web.transcript import paging


def following(person, path):
    """That page and each later one."""
    while path:
        page = person.web.get(path).raise_for_status()
        yield page
        later = re.search(r'rel="next" href="([^"]*)"', page.text)
        path = later and html.unescape(later[1])


def delivered(person, conversation, **options):
    return "/traces/" + conversation.deliver(person.api, talk.session(), **options)


@pytest.mark.engines
def test_the_pages_hold_every_step_once_and_a_link_finds_each_turn(member):
    ada, conversation, said = member("ada"), Talk(), []
    for turn in range(1, 31):
        conversation.prompt(f"Prompt {turn}")
        for call in range(450 if turn == 20 else 5):
            said.append(f"out-{turn}-{call}")
            conversation.call("Bash", {"command": "ls"}, said[-1])
    path = delivered(ada, conversation)

    pages = list(following(ada, path))

    assert [word for page in pages for word in re.findall(r"out-\d+-\d+", page.text)] == said
    assert max(page.text.count('<details class="call"') for page in pages) <= paging.MAX_STEPS
    assert not any("No result" in page.text for page in pages)
    assert sum("continued" in page.text for page in pages) == 2
    for turn in (1, 17, 18, 20, 21, 30):
        page = ada.web.get(path, params={"turn": turn})
        assert re.search(rf'id="turn-{turn}".*?Prompt {turn}<', page.text, re.S)
    for past_the_end in ({"page": "last"}, {"page": 99}, {"turn": 99}):
        assert said[-1] in ada.web.read(path, **past_the_end)


def test_a_giant_text_is_cut_and_the_rest_can_be_read(member):
    ada = member("ada")
    giant = {
        name: "x" * 250_000 + f"end of {name}" for name in ("prompt", "command", "file", "out")
    }
    conversation = Talk().prompt(giant["prompt"]).call("Bash", {"command": giant["command"]})
    conversation.call("Write", {"file_path": "a.py", "content": giant["file"]}, giant["out"])
    spill = f"{conversation.id}/tool-results/big.txt"
    conversation.files[spill] = [(b"x" * 99 + b"\n") * 12_000, b"end of spill\n"]
    conversation.call("Bash", {"command": "cat"}, f"<persisted-output>Saved to: /{spill}")

    page = ada.web.get(delivered(ada, conversation))

    assert (len(page.content) < 60_000, "end of" in page.text) == (True, False)
    wholes = [list(following(ada, link)) for link in links_in(page, "/text?")]
    ends = [re.search(r"end of (\w+)", parts[-1].text)[1] for parts in wholes]
    assert ends == ["prompt", "command", "file", "out", "spill"]
    shown = "".join(re.search(r'whole"><code>(.*)</code>', part.text)[1] for part in wholes[0])
    assert shown == giant["prompt"]


def test_many_long_answers_do_not_make_a_large_page(member):
    ada, conversation = member("ada"), Talk().prompt("Go")
    for _ in range(paging.MAX_STEPS - 1):
        conversation.say("word " * 3000)

    page = ada.web.get(delivered(ada, conversation))

    assert len(page.content) < 1_500_000
    assert ada.web.read(links_in(page, "/text?")[-2]).count("word") == 3000


def test_a_subagent_is_shown_at_its_call_and_whole_on_its_own_page(member):
    ada, long = member("ada"), Talk().prompt("Look everywhere")
    for number in range(300):
        long.say(f"found-{number}")
    conversation = Talk().prompt("Begin").call("Agent", {"description": "Far"})
    conversation.subagent("Explorer", long).say("After the call")
    for _ in range(paging.STEPS):
        conversation.prompt("Go on")
    conversation.call("Agent", {}).subagent("Late", Talk().prompt("A late task"))
    conversation.last_call = None
    conversation.subagent("Stray", Talk().prompt("Nobody asked"))

    first, last = following(ada, delivered(ada, conversation))

    assert re.search("Explorer.* found-0 .*It goes on.* After the call", text_of(first))
    assert ("A late task" in first.text, "Nobody asked" in first.text) == (False, False)
    assert re.search("A late task .* More subagents .* Nobody asked", text_of(last))
    assert "Explorer" not in last.text
    own = "".join(page.text for page in following(ada, links_in(first, "subagent=")[0]))
    assert re.findall(r"found-(\d+)", own) == [str(number) for number in range(300)]
    assert ada.web.get(first.url.path, params={"subagent": "none"}).status_code == 404


PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n same\n-old\n+new\n*** End Patch"
UNIFIED = "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n same\n-old\n+new\n"
EDITS = {
    "Claude Code": {"file_path": "/w/a.py", "old_string": "same\nold", "new_string": "same\nnew"},
    "several": {"file_path": "a.py", "edits": [{"old_string": "old", "new_string": "new"}]},
    "opencode": {"file_path": "a.py", "oldString": "old", "newString": "new"},
    "opencode's patch": {"patchText": PATCH},
    "Cursor": {"path": "a.py", "old_string": "old\r\n", "new_string": "new\r\n"},
    "Codex": {"changes": {"/w/a.py": {"type": "update", "unified_diff": UNIFIED[22:]}}},
    "Codex's patch": {"input": PATCH},
    "Codex's shell": {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"},
    "unified": {"diff": UNIFIED},
}


def test_every_agents_edit_is_a_diff(member):
    ada, conversation = member("ada"), Talk()
    for name, arguments in EDITS.items():
        conversation.prompt(name).call("Edit", arguments)

    turns = ada.web.get(delivered(ada, conversation, cwd="/w")).text.split('class="turn"')[1:]

    for name, turn in zip(EDITS, turns, strict=True):
        assert re.findall(r"<(del|ins)>(.*?)</", turn) == [("del", "old"), ("ins", "new")], name
        assert '<code class="subject">a.py</code>' in turn, name


def test_what_cannot_be_read_still_has_a_page(member):
    ada, odd = member("ada"), Talk().prompt("Half an emoji \ud83d, and \u202e reversed")
    odd.lines += [b"not json\n", b'{"type": "assistant", "message": 7}\n']
    odd.call("Tool", {"deep": [[[{"a": None}]]], "changes": [1], "command": ["ls"]}).say("The end")
    numbers = {"session": {"turns": -1, "duration_ms": 10**18}, "tools": {"x": 10**18}}

    page = ada.web.read(delivered(ada, odd, provenance=numbers))
    assert ("\\u202e reversed" in page, "The end" in page) == (True, True)
    future = delivered(ada, Talk().prompt("Hi"), provenance={"harness": {"name": "future"}})
    assert "wind export" in ada.web.read(future)
