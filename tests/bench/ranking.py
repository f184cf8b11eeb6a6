"""How often a question finds its turn: python -m tests.bench.ranking [tuning | held-out]

The conversations and questions in questions/ are model-written and model-labelled. A line starts
with # for a conversation's title, > for a prompt, $ for a command, | for its output, < for an
answer, and ? for a question that the turn above answers. Both parts are in the store, with
unrelated conversations; each labelled turn also reads some unrelated source, as real ones do.

Tune on tuning.txt only. The misses of held-out.txt are not printed, so that it stays unseen.
"""

import io
import random
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from tests.bench import make_transcript
from tests.support import bundles, services
from tests.support.team import Team
from wind.model.messages import DEFAULT_HITS, Query
from wind.store import backlog
from wind.store.search import queries

FOLDER = Path(__file__).with_name("questions")
PARTS = ("tuning", "held-out")
UNRELATED = 20  # Conversations of 1 MB.


def conversations(part):
    """Yield each conversation's title and its lines, as (sign, text)."""
    for block in (FOLDER / f"{part}.txt").read_text().split("\n\n"):
        (_, title), *lines = [(line[0], line[2:]) for line in block.splitlines()]
        yield title, lines


def transcript(title, lines):
    out, command = io.BytesIO(), "make"
    session = make_transcript.Session(random.Random(title).getrandbits(32), out)
    for sign, text in lines:
        if sign == ">":
            session.emit("user", message={"role": "user", "content": text})
            reads = [("Read", session.tool("Read")) for _ in range(session.rng.randint(0, 3))]
            for read in reads:
                session.step("opus", [read])
        elif sign == "$":
            command = text
        elif sign == "|":
            session.step("opus", [("Bash", ({"command": command}, text, {}))])
        elif sign == "<":
            content = [{"type": "text", "text": text}]
            message = {"id": session.new_id("msg"), "model": "opus", "content": content}
            session.emit("assistant", message=message)
    return out.getvalue()


def fill(team, person, folder):
    """Store every conversation. Return each part's questions, with their traces and turns."""

    def store(title, data):
        files = {"c.jsonl": [data]}
        trace, bundle = bundles.make(bundles.session(title=title), conversation=title, files=files)
        team.put(person, bundle)
        return trace

    asked = {part: [] for part in PARTS}
    for part in PARTS:
        for title, lines in conversations(part):
            trace, turn = store(title, transcript(title, lines)), 0
            for sign, text in lines:
                turn += sign == ">"
                if sign == "?":
                    asked[part].append((text, trace, turn))
    for seed in range(UNRELATED):  # Last, so that being new is no help to a labelled turn.
        make_transcript.generate(1, seed, folder / "draft")
        store(f"other-{seed}", (folder / "draft").read_bytes())
    assert not any(backlog.drain(team.store))
    return asked


def measure(team, person, asked, part):
    def hits(text):
        return queries.search(team.store, person, Query(text, DEFAULT_HITS)).hits

    places, empty = [], 0
    for text, *answer in asked[part]:
        found = [[hit.trace, hit.turn] for hit in hits(text)]
        places.append(found.index(answer) + 1 if answer in found else None)
        empty += not found
        if part == "tuning" and not places[-1]:
            print(f"  missed, with {len(found)} hits: {text}")
    within = [sum(0 < (x or 0) <= n for x in places) / len(places) for n in (1, 3, DEFAULT_HITS)]
    nonsense = (FOLDER / "nonsense.txt").read_text().splitlines()
    answered = [text for text in nonsense if hits(text)]
    print(
        f"{team.store.engine.dialect}, {len(places)} {part} questions: first {within[0]:.0%},",
        f"among 3 {within[1]:.0%}, among {DEFAULT_HITS} {within[2]:.0%}, no hit for {empty};",
        f"{len(answered)} of {len(nonsense)} nonsense queries had a hit {answered or ''}",
    )


def main(part):
    with services.Postgres(*services.THROWAWAY) as postgres:
        for env in ({}, {"WIND_DATABASE_URL": postgres.url("postgres")}):
            with tempfile.TemporaryDirectory(prefix="wind-bench-") as name:
                team = Team(SimpleNamespace(folder=Path(name, "store"), env=env))
                person = team.member("ada")
                measure(team, person, fill(team, person, Path(name)), part)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "held-out")
