"""`wind open`, the local store's viewer, and real agents' transcripts in it."""

import json
import re
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.support import scripted_codex, scripted_cursor, scripted_opencode
from tests.support.person import wait_for
from tests.support.scripted import RECORDINGS, Claude, fake_token, shapeless
from tests.support.server import Server
from tests.web.browser import form_in, key_in, links_in, text_of
from wind.agents import registry
from wind.model import events
from wind.model.bundle import Bundle
from wind.web.transcript import paging
from wind.web.transcript.source import Source


def new_browser():
    return httpx.Client(trust_env=False, verify=False, follow_redirects=True, timeout=60)


def viewer_of(person):
    return json.loads((person.wind_home / "viewer.json").read_text())


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def ada(ada):
    yield ada
    with suppress(FileNotFoundError):
        pid = viewer_of(ada)["pid"]
        (ada.wind_home / "viewer.json").unlink()
        wait_for(lambda: has_ended(pid))


def with_a_browser(person):
    """The environment for one that only notes the URL that it is given."""
    person.fake_agent('printf %s "$1" > "$HOME/opened"', name="browser")
    return {"BROWSER": "browser"}


def test_the_viewer_shows_this_worktrees_session_to_its_owner_alone(ada):
    worktree = ada.up()
    early = ada.wind("open", cwd=worktree)
    assert ("no trace yet" in early.stderr, "No browser" in early.stderr) == (True, True)
    first = viewer_of(ada)
    Claude(ada, worktree).turn("Hello, viewer").end().person.settle()

    ada.wind("open", cwd=worktree, env=with_a_browser(ada))

    link, browser, site = (ada.home / "opened").read_text(), new_browser(), first["url"]
    page = browser.get(link)
    assert str(page.url) == f"{site}/sessions/{ada.session(worktree)}"
    assert ("Hello, viewer" in page.text, viewer_of(ada)) == (True, first)
    origin, prefix = site.rsplit("/", 1)
    assert origin.startswith("http://127.0.0.1:")
    assert all(one.startswith((f"/{prefix}/", "#")) for one in links_in(page))
    assert {cookie.path for cookie in browser.cookies.jar} == {f"/{prefix}/"}
    assert (ada.wind_home / "viewer.json").stat().st_mode & 0o777 == 0o600

    for path in ("/", "/search?q=hello", "/usage", "/secrets"):
        assert not links_in(browser.get(site + path).raise_for_status(), "/members")
    for url in (f"{site}/members", f"{site}/v1/traces", f"{origin}/v1/traces", f"{origin}/"):
        assert browser.get(url).status_code == 404
    assert prefix not in browser.get(origin).text
    assert browser.get(site + "/", headers={"Host": "rebound.example.com"}).status_code == 404
    assert "used already" in text_of(new_browser().get(link))
    assert "wind open" in text_of(new_browser().get(page.url))

    [trace] = links_in(page, "/traces/")
    done = browser.post(f"{origin}{trace}/forget", data={"key": key_in(page)})
    assert ("is forgotten" in done.text, ada.traces()) == (True, [])
    ada.wind("open", "--stop")
    wait_for(lambda: has_ended(first["pid"]))


def test_a_captured_secret_is_named_in_the_viewer_and_leads_to_its_turn(ada):
    worktree, secret = ada.up(), shapeless()
    (worktree / ".env").write_text(f"WIDGET={secret}\n")
    agent = Claude(ada, worktree).turn("Hello").prompt("Log in").subagent("Try", f"I used {secret}")
    agent.answer(f"GH_TOKEN={fake_token()} works").end().person.settle()
    browser = new_browser()
    home = browser.get(ada.wind("open", "--print").stdout.strip()).url

    page = browser.get(home.join("secrets"))

    assert re.search("GH_TOKEN .*turn 2 .*WIDGET .*turn 2 ", text_of(page))
    found = browser.get(home.join(links_in(page, "env-widget")[0]))
    assert re.search('I used <span[^>]*>.<mark id="match"', found.text)
    action, fields = form_in(page, "WIDGET")
    assert "WIDGET Rotated" in text_of(browser.post(home.join(action), data=fields))


def test_forgetting_in_the_viewer_also_clears_this_machine(ada):
    cursor = scripted_cursor.StandIn(ada, ada.up("x", "--agent", "cursor"))
    cursor.prompt("A walrus").answer("A narwhal").end()
    [trace] = ada.flushed()
    assert any("sessions" in str(path) for path in ada.holders_of("narwhal"))
    browser = new_browser()
    page = browser.get(ada.wind("open", trace["id"], "--print").stdout.strip())

    browser.post(f"{page.url}/forget", data={"key": key_in(page)}).raise_for_status()

    assert ada.holders_of("narwhal") == []


