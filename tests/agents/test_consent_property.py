"""Over random sequences, nothing unconnected is taken and nothing connected is dropped.

Set WIND_TEST_SEEDS to try more of them.
"""

import contextlib
import importlib
import os
import random
import re
import subprocess
from unittest import mock

import pytest

from tests.support import scripted
from wind import hook
from wind.agents import registry
from wind.capture import capture, recordings, sweep
from wind.capture.hooks import recorder

SEEDS = int(os.environ.get("WIND_TEST_SEEDS", "0"))
STEPS = ("turn", "unheard", "unheard", "off", "elsewhere", "resume", "fork", "reconnect")
SHOWS_ITS_PROCESS = ("claude", "codex")  # Their transcripts tell a resume from a further turn.


@pytest.fixture(autouse=True)
def hooks_in_this_process(ada, monkeypatch):
    """Run hooks here, with no workers, which makes a sequence many times quicker."""
    run = ada.run

    def run_here(*command, env=None, input="", **options):
        found = re.search(r"' hook (\w+) (\S+)", str(command[-1]))
        if not found:
            return run(*command, env=env, input=input, **options)
        with (
            mock.patch.dict(os.environ, ada.env | (env or {}), clear=True),
            mock.patch.object(os, "fork", lambda: 1),
            mock.patch.object(recorder, "_share_lock"),
            contextlib.suppress(OSError),
        ):
            hook._handle(found[1], int(found[2]) if found[2].isdigit() else 0, input.encode())
        return subprocess.CompletedProcess(command, 0, "", "")

    monkeypatch.setenv("WIND_HOME", str(ada.wind_home))
    monkeypatch.setattr(ada, "run", run_here)


class Sequence:
    """Plays random steps, and keeps the words that must be captured."""

    def __init__(self, ada, name, seed):
        self.ada, self.name, self.rng = ada, name, random.Random(f"{name} {seed}")
        module = "scripted" if name == "claude" else f"scripted_{name}"
        self.agent = getattr(
            importlib.import_module(f"tests.support.{module}"), "StandIn", scripted.Claude
        )
        self.worktree = ada.up("x", "--agent", name)
        self.log, self.required, self.captured = [], set(), set()
        self.may_follow_unconnected = False

    def play(self, count):
        connects_late = self.rng.random() < 0.3
        if connects_late:
            self.ada.wind("disconnect", cwd=self.worktree)
        self.start()
        self.turn()
        if connects_late:
            self.ada.wind("connect", cwd=self.worktree)
            self.turn()
        for step in self.rng.choices(STEPS, k=count):
            self.log.append(step)
            getattr(self, step)()
        self.stop()

    def word(self):
        self.log.append(word := f"OWN{len(self.log)}")
        return word

    def start(self, **how):
        self.run = self.agent(self.ada, self.worktree, **how)
        self.has_spoken, self.was_visited = False, False
        self.since_hook, self.between_hooks = [], []  # The turns that no hook announced.

    def turn(self):
        self.run.turn(word := self.word())
        self.required.add(word)
        self.heard()
        self.has_spoken = True

    def unheard(self):
        with self.hooks_failing():
            self.run.turn(word := self.word())
        self.since_hook.append(word)

    def heard(self):
        self.between_hooks += (
            self.since_hook if self.has_spoken or not self.may_follow_unconnected else []
        )
        self.since_hook = []

    def off(self):
        self.visit(self.worktree, {"WIND_TRACE": "off"})

    def elsewhere(self):
        self.visit(self.ada.repo, None)

    def visit(self, directory, env):
        visitor = self.agent(self.ada, directory, resume=self.run, env=env).turn("HIDDEN", "HIDDEN")
        self.rng.choice([visitor.end, visitor.kill])()
        self.may_follow_unconnected = self.was_visited = True

    def stop(self):
        is_killed = self.rng.random() < 0.5
        self.run.kill() if is_killed else self.run.end()
        self.log.append("killed" if is_killed else "ended")
        if self.has_spoken and (not is_killed or self.name in SHOWS_ITS_PROCESS):
            self.heard()
        # Where lines are not linked, an unannounced turn could as well be a visitor's.
        if not {"codex": self.was_visited, "cursor": self.may_follow_unconnected}.get(self.name):
            self.required.update(self.between_hooks)
        if self.rng.random() < 0.3 and self.captured:  # Before anything has noticed the end.
            self.log.append("visited")
            self.elsewhere()
        self.capture()

    def resume(self):
        self.stop()
        self.start(resume=self.run)

    def fork(self):
        self.stop()
        self.start(**{"resume" if self.name == "cursor" else "fork": self.run})
        self.turn()

    def reconnect(self):
        self.stop()
        self.ada.wind("disconnect", cwd=self.worktree)
        self.visit(self.worktree, None)
        self.ada.up("x", "--agent", self.name)
        self.start(resume=self.run)

    def capture(self):
        self.ada.settle()
        for recording in recordings.find():
            sweep.record_deaths(recording)
            selection = capture.select(recording, recording.runs())
            for part in selection.parts if selection else ():
                text = b"".join(part.chunks()).decode()
                self.captured |= set(re.findall(r"OWN\d+|HIDDEN", text))

    @contextlib.contextmanager
    def hooks_failing(self):
        self.ada.settle()
        aside = self.ada.wind_home.rename(self.ada.home / "aside")
        self.ada.wind_home.touch()
        yield
        self.ada.wind_home.unlink()
        aside.rename(self.ada.wind_home)


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        (name, n)
        for name in registry.NAMES
        for n in range(SEEDS or (1 if name == "opencode" else 4))
    ],
)
def test_all_that_was_connected_is_taken_and_no_more(ada, name, seed):
    sequence = Sequence(ada, name, seed)
    sequence.play(12)

    assert "HIDDEN" not in sequence.captured, " ".join(sequence.log)
    assert sorted(sequence.required - sequence.captured) == [], " ".join(sequence.log)
