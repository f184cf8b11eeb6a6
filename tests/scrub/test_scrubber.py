import json
import random
import stat
import tracemalloc
from urllib.parse import quote, quote_plus

import pytest

from tests.scrub import corpus, fakes
from tests.scrub.corpus import record, scrub
from wind.scrub import finder, matcher, windows
from wind.scrub.scrubber import Scrubber
from wind.util import files
from wind.util.errors import WindError


@pytest.fixture
def rng():
    return random.Random(7)


@pytest.fixture
def token(rng):
    return fakes.shaped(rng, "ghp_{a36}")


def run(scrubber, *blocks):
    return b"".join(scrubber.blocks(blocks))


def test_the_marker_names_the_kind_and_nothing_else(token):
    assert scrub(f"GH_TOKEN={token} ok") == "GH_TOKEN=[REDACTED:github-token] ok"


def test_redactions_count_distinct_secrets(rng, token):
    scrubber, key = Scrubber(), fakes.pem(rng)
    scrub(record(f"{token} {token} {fakes.shaped(rng, 'ghp_{a36}')}\n{key}"), scrubber)
    scrubber.text(f"{key}\n{token} {fakes.b64(token)}")
    assert scrubber.redactions == {"github-token": 2, "private-key": 1}


def test_learning_alone_removes_nothing(token):
    scrubber = Scrubber()
    scrubber.learn([token.encode()])
    assert scrubber.redactions == {}


def test_a_recognised_value_also_goes_where_it_stands_bare(rng):
    secret, scrubber = fakes.chosen(rng) + "x9", Scrubber()
    first, second = record(f"try {secret} then").encode(), record(f"DB_PASSWORD={secret}").encode()
    scrubber.learn([first])
    scrubber.learn([second])
    assert run(scrubber, first) == record("try [REDACTED:password] then").encode()
    assert run(scrubber, second) == record("DB_PASSWORD=[REDACTED:password]").encode()
    assert scrubber.redactions == {"password": 1}


def test_a_recognised_word_is_not_chased():
    assert scrub("DB_PASSWORD=postgres\nstart postgres") == (
        "DB_PASSWORD=[REDACTED:password]\nstart postgres"
    )


def test_bytes_that_changed_since_learning_are_scanned_again(token):
    scrubber = Scrubber()
    scrubber.learn([b"x" * len(token)])
    assert run(scrubber, token.encode()) == b"[REDACTED:github-token]"


SPELLINGS = {
    "itself": str,
    "json": lambda value: json.dumps(value)[1:-1],
    "json, four deep": lambda value: json.dumps(json.dumps(json.dumps(json.dumps(value))))[15:-15],
    "url": lambda value: quote(value, safe=""),
    "url, twice": lambda value: quote(quote(value, safe="")),
    "form": quote_plus,
    "base64": fakes.b64,
    "base64, url-safe": lambda value: fakes.b64(value, url=True),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    "value",
    ["plum-tuesday-41", 'p@ss "w/o" \\r&d=7?', "naïve-пароль-🚀-7", "one two\nthree 4 five"],
)
def test_a_known_value_goes_in_any_spelling(value, spelling):
    scrubber, text = Scrubber(known=[value, "never-seen-99"]), f"< {SPELLINGS[spelling](value)} >"
    assert scrubber.text(text) == "< [REDACTED:known-value] >" or "\n" in text
    assert scrub(record(text), scrubber) == record("< [REDACTED:known-value] >")
    assert scrubber.known_found == {value}
    assert scrubber.redactions == {"known-value": 1}


@pytest.mark.parametrize("prefix", ["a", "ab", "abc"])
def test_a_known_value_goes_from_within_base64(prefix):
    output = Scrubber(known=["plum-tuesday-41"]).text(fakes.b64(f"{prefix}plum-tuesday-41"))
    assert len(corpus.MARKER.sub("", output)) <= 4


def test_a_known_value_goes_though_colour_splits_it():
    text = "\x1b[31mplum\x1b[0m-tuesday-41."
    assert Scrubber(known=["plum-tuesday-41"]).text(text) == "\x1b[31m[REDACTED:known-value]."


def test_each_line_of_a_known_value_goes_behind_line_numbers(rng):
    lines = [fakes.shaped(rng, "{a40}") for _ in range(3)]
    output = Scrubber(known=["\n".join(lines)]).text(f"2→{lines[1]}\n3→{lines[2]}")
    assert output == "2→[REDACTED:known-value]\n3→[REDACTED:known-value]"


def test_a_known_value_is_found_when_a_rule_cuts_it_too(token):
    scrubber = Scrubber(known=[token])
    assert scrubber.text(token) == "[REDACTED:github-token]"
    assert (scrubber.known_found, scrubber.redactions) == ({token}, {"github-token": 1})


