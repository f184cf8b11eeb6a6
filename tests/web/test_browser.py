"""The pages in headless Chromium, with markup planted in every field."""

from types import SimpleNamespace
from urllib.parse import quote

from tests.web import talk
from tests.web.browser import signed_in
from tests.web.talk import Talk
from wind.web import routes

# It leaves any attribute, title or comment. Its host is a closed name, which is never looked up.
PLANT = (
    "\"'></title>--><x-planted><img src=//planted.invalid/a onerror=ran=1><script>ran=1</script>"
)
LONG = "W" * 150
MARKDOWN = f"""# Turn 2 {PLANT}
[link](javascript:ran=1) [quoted](https://planted.invalid/"onclick="ran=1 "{PLANT}")
![{PLANT}](https://planted.invalid/a.png) `{PLANT}` <a id="turn-2" href="/">{LONG}</a>

| {PLANT} | {LONG} |
|:-:|--:|
| <style>*{{display:none}}</style> | <iframe src="//planted.invalid"></iframe> |

```{PLANT}
{PLANT} {LONG}
```
```html
{PLANT}
```"""

# What the page holds that it must not.
INSPECT = """() => {
  const all = [...document.querySelectorAll("*")];
  const ids = all.map((one) => one.id).filter(Boolean);
  const foreign = (a) => a.origin !== location.origin;
  return {
    ran: window.ran,
    elements: document.querySelectorAll("x-planted, main img, body script, style, iframe").length,
    handlers: all.flatMap((one) => one.getAttributeNames()).filter((x) => /^(on|style)/.test(x)),
    links: [...document.links].filter(foreign)
      .filter((a) => a.protocol !== "https:" || a.rel !== "noopener noreferrer nofollow").length,
    twice: ids.length - new Set(ids).size,
    sideways: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  };
}"""
CLEAN = {"ran": None, "elements": 0, "handlers": [], "links": 0, "twice": 0, "sideways": 0}


def planted(person):
    text = PLANT + LONG
    session = talk.session(text, text, "private")
    conversation = Talk(text).prompt(MARKDOWN).think(MARKDOWN).say(MARKDOWN)
    conversation.call(text, {"command": text, text: {text: text}}, text, ok=False)
    conversation.subagent(text, Talk(text).prompt(MARKDOWN).say(MARKDOWN), name="<x-planted>")
    conversation.call("Edit", {"file_path": text, "old_string": text, "new_string": PLANT}, text)
    conversation.call("Patch", {"input": f"*** Add File: {text}\n@@ {text}\n+{text}"})
    conversation.prompt(f"Second {text}")

    def every(*names):
        return dict.fromkeys(names, text)

    provenance = {
        "harness": {"name": "claude-code", "version": text},
        "identity": every("name", "email"),
        "billing": every("connection", "organization_name", "seat_tier"),
        "environment": every("wind_version", "os", "os_version", "arch", "terminal"),
        "session": {"end_reason": text, "turns": 2},
        "subagents": {"count": 1, "models": {text: {}}, "tools": {text: 1}},
        "mcp_servers": [text],
        "findings": [{"kind": "key", "name": text, "count": 1}],
        **{name: {text: 1} for name in ("service_tiers", "speeds", "redactions")},
    }
    commits = {
        "commits": [every("sha", "authored_at", "subject") | {"turn": 1}],
        "git_log": [every("sha", "author", "subject")],
    }
    metadata = every("model", "repository", "branch", "cwd") | commits
    trace = conversation.deliver(person.api, session, provenance, **metadata)
    unknown = Talk().deliver(person.api, session, {"harness": {"name": text}})
    talk.note(person.api, session, MARKDOWN)
    record = every("harness", "model") | {"steps": [{"type": "tool", "name": text}]}
    turn = talk.add_searching_turn(
        person.api, session, [text], said=text, user_text=MARKDOWN, final_text=MARKDOWN, **record
    )
    person.web.submit("/tokens", label=PLANT)
    token = person.api.get("/v1/tokens").json()[-1]["id"]
    return SimpleNamespace(session=session.id, trace=trace, unknown=unknown, turn=turn, token=token)


