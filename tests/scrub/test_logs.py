"""Texts with many secrets, which templates and the index of n-grams handle in bulk."""

import json
import random

import pytest

from tests.scrub import corpus, fakes
from tests.scrub.logs import LOGS, log_of
from tests.scrub.test_scrubber import SPELLINGS
from wind.scrub import finder, matcher, scrubber
from wind.scrub.classifier.review import Review
from wind.scrub.scrubber import Scrubber
from wind.util.errors import TooLarge


def lines(form, count=200):
    rng = random.Random(1)
    return "".join(fakes.shaped(rng, form) + "\n" for _ in range(count))


@pytest.mark.parametrize("quoted", [False, True])
@pytest.mark.parametrize("name", LOGS)
def test_a_log_loses_what_the_rules_alone_would_take(name, quoted, monkeypatch):
    text = log_of(LOGS[name], 110, quoted=quoted).decode()
    in_bulk = corpus.scrub(text)
    monkeypatch.setattr(finder, "_FIRST_BATCH", 10**9)
    assert in_bulk == corpus.scrub(text)


def test_most_lines_of_a_log_are_neither_read_nor_compiled(monkeypatch):
    instance, read, places = Scrubber(), finder.Finder.read, []
    monkeypatch.setattr(matcher, "compiled", None)
    monkeypatch.setattr(finder.Finder, "read", lambda *args: places.extend(args[2]) or read(*args))
    output = corpus.scrub(lines('{"token":"{a32}"}', 2000), instance)
    assert output == '{"token":"[REDACTED:token]"}\n' * 2000
    assert len(places) < 200


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ('{"cookie":"sid={a32}; n=1"}', '{"cookie":"sid=«{a32}»; n=1; auth=«{a32}»"}'),
        ('{"tokens":["{a32}"]}', '{"tokens":["«{a32}»","«{a32}»"]}'),
        ('token = "{a32}"}', 'token = "«{a32}»" + "«{a32}»"'),
        ('{"token":"{a32}"}', '{"token":"«{a32}-{a32}»"}'),
        ('{"token":"{a40}"}', '{"token":"«ghp_{a36}»"}'),
        ('{"token":"{a32}"}', '{"token":"yourTokenGoesRightHereInTheField"}'),
        ('{"token":"{a32}"}', '{"page_token":"⟨{a32}⟩"}'),
        ('{"a":"ghp_{a36}"}', '{"a":"abc_⟨{a36}⟩"}'),
        ('{"a":"redis://ada:{a20}@db/1"}', '{"a":"redis://ada:«{a20}@d{a9}»@db/1"}'),
        ('{"a":"password is pw4111 and is {a32}"}', '{"a":"password is pw4111 and is «{a32}»"}'),
    ],
)
def test_an_odd_line_of_a_log_is_scrubbed_as_it_would_be_alone(usual, odd):
    odd = corpus.fill(odd, random.Random(2)).text + "\n"
    assert corpus.scrub(lines(usual) + odd).endswith("\n" + corpus.scrub(odd))


def test_a_doubtful_value_of_a_log_does_not_spread(monkeypatch):
    monkeypatch.setattr(Review, "upheld", lambda _, findings: findings)
    text = lines('{"token":"checkout_flow_{d4}"}')
    last = json.loads(text.splitlines()[-1])["token"]
    assert corpus.scrub(f"{text}I ran {last}.").count(last) == 1


def test_an_allowed_value_stays_in_a_log():
    text = lines('{"token":"{a32}"}')
    last = json.loads(text.splitlines()[-1])["token"]
    assert last in corpus.scrub(text, Scrubber(allowed=[last]))


@pytest.mark.parametrize("source", ["known", "learned"])
@pytest.mark.parametrize(
    "shape", ["{a32}", "{b42}==", "{a5}!{a4}#{a5}", "{a3}!{a3}#{a3}@{d2}", "2026-01-{a9}-2026-01"]
)
def test_each_of_many_values_goes_in_any_spelling(shape, source):
    values = lines(shape, 40).split()
    instance = Scrubber(known=values if source == "known" else ())
    if source == "learned":
        instance.learn([json.dumps({"password": value}).encode() + b"\n" for value in values])
    filler = "on 2026-01-05\n" * 40
    for spell in SPELLINGS.values():
        output = instance.text(filler + "".join(f"< {spell(value)} >" for value in values))
        assert corpus.MARKER.sub("", output) == filler + "<  >" * len(values)
    assert instance.known_found == set(values if source == "known" else ())


@pytest.mark.parametrize("prefix", ["", "a", "ab"])
def test_each_of_many_values_goes_from_within_base64(prefix):
    values = lines("{a33}", 40).split()
    output = Scrubber(known=values).text(" ".join(fakes.b64(prefix + value) for value in values))
    assert output.count("[REDACTED") == len(values)


def test_a_value_goes_though_the_text_is_full_of_its_middle():
    value = "q7Z!checkout#K2w"
    instance = Scrubber(known=[*lines("{a32}", 40).split(), value])
    filler = "checkout\n" * 50
    assert instance.text(filler + value) == filler + "[REDACTED:known-value]"


def test_the_last_of_thousands_of_values_goes_where_it_stands_bare():
    text = lines('{"token":"{a32}"}', 6000)
    last = json.loads(text.splitlines()[-1])["token"]
    assert last not in corpus.scrub(f"try x{last}x\n{text}")


def test_a_value_goes_whole_where_a_rule_cuts_only_its_start():
    value = fakes.shaped(random.Random(3), "{a40}&rest=walnut")
    output = corpus.scrub(f'{{"password":"{value}"}}\n/v1?token={value}\n')
    assert "walnut" not in output


def test_a_very_long_value_goes_where_it_stands_bare():
    value = fakes.shaped(random.Random(4), "sk-ant-{a20000}")
    instance = Scrubber(known=[value[7:]])
    assert instance.text(f"< {value[7:]} >") == "< [REDACTED:known-value] >"
    assert corpus.scrub(f"TOKEN={value[7:]}\n< {value[7:]} >").endswith("< [REDACTED:token] >")


@pytest.mark.parametrize(
    ("start", "each"),
    [
        ("INSERT INTO users (id, password) VALUES ", "(1, '{a16}'),\n"),
        ("tokens = [", '"{a32}", '),
        ("tokens = [\n", '  "{a32}",\n'),
        ("secret: |\n", "  {a60}\n"),
        ("api_keys:\n", "  {w9}: {h32}\n"),
    ],
)
def test_a_long_run_of_secrets_goes_to_its_end(start, each):
    rng = random.Random(5)
    text = start + "".join(fakes.shaped(rng, each) for _ in range(1100))
    assert corpus.scrub(text).count("[REDACTED") >= 1098


def test_too_many_secrets_are_refused(monkeypatch):
    monkeypatch.setattr(scrubber, "MOST_LEARNED", 100)
    with pytest.raises(TooLarge, match="over 100 different secrets"):
        corpus.scrub(lines('{"token":"{a32}"}'))
