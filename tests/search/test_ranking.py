"""The order of hits, on both engines. Each test is an organization of its own in a shared store."""

import json
import random

import pytest

from tests.support import bundles
from tests.support.team import Team
from wind.model.messages import Query
from wind.search import passages
from wind.store import backlog
from wind.store.search import queries

FILLER = [f"Please tidy module number {n}" for n in range(12)]


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def team(request, places, tmp_path_factory):
    return Team(places(request.param, tmp_path_factory.mktemp("ranking") / "store"))


class Member:
    def __init__(self, team, organization, name="ada"):
        self.team, self.organization = team, organization
        self.caller = team.member(f"{name}.{organization}", organization)

    def talk(self, title, *turns, time=None, name=None, **session):
        """Store a conversation. A turn is a prompt, or a prompt and what a tool printed."""
        lines = [{"type": "custom-title", "customTitle": name, "sessionId": title}] * bool(name)
        for turn in turns:
            prompt, printed = (turn, None) if isinstance(turn, str) else turn
            lines.append(json.loads(bundles.transcript(prompt)) | {"timestamp": time})
            if printed:
                result = {"type": "tool_result", "tool_use_id": "t", "content": printed}
                lines.append({"type": "user", "message": {"content": [result]}})
        files = {f"{title}.jsonl": [json.dumps(line).encode() + b"\n" for line in lines]}
        session = bundles.session(title=title, **session)
        _, data = bundles.make(session, conversation=title, files=files, branch=title)
        self.team.put(self.caller, data)
        assert not any(backlog.drain(self.team.store))
        return session

    def hits(self, text, **filters):
        return self.team.search(self.caller, text, **filters)

    def order(self, text, **filters):
        return [f"{hit.branch}:{hit.turn}" for hit in self.hits(text, **filters)]


@pytest.fixture
def ada(team):
    return Member(team, f"org{random.SystemRandom().getrandbits(40)}")


def test_a_question_finds_the_turn_with_its_rarest_words_and_says_what_it_lacks(ada):
    ada.talk("a", "Redis served stale rows, so it is gone", *FILLER)
    ada.talk("b", *(f"Warm the cache of page {n}" for n in range(9)))

    found = queries.search(ada.team.store, ada.caller, Query("Why did we drop the Redis cache?", 8))

    best = found.hits[0]
    assert (best.branch, best.turn, best.missing) == ("a", 1, ["drop", "cache"])
    assert (best.partial, found.loose) == (True, True)
    assert [hit.score for hit in found.hits] == sorted((x.score for x in found.hits), reverse=True)
    assert [(hit.partial, hit.missing) for hit in ada.hits("stale Redis")] == [(False, [])]


def test_neighbours_count_for_more_than_the_conversation_and_that_for_more_than_nothing(ada):
    ada.talk("near", "About the uploader", "It needs a backoff", *FILLER)
    ada.talk("far", "About the uploader", *FILLER, "It needs a backoff")
    ada.talk("none", *FILLER, "It needs a backoff")

    order = ada.order("does the uploader need a backoff?")

    assert order.index("near:2") < order.index("far:14") < order.index("none:13")


def test_a_question_also_finds_a_reply_that_has_none_of_its_words(ada):
    ada.talk("a", "Which broker should we pick?", "Take NATS", *FILLER)

    assert ada.order("which broker did we choose?") == ["a:1", "a:2"]
    assert ada.order("broker choice") == ada.order("which broker did we pick?") == ["a:1"]


@pytest.mark.parametrize(
    ("query", "exact", "scattered"),
    [
        ("pool is exhausted", "the pool is exhausted", "Exhausted pool, exhausted pool"),
        ("getUserName", "getUserName()", "Get user name, get user name"),
        ("get_user_name", "get_user_name()", "Get user name, get user name"),
        ("KeyError: 'name'", "KeyError: 'name'", "Name the KeyError"),
        ("连接池 耗尽", "连接池耗尽了", "耗尽了连接池"),
    ],
)
def test_an_exact_match_deep_in_old_output_comes_first(ada, query, exact, scattered):
    ada.talk("old", ("Run it", f"{'noise ' * 3000}\n{exact}"))
    ada.talk("new", *[scattered] * 3)

    best = ada.hits(query)[0]

    assert (best.branch, best.found_in, best.partial) == ("old", "output", False)
    assert exact in best.snippet


def test_an_earlier_asking_of_a_question_does_not_hide_its_answer(ada):
    ada.talk("answer", "Redis served stale rows", *FILLER)
    ada.talk("asked", "Why did we drop the Redis cache?")

    assert ada.order("why did we drop the redis cache") == ["asked:1", "answer:1"]
    assert ada.order("drop the redis cache") == ["asked:1", "answer:1"]
    assert ada.order("redis cache") == ["asked:1"]


