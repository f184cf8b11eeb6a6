"""From the end hook to the spool, all processes counted: python -m tests.bench.capture

The yardstick is `json.loads` on each line plus gzip 6, with no scrubbing. Linux only.
No hook announces the transcript's turns, so each is judged; one row has them announced instead.
"""

import ctypes
import json
import os
import statistics
import subprocess
import sys
import time

from tests.bench.make_transcript import MB, generate
from tests.bench.measure import report, someone
from tests.support.scripted import Claude, fake_token, shapeless
from tests.support.server import Server

ADOPT_ORPHANS = (
    36  # PR_SET_CHILD_SUBREAPER: detached workers become ours, so their use is ours too.
)

PROMPT_ID = "5f0c1a52-7d0e-4b8a-9a57-3c2e6f1d8b44"
NAIVE = """
import gzip, json, sys
with open(sys.argv[1], "rb") as lines, gzip.open(sys.argv[2], "wb", 6) as out:
    for line in lines:
        json.loads(line)
        out.write(line)
"""


def cost(command, person, payload=b"", **env):
    """CPU seconds and peak bytes, of the command and of all that it leaves running."""
    ours, theirs = os.pipe()  # Every descendant holds this open until it exits.
    os.set_inheritable(theirs, True)
    group = subprocess.Popen(
        command, stdin=subprocess.PIPE, env=person.env | env, cwd=person.repo, pass_fds=[theirs]
    )
    os.close(theirs)
    group.stdin.write(payload)
    group.stdin.close()
    os.read(ours, 1)
    os.close(ours)
    time.sleep(0.2)
    uses = reap()
    group.returncode = 0
    return sum(u.ru_utime + u.ru_stime for u in uses), max(u.ru_maxrss for u in uses) * 1024


def reap():
    uses = []
    while (ended := os.wait4(-1, os.WNOHANG))[0]:
        uses.append(ended[2])
    return uses


def measure(person, worktree, source, prompt_id=None):
    claude = Claude(person, worktree)
    if prompt_id:
        claude.prompt_id = prompt_id
        claude.hook("UserPromptSubmit", prompt="Begin")
    person.settle()
    os.link(source, claude.path)
    time.sleep(0.2)
    reap()
    hook = json.loads(person.settings.read_text())["hooks"]["SessionEnd"][0]["hooks"][0]["command"]
    payload = {"hook_event_name": "SessionEnd", "session_id": claude.id, "reason": "other"}
    data = json.dumps(payload | {"transcript_path": str(claude.path)}).encode()
    agent = {"CLAUDE_PROJECT_DIR": str(worktree), "CLAUDE_PID": str(claude.process.pid)}
    cpu, memory = cost(["/bin/sh", "-c", hook], person, data, **agent)
    [entry] = person.spooled()
    size = entry.stat().st_size
    entry.unlink()
    claude.path.unlink()
    return cpu, memory, size


def transcript(person, size, giant_line=0):
    """Made in another process, since a child's peak memory starts from its parent's."""
    path = person.home / f"{size}-{giant_line}.jsonl"
    if (child := os.fork()) == 0:
        generate(size, 1, path, giant_line)
        with path.open("a") as out:
            text = f"DB_PASSWORD={shapeless()}\nGITHUB_TOKEN={fake_token()}"
            out.write(json.dumps({"type": "user", "message": {"content": text}}) + "\n")
        os._exit(0)
    os.waitpid(child, 0)
    return path


def with_prompt_id(path, prompt_id):
    """A copy whose lines name their prompt, as today's Claude Code writes them."""
    copy, user = path.with_name("announced.jsonl"), b'"type":"user",'
    with path.open("rb") as lines, copy.open("wb") as out:
        named = b'"promptId":"%s",%s' % (prompt_id.encode(), user)
        out.writelines(line.replace(user, named, 1) for line in lines)
    return copy


def main():
    ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1, 0, 0, 0)
    with someone() as person, someone() as host:
        with Server(host) as server:  # Down from here on, so that each trace stays in the spool.
            worktree = server.sign_in(person).up("bench", "--stream", server.url)
        (worktree / ".env").write_text(f"WIDGET={shapeless()}\nAPI_SECRET={fake_token('')}\n")
        hundred, packed = transcript(person, 100), person.home / "naive.gz"
        announced, rounds = with_prompt_id(hundred, PROMPT_ID), []
        for _ in range(7):
            ours = measure(person, worktree, hundred)
            naive = cost([sys.executable, "-c", NAIVE, hundred, packed], person)[0]
            rounds.append((*ours, naive, measure(person, worktree, announced, PROMPT_ID)[0]))
        cpu, memory, size, naive, _ = map(statistics.median, zip(*rounds, strict=True))
        ratio = statistics.median(one[0] / one[3] for one in rounds)  # Speeds drift; pairs do not.
        report("CPU at 100 MB / naive", ratio, 0.4, f"{cpu:.2f} s, {naive:.2f} s")
        ratio = statistics.median(one[4] / one[3] for one in rounds)
        report("the same, its turns announced", ratio, 0.4)
        report("size / gzip's", size / packed.stat().st_size, 0.9, f"{size / MB:.1f} MB")
        report("peak memory / 150 MiB", memory / (150 << 20), 1, f"{memory >> 20} MiB")
        memory = measure(person, worktree, transcript(person, 120, giant_line=100))[1]
        allowed = (150 << 20) + 4 * 100 * MB
        report(
            "the same with a 100 MB line / allowance", memory / allowed, 1, f"{memory >> 20} MiB"
        )
        tenfold = measure(person, worktree, transcript(person, 1000))[0]
        report("CPU at 1,000 MB / at 100 MB", tenfold / cpu, 11, f"{tenfold:.1f} s")


if __name__ == "__main__":
    main()
