"""Makes the weights that tell a generated password from code.

python -m tests.scrub.train_generated [DIRECTORY…]

The directories add source in other languages to Python's.
"""

import random
import sys
from pathlib import Path

from tests.scrub import fakes
from tests.scrub.train import PYTHON_SOURCE, fit
from wind.scrub.classifier import generated

PASSWORDS = 200_000
LENGTHS = (10, 12, 12, 14, 16, 16, 20, 24, 32)
PUNCTUATION = ("%s",) * 8 + ("%s,", "%s.", "%s;", "(%s)")  # As a sentence or a call has it.
LARGEST_FILE = 400_000  # Larger ones are mostly data.


def runs_in(root):
    for path in root.rglob("*"):
        is_source = path.is_file() and "site-packages" not in path.relative_to(root).parts
        if (
            is_source
            and path.stat().st_size < LARGEST_FILE
            and b"\0" not in (text := path.read_bytes())
        ):
            yield from generated.RUN.compiled.findall(text)


def passwords():
    rng = random.Random(1)
    for _ in range(PASSWORDS):
        value = fakes.shaped(rng, f"{{s{rng.choice(LENGTHS)}}}")
        yield (rng.choice(PUNCTUATION) % value).encode()


def main():
    runs = {run for root in [*PYTHON_SOURCE, *map(Path, sys.argv[1:])] for run in runs_in(root)}
    code = sorted(filter(generated.is_in_question, runs))
    made = list(filter(generated.is_in_question, passwords()))
    weights = fit(map(generated.features, code + made), [False] * len(code) + [True] * len(made))
    generated.MODEL.save(weights)
    print(
        f"{len(weights):,} weights, from {len(code):,} pieces of code and {len(made):,} passwords"
    )


if __name__ == "__main__":
    main()