def test_planted_markup_does_nothing_and_no_page_scrolls_sideways(browser, site, member):
    ada, odd = member("ada", admin=True), member("<x-planted>" + "w" * 50)
    ids, text = planted(ada), quote(PLANT + LONG)
    filters = "&".join(f"{name}={text}" for name in ("title", "repository", "person", "model"))
    paths = {
        "/": ["/", f"/?{filters}", f"/?since={text}"],
        "/sessions/{id}": [f"/sessions/{ids.session}"],
        "/sessions/{id}/visibility": [f"/sessions/{ids.session}/visibility"],
        "/traces/{id}": [
            f"/traces/{ids.trace}",
            f"/traces/{ids.trace}?subagent=<x-planted>",
            f"/traces/{ids.trace}?turn=1&q={text}",
            f"/traces/{ids.unknown}",
        ],
        "/traces/{id}/text": [f"/traces/{ids.trace}/text"],
        "/traces/{id}/forget": [f"/traces/{ids.trace}/forget"],
        "/search": ["/search?q=planted", f"/search?q={text}&{filters}"],
        "/usage": ["/usage", "/usage?by=session", "/usage?by=repository"],
        "/rates": ["/rates"],
        "/secrets": ["/secrets", f"/secrets?kind={text}", f"/secrets?name={text}"],
        "/searches/{id}/forget": [f"/searches/{ids.turn}/forget"],
        "/searches": ["/searches"],
        "/searches/{id}": [f"/searches/{ids.turn}"],
        "/members": ["/members"],
        "/members/remove": [f"/members/remove?email={quote(odd.email)}"],
        "/tokens": ["/tokens"],
        "/tokens/{id}/revoke": [f"/tokens/{ids.token}/revoke"],
        "/projects": ["/projects"],
    }
    assert paths.keys() | {"/usage.csv"} == {
        x[1] for x in routes.PAGES + routes.TEAM_PAGES if x[0] == "GET"
    }
    page = signed_in(browser, site.url, ada.token, viewport={"width": 360, "height": 700})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("console", lambda one: "status of 400" in one.text or complaints.append(one.text))

    def inspect(where):
        page.evaluate("document.querySelectorAll('main details').forEach((x) => x.open = true)")
        assert page.evaluate(INSPECT) == CLEAN, where
        assert "planted" in page.content(), where

    for path in (path for some in paths.values() for path in some):
        assert page.goto(path).status == (400 if "since" in path else 200), path
        inspect(path)
    page.select_option("li select", "7")
    with page.expect_navigation():
        page.click("li button")
    inspect("the question about retention")

    assert complaints == []
    assert [url for url in requests if not url.startswith(site.url + "/")] == []


def test_the_keyboard_is_enough(browser, site, member):
    ada, conversation = member("ada"), Talk()
    for number in range(1, 71):
        conversation.prompt(f"Walrus {number}").call("Bash", {"command": "ls"}, f"out-{number}")
    conversation.deliver(ada.api, talk.session())
    page = signed_in(browser, site.url, ada.token)

    def press(*keys, leaves=False):
        for key in keys[:-1] if leaves else keys:
            page.keyboard.press(key)
        if leaves:
            with page.expect_navigation():
                page.keyboard.press(keys[-1])
        return page.evaluate("document.activeElement.id || document.activeElement.innerText")

    assert press("Tab") == "Skip to content"
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    assert press("Enter") == "content"
    press("j", "Enter", leaves=True)
    press("j", "Enter", leaves=True)
    assert press("j", "j", "j", "k") == "turn-2"
    assert not page.is_visible("text='out-2'")
    press("e")
    assert page.is_visible("text='out-2'")
    press("n", leaves=True)
    assert page.is_visible("#turn-70")

    press("/", *"walrus 66", "Enter", leaves=True)
    press("j", "Enter", leaves=True)
    assert press() == "match"
    assert 0 < page.locator("#turn-66 #match").bounding_box()["y"] < 400

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    press("t")
    page.reload()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_the_pages_work_without_javascript(browser, site, member):
    ada = member("ada")
    trace = Talk().prompt("Hello").call("Bash", {}, "the output").deliver(ada.api, talk.session())
    page = signed_in(browser, site.url, ada.token, java_script_enabled=False)

    page.fill("[name=title]", "nothing")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.is_visible("text=No session fits")
    page.goto(f"/traces/{trace}")
    page.click("summary >> text=Bash")
    assert (page.is_visible("text=the output"), page.is_visible("text=Unfold")) == (True, False)
    page.click("text=Forget…")
    page.click("text=Forget it")
    assert "is forgotten" in page.inner_text("[role=status]")
