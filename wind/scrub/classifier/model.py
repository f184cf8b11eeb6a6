"""A logistic regression over `features`. `python -m tests.scrub.train` makes its weights."""

from functools import cache, lru_cache
from itertools import repeat
from pathlib import Path

from wind.scrub.classifier import features
from wind.scrub.classifier.context import Context

WEIGHTS = Path(__file__).with_name("weights.tsv")
SCALE = 100  # Weights are whole numbers, so that their sum is the same in any order.


@lru_cache(maxsize=1024)  # Agents store most output twice.
def score(value: bytes, context: Context, families: frozenset[bytes]) -> float:
    """Return the log-odds that the value is a secret, given the families of rules that say so."""
    found = features.of(value, context) | features.of_rules(value, families)
    return sum(map(int, map(weights().get, found, repeat(b"0")))) / SCALE


@cache
def weights() -> dict[bytes, bytes]:
    fields = WEIGHTS.read_bytes().replace(b"\n", b"\t").split(b"\t")
    return dict(zip(fields[1::2], fields[::2], strict=False))
