"""Import and search beside agentsview, whole process: python -m tests.bench.search AGENTSVIEW

Run it with only loopback, as tests/run does for the real agents.
"""

import json
import os
import shutil
import sys
from functools import partial

from tests.bench.make_transcript import CWD, MB, generate
from tests.bench.measure import medians, report, seconds, someone

WORDS = ["timeout", "file descriptor", "ValueError: invalid literal", "getLogger", "请检查"]
QUESTION = "why does closing the socket raise an error after timeout"
QUERIES = [*WORDS, QUESTION]
QUIET = {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1"}


def add_corpus(person, seeds):
    """Conversations of 1 MB each, as Claude Code would have left them in the repository."""
    folder = person.home / ".claude/projects/app"
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        draft = folder / "draft"
        generate(1, seed, draft)
        data = draft.read_bytes().replace(CWD.encode(), bytes(person.repo))
        name = json.loads(data.partition(b"\n")[0])["sessionId"]
        (folder / f"{name}.jsonl").write_bytes(data)
        draft.unlink()


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main(agentsview):
    with someone() as person:
        add_corpus(person, range(100))
        peer, theirs = partial(person.run, agentsview, env=QUIET), person.home / ".agentsview"
        person.wind("scrub", input="compile the rules")

        def forget_everything():
            peer("serve", "stop", check=False)
            for folder in (theirs, person.wind_home / "store"):
                shutil.rmtree(folder, ignore_errors=True)

        first = {"wind": partial(person.wind, "import", "--yes"), "peer": partial(peer, "sync")}
        try:
            taken = medians(first, rounds=11, between=forget_everything)
            detail = f"{taken['wind']:.2f} s, {taken['peer']:.2f} s"
            report("import / agentsview's first sync", taken["wind"] / taken["peer"], 0.8, detail)
            for action in first.values():
                action()
            for query in QUERIES:
                pair = {
                    "wind": partial(person.wind, "search", query, "--json"),
                    "peer": partial(peer, "session", "search", query, "--json"),
                }
                taken = medians(pair, rounds=9)
                detail = f"{taken['wind']:.3f} s, {taken['peer']:.3f} s"
                ratio, target = taken["wind"] / taken["peer"], 1 if query == QUESTION else 0.6
                report(f"search {query[:27]!r} / agentsview", ratio, target, detail)
        finally:
            peer("serve", "stop", check=False)
        ours = size_of(person.wind_home / "store")
        detail = f"{ours / MB:.0f} MB, {size_of(theirs) / MB:.0f} MB"
        report("store / agentsview's", ours / size_of(theirs), 1, detail)

        small = {"WIND_HOME": str(shutil.copytree(person.wind_home, person.home / "small"))}
        add_corpus(person, range(100, 1000))
        print(f"importing 900 MB more: {seconds(first['wind']):.0f} s")
        for query in QUERIES:
            search = partial(person.wind, "search", query, "--json")
            taken = medians({"small": partial(search, env=small), "large": search}, rounds=9)
            report(f"search {query[:27]!r}, 1,000 MB / 100 MB", taken["large"] / taken["small"], 2)


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