def test_known_values_spare_the_structure_of_a_transcript(rng):
    session = fakes.shaped(rng, "{uuid}")
    line = {
        "type": "assistant",
        "sessionId": session,
        "timestamp": "2026-01-05T09:00:00Z",
        "message": {"role": "user", "model": "claude-opus-5-6", "usage": {"input_tokens": 482913}},
    }
    known = ["assistant", "user", "message", "usage", "opus", "claude-opus-5-6", "482913", "2026"]
    scrubber = Scrubber(known=[*known, session, "tokens", "t"])
    output = json.loads(scrubber.text(json.dumps({**line, "text": f"482913 {session} username"})))
    assert output == {**line, "text": "[REDACTED:known-value] [REDACTED:known-value] username"}


@pytest.mark.parametrize("start", ["n", "u00e9", "00e9", "9"])
def test_a_value_that_begins_inside_an_escape_leaves_json_valid(start):
    line = json.dumps({"a": "\nplum-tuesday-41 éplum-tuesday-41"})
    output = Scrubber(known=[start + "plum-tuesday-41"]).text(line)
    assert json.loads(output)["a"].count("[REDACTED:known-value]") == 1


def test_a_long_known_value_goes_in_base64(rng):
    value = fakes.shaped(rng, "{a3000}")
    assert Scrubber(known=[value]).text(fakes.b64(value)) == "[REDACTED:known-value]"


KEYS = ["sk-1234", "my-proxy-key", "4821", "482913570", "changeme", "abc", "<your key>", "p@ss/1"]


@pytest.mark.parametrize("key", KEYS)
def test_a_key_goes_whatever_its_shape_and_is_not_given_out(key):
    scrubber = Scrubber(keys=[key], known=[key, f"Bearer {key}"])
    for spell in SPELLINGS.values():
        output = scrub(record(f"refused {spell(key)} today"), scrubber)
        assert output == record("refused [REDACTED:known-value] today")
    assert key not in scrubber.text(f'API_KEY={key}\nBearer {key}\n{{"api_key": {key}}}')
    assert scrubber.known_found == scrubber.learned == set()


def test_a_key_goes_from_a_transcripts_structure_unless_it_is_a_word():
    line = json.dumps({"role": "user", "sk-1234": 1, "name": "sk-1234", "model": "sk-1234"})
    output = Scrubber(keys=["sk-1234", "user"]).text(line)
    assert output == line.replace("sk-1234", "[REDACTED:known-value]")


def test_a_tiny_key_goes_only_where_it_is_called_a_key():
    text = "x = max(x, box) in a text; API_KEY=xy; API_KEY="
    assert Scrubber(keys=["x", ""]).text(text + "x") == text + "[REDACTED:known-value]"


def test_no_part_or_wrapping_of_a_key_is_given_out(rng, token):
    key, other = f"{token}.{fakes.key(rng)}", fakes.shaped(rng, "{a30}")
    scrubber = Scrubber(keys=[key], known=[f"{other}:{key}"])
    scrubber.text(f"{key} Authorization: Basic {fakes.b64('ada:' + key)} {other}:{key}")
    assert (scrubber.learned, scrubber.known_found) == (set(), {f"{other}:"})


def test_allowed_values_stay(rng, token):
    url = f"postgres://app:{fakes.chosen(rng)}@db/app"
    scrubber = Scrubber(allowed=[token, url, "plum-tuesday-41"], known=["plum-tuesday-41"])
    text = record(f"TOKEN={token} {url} plum-tuesday-41")
    assert scrub(text, scrubber) == text
    assert scrubber.text(token + "9") == "[REDACTED:github-token]"


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"\bACME-\d+\b", "a\nACME-12\tACME-3x", "a\n[REDACTED:custom]\tACME-3x"),
        (r"badge=(\S+)", "badge=ab\nnext", "badge=[REDACTED:custom]\nnext"),
        (r'^id "(.*)"$', 'x\nid "a b"\ny', 'x\nid "[REDACTED:custom]"\ny'),
        (r"^note: .*", "note: all of it", "[REDACTED:custom]"),
        (r"Zoë\d", "is Zoë7", "is [REDACTED:custom]"),
        (r"ab?c|xyz", "one\nxyz ac", "one\n[REDACTED:custom] [REDACTED:custom]"),
        (r"(?i)abc?\d", "one\nAB1", "one\n[REDACTED:custom]"),
        (r"[A-Z]{2}\s\d$", "AB\t1\nAB 12", "[REDACTED:custom]\nAB 12"),
        (r"q*", "nothing", "nothing"),
    ],
)
@pytest.mark.parametrize("depth", range(4))
def test_extra_patterns_read_json_as_its_text(pattern, text, expected, depth):
    for _ in range(depth):
        text, expected = (json.dumps({"a": each, "b": 1}) for each in (text, expected))
    assert Scrubber(patterns=[pattern]).text(text) == expected


def test_an_extra_pattern_can_name_a_json_key():
    scrubber = Scrubber(patterns=[r'"badge": ?"?(\w+)'])
    output = scrubber.text('{"badge":"ab","c":{"badge":12}}')
    assert json.loads(output) == {"badge": "[REDACTED:custom]", "c": {"badge": "[REDACTED:custom]"}}


