"""Scores the scrubber on a file of secrets and one of look-alikes, written as in tests/scrub/cases.

python -m tests.bench.scrub_cases SECRETS HARMLESS [--list]
"""

import argparse
from collections import defaultdict
from pathlib import Path

from tests.bench.scrub_quality import SEEDS
from tests.scrub import corpus


def report(title, score, path, *, listed):
    failures, trials = defaultdict(list), 0
    for seed in SEEDS:
        failed, tried = score(path, seed)
        trials += tried
        for setting, case in failed:
            failures[case.template].append(setting)
    wrong, cases = sum(map(len, failures.values())), len(corpus.templates(path))
    print(f"{title}: {wrong / trials:.2%} ({wrong} of {trials} trials)", end="; ")
    print(f"{len(failures)} of {cases} cases in some trial")
    for template, settings in failures.items() if listed else ():
        where = sorted(set(settings))
        print(f"  {len(settings):3} {template}", where if len(where) < 7 else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("secrets", type=Path)
    parser.add_argument("harmless", type=Path)
    parser.add_argument("--list", action="store_true", help="show the cases that fail")
    given = parser.parse_args()
    report("secrets missed", corpus.misses, given.secrets, listed=given.list)
    report("look-alikes changed", corpus.false_alarms, given.harmless, listed=given.list)


if __name__ == "__main__":
    main()
