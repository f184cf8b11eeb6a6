"""A logistic regression whose file in this package has a weight and a label on each line."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import repeat
from pathlib import Path

SCALE = 100  # Weights are whole numbers, so that their sum is the same in any order.


class Regression:
    def __init__(self, file_name: str) -> None:
        self._path = Path(__file__).with_name(file_name)

    def score(self, features: Iterable[bytes]) -> float:
        """Return the log-odds."""
        return sum(map(int, map(self.weights.get, features, repeat(b"0")))) / SCALE

    @cached_property
    def weights(self) -> dict[bytes, bytes]:
        fields = self._path.read_bytes().replace(b"\n", b"\t").split(b"\t")
        return dict(zip(fields[1::2], fields[::2], strict=False))

    def save(self, weights: Mapping[bytes, int]) -> None:
        lines = (b"%d\t%s\n" % (weight, label) for label, weight in sorted(weights.items()))
        self._path.write_bytes(b"".join(lines))
