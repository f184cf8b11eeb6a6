"""A session's page gives its own commits as they now stand, and its totals."""

import re

import msgspec

from tests.support.coding import Coder
from tests.web import talk
from tests.web.browser import links_in
from tests.web.talk import Talk
from wind.attribution import own_commits
from wind.model.records import Trace


def commits_on(page):
    section = page.text.partition("<h2>Commits</h2>")[2].partition("</section>")[0]
    return re.findall(r"</svg> (\w{8})</code>.*?<span>(Turn \d|Not from a turn)", section, re.S)


def test_commits_follow_amends_rebases_and_work_by_hand(site, member, ada):
    reader = member("ada")
    ada.wind("auth", "login", site.url, input=reader.token)
    worktree = ada.up("walrus", "--stream", site.url)
    path = f"/sessions/{ada.session(worktree)}"

    def on_branch(*labels):
        shas = ada.git("log", "--format=%h", "--abbrev=8", "main..", cwd=worktree).split()
        return list(zip(shas, labels, strict=True))

    agent = Coder(ada, worktree).prompt("Begin").write_file("a.txt", "1\n")
    agent.commit("First try", "--date=2026-01-01T00:00Z")
    agent.answer("Done").prompt("Mend it").write_file("b.txt", "2\n")
    agent.commit("Add both", "--amend")
    ada.commit("By hand", {"c.txt": "3\n"}, cwd=worktree)
    agent.answer("Done").end()
    ada.flushed("--stream", site.url)
    assert commits_on(reader.web.get(path)) == on_branch("Not from a turn", "Turn 2")
    assert re.search(
        r"Outcome Open Tokens [1-9].* Turns 2 Files 2 Commits 2", reader.web.read(path)
    )
    assert f"Repository {ada.repo.name} (no remote)" in reader.web.read(path)

    ada.commit("Somebody else's", {"d.txt": "4\n"})
    ada.git("rebase", "main", cwd=worktree)
    ada.wind("open", "--print", cwd=worktree)
    assert commits_on(reader.web.get(path)) == on_branch("Not from a turn", "Turn 2")

    ada.git("reset", "--hard", "HEAD^", cwd=worktree)
    ada.git("commit", "--amend", "-m", "Say it better", cwd=worktree)
    expected = on_branch("Turn 2")
    ada.git("merge", "walrus")
    ada.wind("down", "walrus")
    [trace] = ada.flushed("--stream", site.url)
    assert (commits_on(reader.web.get(path)), "Merged" in reader.web.read(path)) == (expected, True)
    assert "Say it better" in reader.web.read(f"/traces/{trace['id']}")

    reader.web.submit(f"/traces/{trace['id']}/forget")
    assert site.server.place.holders_of("Say it better") == []


def test_an_earlier_winds_trace_makes_do_with_its_log():
    def made(sha, subject, minute):
        return {
            "sha": sha,
            "subject": subject,
            "turn": 1,
            "authored_at": f"2026-01-01T00:0{minute}Z",
        }

    log = [("hand", "Ada"), ("pulled", "Bob"), ("amended", "Ada"), ("base", "Ada"), ("old", "Ada")]
    metadata = {
        "base_commit": "base",
        "commits": [made("first", "Try", 1), made("amended", "Mend", 1)],
        "git_log": [{"sha": sha, "author": who, "subject": sha} for sha, who in log],
        "provenance": {"version": 1, "harness": {"name": "x"}, "identity": {"name": "Ada"}},
    }
    ids = {"id": "t", "revision": 1, "session": "s", "conversation": "c"}

    found = own_commits.standing([msgspec.convert(ids | {"metadata": metadata}, Trace)], None)

    assert {one.commit.sha: one.turn for one in found} == {"amended": 1, "hand": None}


def test_a_hit_in_a_note_is_marked_on_its_sessions_page(member):
    ada, session = member("ada"), talk.session()
    Talk().prompt("Hello").deliver(ada.api, session)
    for text in ("An okapi", "It was the walrus", "Later"):
        talk.note(ada.api, session, text)

    [hit] = links_in(ada.web.get("/search?q=walrus"), "#match")

    assert re.findall('<mark id="match"[^>]*>(.*?)<', ada.web.get(hit).text) == ["walrus"]
