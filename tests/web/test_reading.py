"""Reading in Chromium: a hit is in view, text is as it was, and times are the reader's."""

from datetime import UTC, datetime

import pytest

from tests.web import talk
from tests.web.browser import NARROW, WIDE, follow, signed_in
from tests.web.talk import Talk

# The match's text, if nothing folds, scrolls or covers it out of sight.
MATCH_IN_VIEW = """() => {
  const mark = document.querySelector("mark#match");
  const box = mark.getClientRects()[0];
  const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  return mark.contains(top) && mark.textContent;
}"""
FILLER = "a line of ordinary output\n"


def haystack():
    """A conversation with a rare word in every kind of place, and those words."""
    inner = Talk().prompt("Look closer").call("Bash", {"command": "ls"}, FILLER * 300 + "quokka")
    helper = Talk().prompt("Look everywhere")
    for number in range(230):
        helper.say(f"Nothing in folder {number}")
    helper.say("There is a narwhal").call("Agent", {})
    conversation = Talk().prompt("Begin").say("Yes").prompt(FILLER * 60 + "and an okapi")
    conversation.say("text\n\n" * 80 + "so **two** walruses").say(FILLER * 900 + "marmot")
    conversation.call("Bash", {"command": "grep -r axolotl ."}, FILLER * 100 + "\x1b[31mibex")
    conversation.call("Bash", {"command": "cat"}, FILLER * 20_000 + "dugong <b>" + FILLER * 99)
    conversation.call("Bash", {"command": "cat"}, "x " * 9000 + "Gecko café " + "y " * 9000)
    conversation.call("Edit", {"file_path": "a.py", "old_string": "a", "new_string": "b"}, "tapir")
    conversation.call("Write", {"file_path": "a.py", "content": FILLER * 200 + "maxWombats = 1"})
    conversation.call("Agent", {}).subagent("Helper", helper)
    conversation.last_call = helper.last_call
    conversation.subagent("Inner", inner)
    for _ in range(210):
        conversation.say("Going on")
    conversation.say("At last, a pangolin")
    words = {"walrus": "walruses", "cafe gecko": "café", "wombat": "Wombats", "pan": "pangolin"}
    plain = "okapi marmot axolotl ibex dugong tapir narwhal quokka".split()  # noqa: SIM905
    return conversation, words | {word: word for word in plain}


@pytest.mark.parametrize("viewport", [WIDE, NARROW], ids=["wide", "narrow"])
def test_a_hit_opens_with_its_match_in_view_however_deep(browser, site, member, viewport):
    ada, (conversation, words) = member("ada"), haystack()
    conversation.deliver(ada.api, talk.session())
    page = signed_in(browser, site.url, ada.token, viewport=viewport)

    for query, shown in list(words.items())[:: 1 if viewport == WIDE else 3]:
        [hit] = ada.web.links("/search", "#match", q=query)
        page.goto(hit)
        assert page.evaluate(MATCH_IN_VIEW) == shown, query

    page.goto(ada.web.links("/search", "#match", q="dugong")[0])
    assert "at line 20,001" in page.inner_text(".found")
    follow(page, ".found a")
    assert page.evaluate(MATCH_IN_VIEW) == "dugong"


def test_back_returns_to_the_same_place(browser, site, member):
    ada, conversation = member("ada"), Talk()
    for number in range(18):
        conversation.prompt(f"Walrus {number}").call("Bash", {"command": "ls"}, FILLER * 200)
    conversation.deliver(ada.api, talk.session())
    page = signed_in(browser, site.url, ada.token, viewport=NARROW)
    place = "[scrollY, document.activeElement.href, document.querySelectorAll('[open]').length]"

    def leave_and_return(link):
        link.focus()
        before = page.evaluate(place)
        follow(page)
        page.go_back()
        page.wait_for_function(f"(wanted) => String({place}) === String(wanted)", arg=before)
        assert before[0] > 500

    page.goto("/search?q=walrus")
    leave_and_return(page.locator("a.snippet").last)
    page.goto(ada.web.links("/search", "#match", q="walrus 1")[0])
    page.keyboard.press("e")
    leave_and_return(page.locator("a.rest").nth(12))


