import json
import os
import random
import sys

import pytest

from tests.support.person import BIN
from tests.support.scripted import Claude

pytestmark = pytest.mark.fresh_interpreter


def payloads():
    good = {"session_id": "s", "transcript_path": "/none", "hook_event_name": "SessionEnd"}
    yield from [b"", b"null", b"[]", b"{}", b"\xff\xfe", b"[" * 100_000, b"x" * 5_000_000]
    rng = random.Random(2)
    odd = [None, 7, 1e999, [], {}, "", "../../escape", "\ud83d", "\0", "x" * 5000, True]
    for _ in range(25):
        key = rng.choice([*good, "reason", "source", "prompt_id", "model", "mcp_server"])
        yield json.dumps({**good, key: rng.choice(odd)}).encode()


def test_a_hook_given_anything_exits_0_in_silence(ada):
    worktree = ada.up()
    env = {"CLAUDE_PROJECT_DIR": str(worktree)}

    for payload in payloads():
        done = ada.wind("hook", "claude", input=payload, text=False, env=env)
        assert (done.stdout, done.stderr) == (b"", b"")
    for arguments in ([], ["nobody"], ["claude", "--help"], ["claude", "x", "y"]):
        assert ada.wind("hook", *arguments).stderr == ""

    assert ada.flushed() == []
    assert list(ada.home.rglob("*escape*")) == []


def test_a_hook_that_cannot_write_does_not_trouble_the_agent(ada):
    worktree = ada.up()
    (ada.home / "a-file").touch()

    claude = Claude(ada, worktree, env={"WIND_HOME": str(ada.home / "a-file")}).turn("Hi").end()

    assert claude.greeting == ""


def test_a_hook_whose_wind_is_gone_does_not_trouble_the_agent(ada):
    worktree = ada.up()
    ada.settings.write_text(ada.settings.read_text().replace(sys.executable, "/gone/python"))

    assert Claude(ada, worktree).turn("Hi").end().greeting == ""


def test_a_projects_own_python_files_are_never_run(ada):
    worktree = ada.up()
    for name in ("wind.py", "json.py", "sitecustomize.py"):
        (worktree / name).write_text(f"open({str(ada.home / 'ran')!r}, 'w')")

    Claude(ada, worktree, env={"PYTHONPATH": str(worktree)}).turn("Hi").end()

    assert (len(ada.traces()), (ada.home / "ran").exists()) == (1, False)


def test_a_dot_env_that_is_a_pipe_blocks_nothing(ada):
    worktree = ada.up()
    os.mkfifo(worktree / ".env")

    Claude(ada, worktree).turn("Hi").end()

    assert len(ada.traces()) == 1


@pytest.mark.parametrize("connected", [True, False])
def test_a_hook_imports_nothing_slow(ada, connected):
    place = ada.up() if connected else ada.repo
    payload = {"session_id": "s", "transcript_path": "/none", "hook_event_name": "Stop"}
    program = "from wind.__main__ import main; main()"

    def imported(*arguments):
        command = (BIN / "python", "-X", "importtime", "-Pc", *arguments)
        done = ada.run(*command, input=json.dumps(payload), env={"CLAUDE_PROJECT_DIR": str(place)})
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    added = imported(program, "hook", "claude") - imported("pass")

    others = {name for name in added if name.partition(".")[0] != "wind"}
    assert others - {"gc"} <= ({"_json", "fcntl"} if connected else set())
