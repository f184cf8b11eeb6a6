"""Handing off a large trace: its memory, and the first turn in each real agent.

unshare --net --map-root-user python tests/support/loopback.py python -m tests.bench.handoff
"""

import json
import sys
import uuid
from contextlib import ExitStack

from tests.bench.capture import transcript
from tests.bench.measure import report, someone
from tests.support.person import BIN
from tests.support.real_agents import HEADLESS, Home

# A small parent, since a child's peak memory starts from its parent's.
USE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
use = resource.getrusage(resource.RUSAGE_CHILDREN)
print(use.ru_maxrss / 1024, use.ru_utime + use.ru_stime)
"""


def imported(person, megabytes):
    conversation = str(uuid.uuid4())
    folder = person.home / ".claude/projects/big"
    folder.mkdir(parents=True, exist_ok=True)
    transcript(person, megabytes).rename(folder / f"{conversation}.jsonl")
    person.wind("import", conversation, "--yes")
    return conversation


def main():
    with someone() as person, ExitStack() as stack:
        home = Home(person, stack, "allow")
        small, large = imported(person, 10), imported(person, 100)
        for what, words in (
            ("wind up --from", lambda x: ("up", x, "--from", x, "--yes", "--no-launch")),
            ("export as markdown", lambda x: ("export", x, x, "--format", "markdown")),
            ("export as atif", lambda x: ("export", x, x, "--format", "atif")),
        ):
            ran = (
                person.run(sys.executable, "-c", USE, BIN / "wind", *words(x))
                for x in (small, large)
            )
            (less, _), (more, cpu) = (map(float, one.stdout.split()) for one in ran)
            detail = f"{less:.0f} and {more:.0f} MiB; {cpu:.1f} s of CPU"
            report(f"{what}: memory at 100 MB, to 10 MB", more / less, 1.5, detail)
        for agent, headless in HEADLESS.items():
            home.script(agent, "Carry on here", "true", "Carried on.")
            options = ("--from", large, "--yes", "--agent", agent)
            done = person.wind("up", agent, *options, "--", *headless, "Carry on here")
            assert "Carried on." in done.stdout
            size = len(json.dumps(home.first_request(agent, "Carry on here")[0]))
            print(f"{agent} answered; its first request's messages had {size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