def test_text_is_shown_as_it_was_typed_or_answered(browser, site, member):
    typed = "Fix `a` in __init__.py: 2*3*4\n\n  # indented <b>\n1. one\n1. two \\* &amp;"
    answer = "| Type | Why |\n|---|---|\n| `int | None` | __both__ |\n| a | b | left over |"
    ada, session = member("ada"), talk.session()
    trace = Talk().prompt(typed).say(answer).deliver(ada.api, session)
    talk.note(ada.api, session, typed)
    turn = talk.add_searching_turn(ada.api, session, ["x"], user_text=typed)
    page = signed_in(browser, site.url, ada.token)

    for path in (f"/sessions/{session.id}", f"/searches/{turn}", f"/traces/{trace}"):
        page.goto(path)
        assert page.inner_text(".verbatim") == typed, path
    assert page.inner_text("h1").startswith("Fix `a` in __init__.py: 2*3*4")
    assert page.locator(".said td").all_inner_texts() == [
        "int | None",
        "both",
        "a",
        "b | left over",
    ]
    follow(page, "text=Source")
    assert page.inner_text(".whole code") == answer


def test_a_phone_shows_whole_names_a_true_diff_and_a_sign_of_copying(browser, site, member):
    ada, path = member("ada"), "services/" + "a_rather_long_folder/" * 12 + "the_file.py"
    old = "".join(f"line_{number} = {number}\n" for number in range(160))
    edit = {"file_path": f"/w/{path}", "old_string": old, "new_string": old.replace("= 140", "= 0")}
    conversation = Talk().prompt("Go").call("Edit", edit).call("Read", {"file_path": f"/w/{path}"})
    session = talk.session(project="ab" * 20)
    trace = conversation.deliver(ada.api, session, cwd="/w", repository_folder="shop")
    page = signed_in(browser, site.url, ada.token, viewport=NARROW, color_scheme="dark")
    page.add_init_script("delete Navigator.prototype.clipboard")  # As on plain HTTP.

    for where in ("/?repository=Shop", f"/sessions/{session.id}", "/projects", "/search?q=line"):
        assert ("shop" in (text := ada.web.read(where)), "abab" in text) == (True, False), where
    page.goto(f"/traces/{trace}")
    names = page.locator("summary code")
    assert names.all_inner_texts() == [path, path]
    assert names.evaluate_all("(all) => all.every((x) => x.scrollWidth <= x.clientWidth)")
    assert page.locator("summary :is(.new, .gone)").all_inner_texts() == ["+1", "−1"]  # noqa: RUF001
    assert page.locator(".diff :is(del, ins):visible").all_inner_texts() == [
        "line_140 = 140",
        "line_140 = 0",
    ]

    page.press(".turn h2 a", "Enter")
    page.wait_for_selector(".toast >> text=Link copied")
    page.press("[name=q]", "Control+V")
    assert page.input_value("[name=q]") == f"{site.url}/traces/{trace}?turn=1#turn-1"


def test_every_page_is_in_the_readers_zone_and_names_it(browser, site, member):
    ada, session = member("ada"), talk.session("Late")
    began = datetime(2025, 3, 14, 20, tzinfo=UTC)
    trace = Talk(began=began).prompt("Walrus").say("Yes").deliver(ada.api, session)
    page = signed_in(browser, site.url, ada.token, timezone_id="Asia/Tokyo")

    page.context.clear_cookies(name="wind_zone")  # As after a link from `wind open`.
    page.goto(f"/traces/{trace}", wait_until="commit")
    page.wait_for_selector("time >> text=15 Mar 2025, 05:00 JST")
    for path in ("/?", f"/sessions/{session.id}?", "/search?q=walrus&", "/usage?"):
        page.goto(f"{path}since=2025-03-15&until=2025-03-15")
        text = page.inner_text("body")
        assert ("15 Mar" in text, "14 Mar" in text, "Asia/Tokyo" in text) == (1, 0, 1), path

    for cookie, shown in (("Nowhere/City:330", "01:30 UTC+05:30"), ("../..:9e9", "Mar 2025")):
        ada.web.cookies.set("wind_zone", cookie)
        assert shown in ada.web.read(f"/traces/{trace}")