def test_an_old_turn_is_not_cut_off_by_thousands_of_newer_ones(ada):
    ada.talk("old", "The timeout was a slow resolver")
    ada.talk("new", *[f"A resolver {'and so on ' * 20} or a timeout"] * 2100)

    assert ada.order("timeout")[0] == ada.order("resolver timeout")[0] == "old:1"


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("What did Mara buy?", "Mara bought paint"),
        ("What is Mara's kiln?", "Mara has a kiln"),
        ("Why didn\u2019t the children swim?", "One child swam"),
        ("any glaze-specific kiln trouble?", "Trouble with the glaze in that kiln"),
        ("OSError in /home/bob/app/kiln.py:33", "OSError in /srv/kiln.py"),
        ("为什么我们放弃了Redis缓存", "Redis 的缓存已经放弃"),
    ],
)
def test_a_question_need_not_spell_its_words_as_the_turn_does(ada, question, said):
    ada.talk("a", said)
    ada.talk("b", "Mara called", *FILLER)

    assert ada.order(question)[0] == "a:1"


def test_a_turn_of_many_passages_does_not_crowd_out_others(ada, monkeypatch):
    monkeypatch.setattr(passages, "PASSAGE_LENGTH", 300)
    ada.talk("short", ("Run it", f"{'noise ' * 40} walrus"))
    ada.talk("long", "walrus " * 3000)

    assert ada.order("walrus") == ["long:1", "short:1"]


def test_a_month_in_the_question_prefers_turns_of_that_month(ada):
    ada.talk("spring", "We upgraded the kernel", time="2026-05-08T12:00:00Z")
    ada.talk("autumn", "We upgraded the kernel", time="2026-10-08T12:00:00Z")

    hits = ada.hits("which kernel upgrade was in May?")

    assert [(hit.branch, hit.missing) for hit in hits] == [("spring", []), ("autumn", ["may"])]


def test_a_snippet_shows_a_word_that_was_typed_without_its_accents(ada):
    ada.talk("a", ("Run it", f"{'İ noise ' * 99} Müller"))

    assert ada.hits("muller")[0].snippet.endswith("Müller")


@pytest.mark.parametrize(
    "query", ["zxqv blorft", "why did the florb snargle?", "marmalade giraffe module sonnet", "a-9"]
)
def test_nonsense_finds_nothing(ada, query):
    ada.talk("a", "Why did the build fail?", *FILLER)

    assert ada.hits(query) == []


def test_a_title_or_a_note_is_a_hit_unless_a_turn_says_the_same(ada):
    session = ada.talk("okapi-import", "Read the walrus file", "Now stop", name="Café ordering")
    ada.team.note(ada.caller, session, "Gave up on the walrus: getLicence 许可证 forbids it")

    def found(text):
        return [(hit.label, hit.turn) for hit in ada.hits(text)]

    assert found("okapi") == found("cafe orders") == [("title", 1)]
    assert found("forbidding licences") == found("许可") == [("note", 2)]
    assert found("walrus") == [(None, 1)]
    assert "forbids it" in ada.hits("forbids")[0].snippet
    assert ada.hits("okapi", harness="codex") == ada.hits("forbids", until="2001") == []


def test_a_note_lifts_its_sessions_turns(ada):
    noted = ada.talk("a", "Add a cache", "Bye")
    ada.talk("b", "Add a cache", "Bye")
    ada.team.note(ada.caller, noted, "Stale rows")

    turns = [hit for hit in ada.hits("stale cache") if not hit.label]

    assert [(hit.branch, hit.partial) for hit in turns] == [("a", False), ("b", True)]


def test_a_note_with_no_conversation_is_found(ada):
    session = bundles.session(title="spike")
    ada.team.note(ada.caller, session, "The vendor has no sandbox")

    [hit] = ada.hits("vendor sandbox")

    assert (hit.label, hit.trace, hit.session, hit.branch) == ("note", None, session.id, "spike")
    assert ada.hits("vendor", repository="elsewhere") == ada.hits("vendor", model="opus") == []


def test_nothing_that_the_caller_cannot_read_changes_a_hit_or_its_score(ada):
    rng, vocabulary = random.Random(16), [f"{x}{y}oo" for x in "bdk" for y in "lrwj"]

    def sentences(count, words):
        return [" ".join(rng.choices(words, k=rng.randint(1, 9))) for _ in range(count)]

    for n in range(3):
        session = ada.talk(f"t{n}", *sentences(8, vocabulary))
        ada.team.note(ada.caller, session, *sentences(1, vocabulary))
    asked = [*sentences(12, [*vocabulary, "hidden", "blo"]), "hidden", "blo", "bloo-hidden"]
    before = [ada.hits(text) for text in asked]

    hidden = [*vocabulary[:3], "hidden", "blo", "bloo-hidden"]
    colleague, rival = Member(ada.team, ada.organization, "bob"), Member(ada.team, "rival", "eve")
    for other, visibility in ((colleague, "private"), (rival, "organization")):
        session = other.talk("hidden-bloo", *sentences(60, hidden), visibility=visibility)
        ada.team.note(other.caller, session, "hidden bloo broo")

    assert [ada.hits(text) for text in asked] == before
    assert sum(map(bool, before)) > 10
    assert colleague.hits("hidden")
