"""What one turn costs, from its hooks to the index: python -m tests.bench.live

CPU time is that of every process. A turn is 1 KB, and is added to a running conversation of 1 MB
or of 100 MB, all of whose turns hooks have announced. Linux only.
"""

import ctypes
import json
import os
import statistics
import time
import uuid

from tests.bench.capture import ADOPT_ORPHANS, cost, reap
from tests.bench.make_transcript import generate
from tests.bench.measure import report, someone
from tests.support.person import BIN
from tests.support.scripted import Claude, fake_token, shapeless
from tests.support.server import Front, Server

ROUNDS = 9


class Conversation(Claude):
    def __init__(self, person, worktree, size):
        super().__init__(person, worktree)
        person.settle()
        self.recording = next(person.wind_home.glob(f"sessions/*.{self.id}"))
        if (child := os.fork()) == 0:  # A child's peak memory starts from its parent's.
            self._write_history(size)
            os._exit(0)
        os.waitpid(child, 0)
        self.small_turn()

    def _write_history(self, size):
        """Write the transcript, and the events that the hooks of its turns would have left."""
        generate(size, 1, source := self.person.home / "source.jsonl")
        events = self.recording / "events.jsonl"
        start, turn = json.loads(events.read_text().strip().split("\n")[0]), None
        with source.open("rb") as lines, self.path.open("wb") as out, events.open("a") as hooks:
            for line in lines:
                if b'"type":"user",' in line[:400] and b'"tool_result"' not in line[:600]:
                    following = str(uuid.uuid4())
                    for kind, named in [("stop", turn)] * bool(turn) + [("prompt", following)]:
                        event = {"kind": kind, "turn": named, "size": out.tell(), "source": None}
                        hooks.write(json.dumps(start | event | {"time": time.time()}) + "\n")
                    turn = following
                named = b'"promptId":"%s","type":"user",' % str(turn).encode()
                out.write(line.replace(b'"type":"user",', named, 1))

    def small_turn(self):
        """Return its CPU seconds and peak bytes."""
        self.prompt_id, answer = str(uuid.uuid4()), f"Done with {uuid.uuid4()}."
        before = self.measured("UserPromptSubmit", prompt="Go on")
        self.line("user", {"content": "Go on"}, promptSource="typed")
        self.respond(answer)
        after = self.measured("Stop", last_assistant_message=answer)
        return before[0] + after[0], after[1]

    def measured(self, event, **fields):
        hook = json.loads(self.person.settings.read_text())["hooks"][event][0]["hooks"][0]
        about = {"session_id": self.id, "transcript_path": str(self.path)}
        payload = about | {"hook_event_name": event, "prompt_id": self.prompt_id, **fields}
        agent = {"CLAUDE_PROJECT_DIR": str(self.directory), "CLAUDE_PID": str(self.process.pid)}
        time.sleep(0.2)
        reap()
        command = ["/bin/sh", "-c", hook["command"]]
        return cost(command, self.person, json.dumps(payload).encode(), **agent)


def conversation(person, size, *options):
    worktree = person.up("bench", *options)
    (worktree / ".env").write_text(f"WIDGET={shapeless()}\nAPI_SECRET={fake_token('')}\n")
    return Conversation(person, worktree, size)


def search(person):
    return cost(["/bin/sh", "-c", f"{BIN}/wind search argument parser >/dev/null"], person)[0]


def main():
    ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1, 0, 0, 0)
    with someone() as one, someone() as other:
        short, long = conversation(one, 1), conversation(other, 100)
        rounds = [(*short.small_turn(), *long.small_turn(), search(other)) for _ in range(ROUNDS)]
        assert len(other.json("search", "done", "with", "--limit", "20")["hits"]) > ROUNDS
        at_1, memory_at_1, at_100, memory, searching = map(
            statistics.median, zip(*rounds, strict=True)
        )
        ratio = statistics.median(x[2] / x[0] for x in rounds)  # Speeds drift; pairs do not.
        report("a turn's CPU at 100 MB / at 1 MB", ratio, 1.5, f"{at_100:.2f} s, {at_1:.2f} s")
        ratio = statistics.median(x[2] / x[4] for x in rounds)
        report("that turn's CPU / one search's", ratio, 3, f"{searching:.2f} s")
        report("its peak memory / at 1 MB", memory / memory_at_1, None, f"{memory >> 20} MiB")
        ending = long.measured("SessionEnd", reason="other")[0]
        report("the end's CPU at 100 MB / a turn's", ending / at_100, None, f"{ending:.2f} s")
    with someone() as person, someone() as host, Server(host) as server, Front(server) as front:
        server.sign_in(person, url=front.url)
        live = conversation(person, 100, "--stream", front.url, "--live")
        front.requests.clear()
        live.small_turn()
        sent = sum(len(str(headers)) + len(body) for _, _, headers, body in front.requests)
        report("bytes sent for it with --live / 100 KB", sent / 100_000, 1, f"{sent:,} bytes")


if __name__ == "__main__":
    main()