def test_a_bad_pattern_is_named():
    with pytest.raises(WindError, match=r"\(\?<=a\)b"):
        Scrubber(patterns=["fine", "(?<=a)b"])


@pytest.mark.parametrize(
    "form",
    [
        b'{"a":"\\ud83d %s"}\n',
        b"\xff\xfe %s \xc3\n",
        b'{"torn":"%s',
        b"[" * 200_000 + b'"%s"' + b"]" * 200_000,
        b"\x89PNG\r\n\x00\x00%s\x00",
        b'\xef\xbb\xbf{"a":"%s"}\r\n',
    ],
    ids=["half an emoji", "not utf-8", "torn", "deep", "binary", "bom"],
)
def test_odd_input_is_scrubbed_and_otherwise_kept(form, token):
    assert run(Scrubber(), form % token.encode()) == form % b"[REDACTED:github-token]"


@pytest.mark.parametrize("odd", ["\ud83d", "\udcff", "\udcc3\udca9"])
def test_text_may_hold_surrogates(odd, token):
    assert Scrubber().text(f"{odd} {token}") == f"{odd} [REDACTED:github-token]"


def test_secrets_of_many_lines_go_across_any_edge(rng):
    text = "\n".join(
        [
            fakes.pem(rng, size=150),
            f"password: |\n  {fakes.password(rng)}",
            f"- name: API_TOKEN\n  value: {fakes.key(rng)}",
            f"data:\n  url: {fakes.b64(fakes.password(rng))}\nkind: Secret\n",
        ]
    )
    expected, lines = scrub(text).encode(), text.encode().splitlines(keepends=True)
    filler = b"filler line\n" * (windows.LEAST // 10)
    assert expected.count(b"[REDACTED") == 7
    for edge in range(1, len(lines)):
        blocks = filler + b"".join(lines[:edge]), b"".join(lines[edge:]) + filler
        assert run(Scrubber(), *blocks) == filler + expected + filler
    assert run(Scrubber(), *lines) == expected


@pytest.mark.parametrize("length", [40, 3 * windows.CONTEXT])
def test_a_token_goes_across_the_edge_of_a_window_in_one_line(rng, length):
    token = fakes.shaped(rng, f"sk-ant-{{a{length}}}").encode()
    for before in (windows.MOST - 20, windows.MOST - 3, windows.MOST):
        form = b'"' + b" " * before + b"%s" + b" " * 100 + b'"\n'
        assert run(Scrubber(), form % token) == form % b"[REDACTED:anthropic-key]"


def test_a_long_line_is_copied_only_to_write_it(token):
    line, scrubber = b'{"a":"%s %s"}\n' % (b"ab " * 10_000_000, token.encode()), Scrubber()
    tracemalloc.start()
    [output] = scrubber.blocks([line])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.endswith(b'[REDACTED:github-token]"}\n')
    assert peak < 1.3 * len(line)


def test_a_failure_lets_nothing_through(monkeypatch, token):
    scrubber = Scrubber()
    monkeypatch.setattr(matcher.Matcher, "hits", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        next(scrubber.blocks([token.encode()]))


def fresh(cache, **options):
    finder.shared_finder.cache_clear()
    return Scrubber(cache=cache, **options)


def test_the_cache_is_private_and_spares_compiling(tmp_path, monkeypatch, token):
    cache = tmp_path / "new" / "cache"
    fresh(cache, known=["plum-tuesday-41"]).text("plum-tuesday-41")
    assert {stat.S_IMODE(path.stat().st_mode) for path in cache.iterdir()} == {0o600}
    assert not any(b"tuesday" in path.read_bytes() for path in cache.iterdir())
    monkeypatch.setattr(matcher, "compiled", None)
    scrubber = fresh(cache)
    monkeypatch.undo()
    assert scrubber.text(token) == "[REDACTED:github-token]"


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-99] + b"x" * 99])
def test_a_damaged_cache_is_rebuilt(tmp_path, damage, token):
    fresh(tmp_path)
    for path in tmp_path.iterdir():
        files.write(path, damage(path.read_bytes()))
    assert fresh(tmp_path).text(token) == "[REDACTED:github-token]"


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, token):
    (tmp_path / "file").touch()
    assert fresh(tmp_path / "file" / "cache").text(token) == "[REDACTED:github-token]"


def test_other_rules_are_never_taken_from_the_cache(tmp_path):
    matcher.cached([b"old"], tmp_path, starts=False)
    assert matcher.cached([b"new"], tmp_path, starts=False).hits(b"old new") == [(0, 7, 0)]


def test_a_value_that_only_the_classifier_found_goes_where_it_stands_bare_too():
    value = fakes.shaped(random.Random(1), "{a6}Qx7{a11}")
    dump = f'(main.Login) {{\n Password: (string) (len=20) "{value}"\n}}\n'
    scrubber = Scrubber()
    blocks = [dump.encode() + b"\n" * 9, f"Now trying {value} there.\n".encode()]
    scrubber.learn(blocks)

    assert value.encode() not in b"".join(scrubber.blocks(blocks))
