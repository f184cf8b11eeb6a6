import json
import random

import pytest
import re2

from wind.scrub.prefilter import required_part

ATOMS = [*"ab-1 .é", r"\d", r"\s", r"\.", r"\\", '"', "[a-b]", "[^a]", '[a"]', r"\x61", r"\pL"]
COUNTS = ["", "", "", "?", "*", "+", "+?", "{2}", "{0,2}"]


def pattern(rng, depth=0):
    def part():
        if rng.random() < 0.1:
            return rng.choice(["^", "$", r"\b", "(?i)"])
        nested = depth < 2 and rng.random() < 0.2
        atom = rng.choice(["(", "(?:"]) + pattern(rng, depth + 1) + ")" if nested else None
        return (atom or rng.choice(ATOMS)) + rng.choice(COUNTS)

    lengths = [rng.randint(1, 4) for _ in range(rng.choice([1, 1, 2]))]
    return "|".join("".join(part() for _ in range(length)) for length in lengths)


def test_whatever_matches_a_pattern_holds_its_core_even_as_json():
    rng, matches = random.Random(3), 0
    texts = ["".join(rng.choices('aabbAB1-. "\\\né', k=8)) for _ in range(40)]
    for source in (pattern(rng) for _ in range(500)):
        if found := required_part(source):
            whole, part = re2.compile(f"(?m){source}"), re2.compile(f"(?i){found}")
            for text in filter(whole.search, texts):
                assert part.search(json.dumps(json.dumps(text))), (source, text)
                matches += 1
    assert matches > 500


@pytest.mark.parametrize(
    "source",
    [
        r"ACME-\d+|CORP_\w{8}",
        r"\b[A-Z]{3}-\d{9}\b",
        r"(?i)(?:acme|corp)\s+\S+",
        r'\S+ ?badge="(.*)"',
    ],
)
def test_a_usual_pattern_has_a_core_that_ordinary_text_lacks(source):
    assert not re2.search(f"(?i){required_part(source)}", '{"text": "Fix the 12 failing tests."}')
