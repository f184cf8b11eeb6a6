"""The cost of earlier conversations in one session: python -m tests.bench.conversations"""

import json
import shutil
import statistics
import uuid

from tests.bench.measure import report, someone
from tests.support.person import BIN
from tests.support.scripted import Claude

# Orphans are the caller's to wait for, so the hook's detached worker is counted too.
REAPING = """
import ctypes, os, resource, subprocess, sys
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER, on Linux.
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
try:
    while True: os.wait()
except ChildProcessError:
    print(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
"""


def fill(person, worktree, count):
    """Copies of one captured conversation, each with a recording and a transcript of its own."""
    first = Claude(person, worktree).turn("Hello").end()
    person.wind("flush")
    [recording] = person.wind_home.glob(f"sessions/*.{first.id}")
    for _ in range(count - 1):
        name = str(uuid.uuid4())
        copy = shutil.copytree(
            recording, recording.with_name(recording.name.replace(first.id, name))
        )
        events = copy / "events.jsonl"
        events.write_text(events.read_text().replace(first.id, name))
        shutil.copy(first.path, first.path.with_stem(name))
    person.wind("flush")


def actions(person, worktree):
    def cpu(*arguments, **options):
        done = person.run(BIN / "python", "-c", REAPING, BIN / "wind", *arguments, **options)
        return float(done.stdout)

    def start():
        name = str(uuid.uuid4())
        payload = {"hook_event_name": "SessionStart", "source": "startup", "session_id": name}
        payload["transcript_path"] = str(person.home / f".claude/projects/app/{name}.jsonl")
        env = {"CLAUDE_PROJECT_DIR": str(worktree)}
        return cpu("hook", "claude", input=json.dumps(payload), env=env)

    return {"the start hook and its worker": start, "wind ls": lambda: cpu("ls")}


def main():
    with someone() as few, someone() as many:
        measured = []
        for person, count in ((few, 300), (many, 3000)):
            fill(person, worktree := person.up(), count)
            measured.append(actions(person, worktree))
        for name in measured[0]:
            pairs = [[one[name]() for one in measured] for _ in range(9)]
            small, large = map(statistics.median, zip(*pairs, strict=True))
            detail = f"{small:.2f} s and {large:.2f} s"
            report(f"CPU of {name}, 3,000 to 300", large / small, 1.5, detail)


if __name__ == "__main__":
    main()
