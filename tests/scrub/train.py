"""Makes the classifier's weights from the labelled cases, and from ordinary source.

uv pip install --python .venv/bin/python --editable '.[train]'
.venv/bin/python -m tests.scrub.train
"""

import random
import re
import sysconfig
from collections import Counter, defaultdict
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.scrub import corpus
from wind.scrub.classifier import candidates, context, features, model
from wind.scrub.classifier.regression import SCALE
from wind.scrub.finder import shared_finder
from wind.scrub.syntax import unescaped

LEAST_CASES = 3  # That have a feature, for it to get a weight.
LEAST_WEIGHT = 3
FIT = 0.3  # The inverse of the strength of regularization.
MOST_FROM_A_FILE = 12
TUNED = b"tuned"
# The standard library, and the installed packages.
PYTHON_SOURCE = (Path(sysconfig.get_path("stdlib")), Path(pytest.__file__).parents[1])


class Example(NamedTuple):
    source: str
    features: set[bytes]
    is_secret: bool


def judged(text, *, everywhere):
    """Yield each value that the classifier could be asked about, and the rules that cut it."""
    finder = shared_finder(None)
    text = finder.view(text.encode(errors="replace")).text
    hits, hints = finder.hits(text)
    spans = defaultdict(set)
    findings = list(finder.read(text, finder.places(text, hits), {}))
    for rule, _, cut in findings:
        if rule in finder.guessing:
            spans[cut.start, cut.end].add(finder.guessing[rule])
    tokens = finder.odd_tokens(text, range(0, len(text), 100) if everywhere else hints)
    for start, end in (span for at, _ in tokens for span in candidates.starting_at(text, at)):
        if not any(one.cut.start < end and start < one.cut.end for one in findings):
            spans[start, end] = set()
    for (start, end), families in spans.items():
        yield unescaped(text[start:end]), context.of(text, start, end), families


def from_cases(templates, neighbours, *, tuned):
    """Each case alone, in a setting, and between two harmless others, as real output has it.

    Cases that the rules are `tuned` on say nothing of how far a rule can be trusted.
    """
    rng, settings = random.Random(1), cycle(corpus.SETTINGS.values())
    for template in templates:
        between = "⏎".join([rng.choice(neighbours), template, rng.choice(neighbours)])
        varied = re.sub("«(?:pw|chosen)»", "«personal»", template)
        variants = [(template, "plain"), (varied, "after a newline"), (varied, None)]
        for text, setting in [*variants, (between, "json")]:
            case = corpus.fill(text, rng)
            wrapped = (corpus.SETTINGS[setting] if setting else next(settings))(case.text)
            for value, around, families in judged(wrapped, everywhere=True):
                is_secret = any(overlaps(value, secret.encode()) for secret in case.secrets)
                rules = {TUNED} if tuned else features.of_rules(value, families)
                yield Example(template, features.of(value, around) | rules, is_secret)


def overlaps(value, secret):
    return value in secret or secret in value or value[:8] in secret or value[-8:] in secret


def from_source(root):
    """Whatever no rule cuts in ordinary source is taken to be harmless."""
    seen = set()
    for path in sorted([*root.rglob("*.py"), *root.rglob("*.js")]):
        if "site-packages" not in path.relative_to(root).parts:
            found = judged(corpus.record(path.read_text(errors="replace")), everywhere=False)
            new = {x: around for x, around, rules in found if not rules and x not in seen}
            seen.update(new)
            for value, around in list(new.items())[:MOST_FROM_A_FILE]:
                yield Example("", features.of(value, around) | features.of_rules(value, ()), False)


def common_features(examples):
    sources = defaultdict(set)
    for example in examples:
        for feature in example.features:
            sources[feature].add(example.source)
    return {feature for feature, its in sources.items() if len(its) >= LEAST_CASES}


def fit(described, are_secrets):
    """Return a weight for each feature, given each example's features."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    columns = DictVectorizer()
    rows = columns.fit_transform(Counter(x.decode("latin-1") for x in one) for one in described)
    regression = LogisticRegression(C=FIT, fit_intercept=False, max_iter=1000)
    regression.fit(rows, are_secrets)
    pairs = zip(columns.feature_names_, regression.coef_[0], strict=True)
    weights = {name.encode("latin-1"): round(weight * SCALE) for name, weight in pairs}
    return {name: weight for name, weight in weights.items() if abs(weight) >= LEAST_WEIGHT}


def main():
    tuned, untuned = map(corpus.templates_in, (corpus.CASES, corpus.UNTUNED))
    neighbours = [one for one in tuned if not corpus.SLOT.search(one)]
    examples = [
        *from_cases(tuned, neighbours, tuned=True),
        *from_cases(untuned, neighbours, tuned=False),
        *(example for root in PYTHON_SOURCE for example in from_source(root)),
    ]
    common = common_features(examples)
    weights = fit((x.features & common for x in examples), [x.is_secret for x in examples])
    model.MODEL.save(weights)
    print(f"{len(weights):,} weights, from {len(tuned) + len(untuned):,} cases")


if __name__ == "__main__":
    main()
