"""Each test runs in an interpreter of its own, since it forks and takes signals."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not fork")

START = """
import os, signal, sys, weakref
from pathlib import Path
from wind.util import parallel
"""


def run(code, *arguments):
    command = [sys.executable, "-c", START + code, *map(str, arguments)]
    return subprocess.run(command, env={}, capture_output=True, text=True, timeout=120)


def test_no_fork_inherits_the_database_that_warming_up_used(tmp_path):
    done = run(
        """
import psutil
from wind.store.database import Store

def work(items):
    inherited = [x.path for x in psutil.Process().open_files() if "wind.db" in x.path]
    cycle = [Store(Path(sys.argv[1]))]
    cycle.append(cycle)
    yield from ((os.getpid(), inherited) for _ in items)

done = dict(parallel.in_processes(work, range(6), warm_up=1))
here = [index for index, (pid, _) in done.items() if pid == os.getpid()]
print(sorted(done), here, [files for _, files in done.values() if files])
""",
        tmp_path / "store",
    )

    assert done.stdout == "[0, 1, 2, 3, 4, 5] [0] []\n", done.stderr


@pytest.mark.parametrize("how", ["interrupt()", "weakref.finalize(database, interrupt)"])
def test_an_interrupt_while_warming_up_or_closing_starts_nothing_more(how):
    done = run(f"""
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts ignoring it.

def interrupt():
    signal.raise_signal(signal.SIGINT)

def work(items):
    database = set()
    for item in items:
        print(item, flush=True)
        {how}
        yield item

list(parallel.in_processes(work, range(6), warm_up=1))
""")

    assert (done.stdout, done.stderr.split()[-1]) == ("0\n", "KeyboardInterrupt")
