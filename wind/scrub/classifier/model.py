"""Scores a value in its context. `python -m tests.scrub.train` makes the weights."""

from functools import lru_cache

from wind.scrub.classifier import features, generated
from wind.scrub.classifier.context import Context
from wind.scrub.classifier.regression import Regression

MODEL = Regression("weights.tsv")


@lru_cache(maxsize=1024)  # Agents store most output twice.
def score(value: bytes, context: Context, families: frozenset[bytes]) -> float:
    """Return the log-odds that the value is a secret, given the families of rules that say so."""
    described = features.of(value, context) | features.of_rules(value, families)
    return MODEL.score(described) + generated.evidence(value)
