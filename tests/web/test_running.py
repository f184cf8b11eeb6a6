"""A long transcript is read a section at a time, and a running one grows in the browser."""

import html
import re
from types import SimpleNamespace

import pytest

from tests.store.test_segments import Sender, made_up
from tests.support import bundles
from tests.web.browser import links_in, signed_in
from tests.web.talk import Talk
from tests.web.test_transcript import delivered, following


@pytest.mark.engines
def test_the_sections_pages_hold_every_turn_once_in_both_directions(member):
    ada, conversation = member("ada"), Talk()
    for turn in range(1, 61):
        conversation.prompt(f"Prompt {turn}", padding="x" * 80_000)
        for call in range(9):
            conversation.call("Bash", {"command": "ls"}, f"out-{turn}-{call}")
        if turn == 30:
            conversation.call("Agent", {}).subagent("Helper", Talk().prompt("Look").say("Narwhal"))
    conversation.call("Bash", {"command": "cat"}, "y" * 9000 + "the very end")
    path = delivered(ada, conversation)

    forward, backward = list(following(ada, path)), [ada.web.get(path, params={"page": "last"})]
    while earlier := re.search(r'rel="prev" href="([^"]*)"', backward[-1].text):
        backward.append(ada.web.get(html.unescape(earlier[1])))

    for pages in (forward, backward[::-1]):
        turns = [
            x
            for page in pages
            for x in re.findall(r'id="turn-(\d+)".*?Prompt (\d+)<', page.text, re.S)
        ]
        assert turns == [(str(number),) * 2 for number in range(1, 61)]
        assert ["Narwhal" in page.text for page in pages].count(True) == 1
    assert len({re.search(r"section=(\d+)", str(page.url))[1] for page in forward[1:]}) > 3
    assert "Narwhal" in ada.web.read(path, turn=30)
    assert "<mark" in ada.web.get(path, params={"turn": 50, "q": "out-50-3"}).text
    assert "out-60-8" in ada.web.read(path, page=99)
    assert "the very end" in ada.web.read(links_in(backward[0], "/text")[-1])


def test_a_running_traces_page_adds_turns_without_a_reload(browser, site, member):
    ada = member("ada")

    def put(caller, data):
        bundles.put(ada.api, sender.id, data).raise_for_status()

    sender = Sender(SimpleNamespace(put=put), None)
    sender.send(made_up("claude", 1))
    page = signed_in(browser, site.url, ada.token)
    page.goto(f"/traces/{sender.id}")
    page.evaluate("window.stayed = true")
    page.click("details.call summary")
    assert "Running" in page.inner_text(".heading")

    sender.send(made_up("claude", 2))
    page.wait_for_selector("#turn-2")
    sender.send(made_up("claude", 80), running=False)  # That is several pages.
    page.wait_for_selector("#turn-80")

    numbers = page.eval_on_selector_all(".turn", "turns => turns.map(turn => turn.id)")
    assert numbers == [f"turn-{number}" for number in range(1, 81)]
    assert (
        page.evaluate("[window.stayed, document.querySelector('details.call').open]") == [True] * 2
    )
    assert "Running" not in page.inner_text(".heading")
