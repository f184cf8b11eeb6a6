"""Prints the scrubber's rates on cases that it has not seen, and how much real source it changes.

python -m tests.bench.scrub_quality [SOURCE_DIRECTORY ...]
"""

import random
import re
import sys
import sysconfig
from pathlib import Path
from statistics import fmean

from tests.scrub import corpus
from wind.scrub.scrubber import Scrubber

SEEDS = range(100, 102)  # The tests use others.
SOURCE_SUFFIXES = {".py", ".js", ".mjs", ".cjs", ".ts", ".json", ".md", ".h", ".go", ".rs"}


def rates(title, templates):
    missed, changed = [], []
    for seed in SEEDS:
        for case in (corpus.fill(one, random.Random(f"{seed} {one}")) for one in templates):
            for text in (setting(case.text) for setting in corpus.SETTINGS.values()):
                if case.secrets:
                    missed.append(corpus.leaks(case, corpus.scrub(text)))
                else:
                    changed.append(corpus.scrub(text) != text)
    trials = len(SEEDS) * len(corpus.SETTINGS)
    removed = f"{1 - fmean(missed):.1%} of {len(missed) // trials} secrets removed"
    print(
        f"{title}: {removed}; {fmean(changed):.2%} of {len(changed) // trials} look-alikes changed"
    )


def unlike(templates, others):
    """Those that share under half their words with each of the others, by Jaccard's index."""

    def words(template):
        return set(re.findall(r"[^\W\d]+", corpus.SLOT.sub(" ", template).lower()))

    known = list(map(words, others))
    pairs = ((one, words(one)) for one in templates)
    return [one for one, its in pairs if all(2 * len(its & x) < len(its | x) for x in known)]


def changed_lines(root):
    """Each file is taken as one tool result, and compared line by line."""
    changed = total = 0
    for path in root.rglob("*"):
        inside = path.relative_to(root).parts
        if path.suffix in SOURCE_SUFFIXES and path.is_file() and "site-packages" not in inside:
            before = path.read_text(encoding="utf-8", errors="replace").split("\n")
            line = corpus.record("\n".join(before))
            total += len(before)
            if (scrubbed := Scrubber().text(line)) != line:
                after = corpus.content(scrubbed).split("\n")
                changed += sum(old != new for old, new in zip(before, after, strict=True))
    return changed, total


def main():
    unseen = corpus.templates_in(corpus.UNSEEN)
    learned = corpus.templates_in(corpus.CASES) + corpus.templates_in(corpus.UNTUNED)
    rates("unseen", unseen)
    rates("unseen, and unlike any case that it learned from", unlike(unseen, learned))
    for root in sys.argv[1:] or [sysconfig.get_path("stdlib")]:
        changed, total = changed_lines(Path(root))
        print(f"lines changed in {root}: {changed} of {total}")


if __name__ == "__main__":
    main()
