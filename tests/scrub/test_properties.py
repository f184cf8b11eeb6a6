import json
import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scrub import corpus, fakes
from tests.scrub.corpus import HARMLESS, SECRETS
from wind.scrub import finder
from wind.scrub.rules import assignments, calls, pairs, tokens
from wind.scrub.rules.providers import TOKENS
from wind.scrub.scrubber import Scrubber

seeded = settings(max_examples=300)

CASES = [case.text for name in SECRETS + HARMLESS for case in corpus.cases(name, seed=5)[::3]]
PUNCTUATION = [*"\"'`\\ \n\t,:={}[]<>&;@é\x1b", "\\n", "\\u0022", "\x1b[0m", "password", "token="]
cases = st.integers(0, len(CASES) - 1).map(lambda index: CASES[index])
pieces = st.one_of(
    cases,
    st.sampled_from(PUNCTUATION),
    st.tuples(cases, st.integers(0, 60)).map(lambda cut: cut[0][: cut[1]]),
    st.text(max_size=6),
)
texts = st.lists(pieces, max_size=5).map("".join)
documents = st.recursive(
    texts | st.integers() | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["password", "key", "value"]) | texts, inner, max_size=3)
        | inner.map(json.dumps)
    ),
    max_leaves=6,
)
PATTERNS = [r"\d+", r"\\.", r'".', r"[^a]{7}", r"(?s)e.*", r"u00", r'":(.{3})']


@settings(seeded, max_examples=120)
@given(st.lists(documents, min_size=1, max_size=3), st.booleans(), st.sampled_from(PATTERNS), texts)
def test_json_lines_stay_json_lines(values, ascii_only, pattern, known):
    text = "".join(json.dumps({"v": value}, ensure_ascii=ascii_only) + "\n" for value in values)
    for scrubber in (Scrubber(), Scrubber(patterns=[pattern], known=[known, text[3:19]])):
        lines = corpus.scrub(text, scrubber).split("\n")
        assert len([json.loads(line) for line in lines[:-1]]) == len(values)


@seeded
@given(st.one_of(texts, documents.map(json.dumps)))
def test_scrubbing_twice_equals_once(text):
    once = corpus.scrub(text)
    assert corpus.scrub(once) == once
    assert once.count("\n") == text.count("\n")


@seeded
@given(st.binary(max_size=200) | st.text().map(json.dumps).map(str.encode))
def test_clean_input_is_unchanged(data):
    assert b"".join(Scrubber().blocks([data])) == data


@seeded
@given(texts, texts, st.integers(0, 6))
def test_a_token_goes_whatever_is_around_it(before, after, depth):
    token = fakes.shaped(random.Random(depth), "ghp_{a36}")
    text = f"{before} {token} {after}"
    for _ in range(depth):
        text = json.dumps([text])
    assert token[4:] not in corpus.scrub(text)


@seeded
@given(st.lists(texts, max_size=3))
def test_learning_from_one_block_changes_nothing(parts):
    data, taught = "\n".join(parts).encode(), Scrubber()
    taught.learn([data])
    assert list(taught.blocks([data])) == list(Scrubber().blocks([data]))


def covered(cuts):
    return {at for cut in cuts for at in range(cut.start, cut.end)}


def test_the_prefilter_agrees_with_an_exhaustive_scan():
    """Token rules are tried at every offset, and rules for names at the start of every word."""
    scanner = finder.shared_finder(None)
    by_name = {assignments._read, calls._read_named, pairs._read_element}
    whole_shapes = {rule: rule.read.args[1].source for rule in tokens.RULES[: len(TOKENS)]}
    starts = [
        re.compile(b"(?=%s)" % whole_shapes.get(rule, rule.trigger)) for rule in scanner.rules
    ]
    named = {rule.read: index for index, rule in enumerate(scanner.rules) if rule.read in by_name}
    rng = random.Random(6)
    for case in CASES:
        text = scanner.view(rng.choice(list(corpus.SETTINGS.values()))(case).encode()).text
        words = [word.start() for word in re.finditer(rb"[A-Za-z]+", text[:400])]
        places = {(index, at) for index in named.values() for at in words}
        for index, start in enumerate(starts):
            places |= {(index, found.start()) for found in start.finditer(text)}
        exhaustive = [finding.cut for finding in scanner.read(text, places, {})]
        triggered = scanner.read(text, scanner.places(text, scanner.hits(text)[0]), {})
        assert covered(exhaustive) == covered(finding.cut for finding in triggered), case