def test_an_idle_viewer_exits_and_its_login_is_no_good_at_a_teams_server(ada):
    link = ada.wind("open", "--print", env={"WIND_VIEWER_IDLE": "1"}).stdout.strip()
    first = viewer_of(ada)
    wait_for(lambda: has_ended(first["pid"]))
    browser = new_browser()
    assert "No sessions yet" in browser.get(ada.wind("open", "--print").stdout.strip()).text
    assert viewer_of(ada)["url"] != first["url"]

    with Server(ada) as team:  # On the same store.
        stolen = {"Cookie": f"wind_login={browser.cookies['wind_viewer']}"}
        assert team.client().get("/", headers=stolen).status_code == 303
        assert team.client().get(f"/sign-in?{urlsplit(link).query}").status_code == 401


def test_a_server_gets_a_plain_url_when_printed_and_a_one_time_link_when_opened(ada, site, member):
    account = member("ada")
    ada.wind("auth", "login", site.url, input=account.token + "\n")
    worktree, env = ada.up("x", "--stream", site.url), with_a_browser(ada)
    agent = Claude(ada, worktree).turn("Hello, team")
    plain = f"{site.url}/sessions/{ada.session(worktree)}"

    agent.env = env
    agent.shell("open")
    assert (ada.home / "opened").read_text() == plain
    agent.end().person.settle()
    assert ada.wind("open", "--print", cwd=worktree).stdout == plain + "\n"
    assert ada.wind("open", "--print").stdout == site.url + "/\n"

    opened = ada.wind("open", agent.id, cwd=worktree, env=env)
    link = (ada.home / "opened").read_text()
    assert "code=" not in opened.stdout + opened.stderr
    page = new_browser().get(link)
    assert ("/traces/" in page.url.path, "Hello, team" in page.text) == (True, True)
    assert new_browser().get(link).status_code == 401


def lay_out_recordings(person):
    for recording in RECORDINGS.glob("claude*/*"):
        for path in (path for path in recording.glob("projects/**/*") if path.is_file()):
            copy = person.home / ".claude" / path.relative_to(recording)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes().replace(b"/home/dev/app", bytes(person.repo)))
    for recording in scripted_codex.RECORDED:
        scripted_codex.lay_out(person, recording, person.repo)
    scripted_opencode.load_recording(person, RECORDINGS / "opencode/subagent", person.repo)


def test_every_agents_real_transcripts_read_as_they_went(ada, monkeypatch):
    lay_out_recordings(ada)
    ada.wind("import", "--yes")
    cursor = scripted_cursor.StandIn(ada, ada.up("x", "--agent", "cursor"))
    cursor.prompt("List it").tool("ls", "README.md").answer("One file").end()
    expected = {cursor.id: [{"user_text": "List it", "final_text": "README.md One file"}]}
    for path in RECORDINGS.glob("*/*/expected.json"):
        expected |= {k: v["turns"] for k, v in json.loads(path.read_text())["sessions"].items()}
    traces, browser = ada.flushed(), new_browser()
    site = str(browser.get(ada.wind("open", "--print").stdout.strip()).url)

    assert len({trace["metadata"]["provenance"]["harness"]["name"] for trace in traces}) == 4
    for trace in traces:
        page = browser.get(f"{site}traces/{trace['id']}").raise_for_status()
        known = trace["metadata"]["provenance"]
        turns = re.split(r'id="turn-[1-9]\d*"', page.text.partition("</article>")[0])[1:]
        assert page.text.count('class="call subagent"') == known["subagents"]["count"]
        assert not re.search("More subagents|could not be read", page.text)
        for shown, turn in zip(turns, expected[trace["conversation"]], strict=True):
            words = re.findall(r"\w+", f"{turn['user_text'] or ''} {turn['final_text'] or ''}")
            assert re.search(".*?".join(words), shown, re.S), (trace["conversation"], words)

    stored = list(ada.wind_home.glob("store/blobs/*/*/*.zip"))
    on_one_page = [list(walk(path)) for path in stored]
    monkeypatch.setattr(paging, "MAX_STEPS", 1)
    assert len(stored) == len(traces)
    assert [list(walk(path)) for path in stored] == on_one_page


def walk(path, subagent=None):
    """Each step of every page, and after a call the steps of its subagents' own pages."""
    with path.open("rb") as packed:
        bundle = Bundle(packed)
        agent = registry.for_harness(bundle.trace.metadata.provenance.harness.name)
        page = paging.Page(0, more=True)
        while page.more:
            place = paging.Place(page.number + 1, subagent=subagent)
            page = paging.find(agent, Source(bundle), place)
            assert page.thread and not page.damaged
            for turn, step in [(one, x) for one in page.turns for x in one.steps]:
                if not isinstance(step.event, events.ToolResult):
                    yield subagent, turn.number, getattr(step.event, "text", None)
                for started in step.subagents:
                    yield from walk(path, started.name)
