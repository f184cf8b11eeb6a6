"""Conversations go on while workers, agents and the server are killed, requests are cut and
refused, and the disk fills. Afterwards each turn must be on the server once, and no secret sent.

The seed fixes the faults and their order. Where each strikes is up to the machine's timing.
With an odd seed, the worktree is live.
"""

import contextlib
import io
import json
import random
import re
import threading
import time
from collections import Counter

import psutil

from tests.support.scripted import Claude
from wind.model.bundle import Bundle

AGENTS_AT_ONCE = 3


class Chaos:
    def __init__(self, person, server, front, disk, seed):
        self.person, self.server, self.front, self.disk = person, server, front, disk
        self.faults, self.held = Counter(), 0
        self._rng, self._requests = random.Random(seed), random.Random(-seed)
        options = "--stream", front.url, "--live" if seed % 2 else "--no-live"
        self._worktree = server.sign_in(person, url=front.url).up("x", *options)
        self._running, self._left, self._turns, self._secrets = [], [], [], []
        self._server_lock = threading.Lock()
        self._rotate()
        front.answer = self._answer

    def run(self, faults):
        """Go on until there have been that many, then let all settle, and check."""
        steps = {
            self._turn: 10,
            self._begin: 5,
            self._end: 3,
            self._kill_agent: 3,
            self._rotate: 1,
            self._toggle_disk: 1,
        }
        while self.faults.total() < faults or len(self.faults) < 4:
            self._rng.choices(list(steps), list(steps.values()))[0]()
            if self.faults.total() < faults:
                self._maybe_kill_workers()
            else:  # On a busy machine, every worker may have been killed before its request.
                self.person.settle()
        self._heal()
        self._check()

    def _secret(self):
        self._secrets.append(f"quince-{self._rng.randrange(10**9)}-medlar")
        return self._secrets[-1]

    def _rotate(self):
        self._in_file = self._secret()
        (self._worktree / ".env").write_text(f"WIDGET={self._in_file}\n")

    def _begin(self):
        if len(self._running) >= AGENTS_AT_ONCE:
            return
        if self.disk.is_full and (self.person.wind_home / "reserve").stat().st_size < 1 << 18:
            return  # With the reserve used up, a new conversation is only told of, by doctor.
        resuming = self._left and self._rng.random() < 0.4
        earlier = self._left.pop(self._rng.randrange(len(self._left))) if resuming else None
        env = {"DEPLOY_TOKEN": self._secret()}
        self._running.append(Claude(self.person, self._worktree, resume=earlier, env=env))

    def _turn(self):
        if self._running:
            claude = self._rng.choice(self._running)
            self._turns.append(f"turn-{len(self._turns)}-said")
            output = f"using {self._in_file} and {claude.env['DEPLOY_TOKEN']}"
            claude.prompt("Go on")
            self._maybe_kill_workers()
            claude.tool(f"echo {self._turns[-1]}", output)
            if self._rng.random() < 0.8:  # Otherwise it is interrupted, which fires no hook.
                claude.answer("Done.")

    def _end(self):
        if self._running:
            self._left.append(self._running.pop(0).end())

    def _kill_agent(self):
        if self._running:
            self._left.append(self._running.pop().kill())
            self.faults["killed agent"] += 1

    def _maybe_kill_workers(self):
        if self._rng.random() < 0.3:
            return
        time.sleep(self._rng.choice([0, 0, 0.02, 0.1, 0.4]) * self._rng.random())
        for worker in self.person.workers():
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.kill()
                self.faults["killed worker"] += 1

    def _toggle_disk(self):
        if self.disk.is_full:
            self.disk.free()
        else:
            self.disk.fill()
            self.faults["full disk"] += 1

    def _answer(self, method, path):
        fault = self._requests.choices(
            [None, "refused request", "cut request", "cut answer", "killed server"], [8, 5, 4, 4, 1]
        )[0]
        if fault is None or method != "PUT":
            return None
        self.faults[fault] += 1
        if fault == "refused request":
            return self._requests.choice([500, 502, 503, 403, 410]), b"<h1>Not now</h1>"
        _, _, headers, body = next(x for x in reversed(self.front.requests) if x[1] == path)
        if fault == "killed server":
            threading.Timer(self._requests.random() / 20, self._restart_server).start()
        if fault != "cut request":
            self.server.client().put(path, headers=headers, content=body)
        raise ConnectionAbortedError

    def _restart_server(self):
        with self._server_lock:
            self.server.kill()
            self.server.start()

    def _heal(self):
        self.disk.free()
        self.front.answer = lambda method, path: None
        for claude in self._running:
            claude.end()
        self.person.settle()
        time.sleep(0.1)  # A restart that is due has begun by then.
        with self._server_lock:
            self._said = self.person.wind("flush", check=False).stderr

    def _check(self):
        sent = b"".join(_unpacked(body) for _, _, _, body in self.front.uploads())
        leaked = [secret for secret in self._secrets if secret.encode() in sent]
        assert not leaked, f"{len(leaked)} secrets left"
        # A trace that is held is named, and not lost: the person can still send it.
        for problem in self.person.wind_home.glob("spools/problems/*.json"):
            held = json.loads(problem.read_text())
            assert "--anyway" in held["hint"], held
            assert held["trace_id"] in self._said
            self.held += 1
        while waiver := re.search(r"--anyway (\w+)", self._said):
            self._said = self.person.wind("flush", "--anyway", waiver[1], check=False).stderr
        assert "Nothing is waiting" in self._said, self._said
        with self.server.client(self.person.token) as client:
            ids = [one["id"] for one in self.person.traces() if not one.get("running")]
            stored = [_unpacked(client.get(f"/v1/traces/{x}/bundle").content) for x in ids]
        found = Counter(re.findall(r"turn-\d+-said", b"".join(stored).decode()))
        wrong = {turn: found[turn] for turn in self._turns if found[turn] != 1}
        assert not wrong, f"lost or doubled: {wrong}"
        self.turns, self.traces = len(self._turns), len(ids)


def _unpacked(body):
    with contextlib.suppress(Exception):  # A killed worker's upload is cut short.
        bundle = Bundle(io.BytesIO(body))
        files = (chunk for name in bundle.names() for chunk in bundle.chunks(name))
        return json.dumps(bundle.document).encode() + b"".join(files)
    return body
