"""What the one default mode finds, on one store that the tests share."""

import json
import random

import pytest

from tests.support.person import Person
from tests.support.scripted import Claude
from tests.support.team import Team

TURNS = {
    "ticket": ("See POL-358 and POL-12", "Read."),
    "rust": ("Why is grammar::fa slow?", "It allocates."),
    "prose": ("We keep retrying failed uploads", "Added a backoff."),
    "chinese": ("请检查数据库连接池是否已经耗尽", "好的"),
    "japanese": ("ログイン画面が表示されません", "はい"),
    "korean": ("데이터베이스 연결이 끊어졌습니다", "네"),
    "camel": ("Rename it", "I renamed parseHTTPResponse and getUserName."),
    "snake": ("Tidy it", "Now load_config_file is in src/app/settings.py."),
    "accents": ("Le café est fermé", "Désolé."),
    "quote": ('He said "stray and left', "Odd."),
}
ERROR = "TypeError: unsupported operand type(s) for +: 'int' and 'NoneType'"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    with Person(tmp_path_factory.mktemp("corpus") / "ada") as ada:
        claude = Claude(ada, ada.up())
        for prompt, answer in TURNS.values():
            claude.turn(prompt, answer)
        claude.prompt("Run it").tool("pytest --lastfailed", f"\x1b[31mzebra\x1b[0m\n{ERROR}")
        claude.answer("Ran.").prompt("Dump it").spill("filler\n" * 90_000 + "needle at the end")
        claude.respond({"type": "thinking", "thinking": "unspoken"}).answer("Dumped.")
        claude.prompt("Read")
        lines = ["def tapir(", "    ibex=8080,", ")", "gnu", "yak"]
        claude.tool("read", "".join(f"{n:6}→{x}\n" for n, x in enumerate(lines, 403)) + "\nDone.")
        claude.tool("cat", "\n".join(f"{n:6}\t{x}" for n, x in enumerate(lines, 401)))
        claude.tool("psql", "1\ta\n7041\tb\n3\tc\n4\td\n5\te").tool("curl", "500→502 at noon")
        claude.answer("Seen.")
        claude.prompt("List").tool("ls", "backoff " + "other " * 500).subagent("Dig", "okapi")
        claude.answer("Listed.").end().person.settle()
        yield ada


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def search(request, corpus, places, tmp_path_factory):
    [path] = corpus.wind_home.glob("store/blobs/*/*/*.zip")
    team = Team(places(request.param, tmp_path_factory.mktemp("matching") / "store"))
    ada = team.member("ada")
    team.put(ada, path.read_bytes())
    names = [*TURNS, "error", "spill", "file", "listing"]

    def run(text, **filters):
        return [names[hit.turn - 1] for hit in team.search(ada, text, **filters)]

    return run


@pytest.mark.parametrize(
    ("query", "turn"),
    [
        ("POL-358", "ticket"),
        ("grammar::fa", "rust"),
        ("upload retry", "prose"),
        ("how do we retry an upload?", "prose"),
        ("库连接池", "chinese"),
        ("池", "chinese"),
        ("画面", "japanese"),
        ("ﾛｸﾞｲﾝ", "japanese"),
        ("연결", "korean"),
        ("user name", "camel"),
        ("getusername", "camel"),
        ("get_user_name", "camel"),
        ("HTTPResponse", "camel"),
        ("config", "snake"),
        ("loadConfigFile", "snake"),
        ("app/settings.py", "snake"),
        ("cafe", "accents"),
        ('"stray', "quote"),
        ("--lastfailed", "error"),
        ("lastfai", "error"),
        ("zebra", "error"),
        (ERROR, "error"),
        (f"{ERROR} elsewhere.py", "error"),
        ("needle", "spill"),
        ("filler", "spill"),
        ("filler_needle", "spill"),
        ("okapi", "listing"),
        ("8080", "file"),
        ("tapir_ibex", "file"),
        ("gnu_yak", "file"),
        ("7041", "file"),
        ("500", "file"),
    ],
)
def test_a_query_finds_its_turn_once(search, query, turn):
    assert search(query) == [turn]


@pytest.mark.parametrize(
    "query", ["POL-359", "连接库", "unspoken", "needle_filler", "404", '"', "*", ""]
)
def test_a_query_finds_nothing(search, query):
    assert search(query) == []


def test_what_was_said_outranks_what_a_tool_printed(search):
    assert search("backoff") == ["prose", "listing"]


def test_no_query_is_a_syntax_error(search):
    rng = random.Random(4)
    pieces = [
        *"\"'()*:^{}+-,.\\%_\0 ",
        "AND",
        "OR",
        "NOT",
        "NEAR",
        "prompt",
        "池",
        "\u0301",
        "²",
        "🚀",
    ]

    for _ in range(120):
        noise = "".join(rng.choices(pieces, k=rng.randint(1, 8)))
        assert search(f"unsupported operand zebra {noise}")[0] == "error"


@pytest.mark.parametrize(
    ("option", "fits", "misses"),
    [
        ("--person", "ADA", "bob"),
        ("--model", "opus", "%"),
        ("--repo", "", "elsewhere"),
        ("--since", "1h", "2999-01-01"),
        ("--until", "2999-01-01", "2d"),
    ],
)
def test_filters(corpus, option, fits, misses):
    fits = fits or corpus.git("rev-parse", "HEAD")[:8]

    found = [corpus.json("search", "zebra", option, value)["hits"] for value in (fits, misses)]

    assert list(map(len, found)) == [1, 0]


def test_a_hit_says_who_when_where_and_how_to_open_it(corpus):
    printed = corpus.wind("search", "unsupported", "operand", "--agent", "claude").stdout

    about, *snippet, conclusion, command = printed.splitlines()
    snippet = " ".join(map(str.strip, snippet))
    assert conclusion == "   concluded: Ran."
    assert max(map(len, printed.splitlines())) <= 80
    assert all(part in about for part in (corpus.email, "fix-login", "20"))
    assert (ERROR in snippet, "\x1b" in snippet) == (True, False)
    opened = corpus.wind(*command.split()[1:]).stdout
    assert ("> Run it" in opened, "Dump it" in opened) == (True, False)


def test_a_weak_hit_says_that_it_is_partial(corpus):
    question = "why do uploads stall?"

    printed, found = corpus.wind("search", question).stdout, corpus.json("search", question)

    assert ("partial match" in printed, "lacks: stall" in printed) == (True, True)
    assert (found["hits"][0]["partial"], found["hits"][0]["missing"]) == (True, ["stall"])
    assert "partial" not in corpus.wind("search", "failed upload").stdout


def test_output_is_bounded_and_bad_input_is_named(corpus):
    assert len(corpus.wind("search", "filler", "--limit", "9999").stdout) < 1000
    assert json.loads(corpus.wind("search", "--json", "--", '-"').stdout)["hits"] == []
    assert "at most" in corpus.fails("search", "word " * 1000)
    assert "not a date" in corpus.fails("search", "x", "--since", "01/02/2026")
    assert "unknown agent" in corpus.fails("search", "x", "--agent", "nobody")
