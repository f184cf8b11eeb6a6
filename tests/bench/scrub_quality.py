"""Prints the scrubber's recall, its false-positive rate, and how much real source it changes.

python -m tests.bench.scrub_quality [SOURCE_DIRECTORY ...]
"""

import sys
import sysconfig
from pathlib import Path

from tests.scrub import corpus
from wind.scrub.scrubber import Scrubber

SEEDS = range(100, 102)  # The tests use others.
SOURCE_SUFFIXES = {".py", ".js", ".mjs", ".cjs", ".ts", ".json", ".md", ".h", ".go", ".rs"}


def share(score, names):
    results = [score(name, seed) for name in names for seed in SEEDS]
    return sum(len(failed) for failed, _ in results), sum(tried for _, tried in results)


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
    missed, secrets = share(corpus.misses, [*corpus.SECRETS, "unsolved-secrets"])
    print(f"recall           {1 - missed / secrets:8.2%}  ({missed} of {secrets} missed)")
    alarms, harmless = share(corpus.false_alarms, [*corpus.HARMLESS, "unsolved-harmless"])
    print(f"false positives  {alarms / harmless:8.2%}  ({alarms} of {harmless} changed)")
    for root in sys.argv[1:] or [sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")]:
        changed, total = changed_lines(Path(root))
        print(f"changed lines    {changed / total:8.4%}  ({changed} of {total} in {root})")


if __name__ == "__main__":
    main()
