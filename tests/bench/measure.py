"""What the benchmarks share. Each prints ratios taken in one run, and none asserts a time."""

import resource
import statistics
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.person import Person


@contextmanager
def someone():
    with (
        tempfile.TemporaryDirectory(prefix="wind-bench-") as folder,
        Person(Path(folder).resolve() / "home") as person,
    ):
        yield person


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def family(process):
    return [parent := psutil.Process(process.pid), *parent.children(recursive=True)]


def cpu_seconds(process):
    """What a process has used so far, with its children."""
    used = 0
    for one in family(process):
        with suppress(psutil.NoSuchProcess):
            used += sum(one.cpu_times()[:4])
    return used


def child_cpu_seconds(action):
    """Of the processes that it starts and waits for. This is steady on a busy machine."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    action()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def medians(actions, rounds, between=lambda: None, measure=seconds):
    """Interleaved, so that a busy moment costs every action alike. The first round warms up."""
    times = {name: [] for name in actions}
    for _ in range(rounds + 1):
        for name, action in actions.items():
            times[name].append(measure(action))
            between()
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def report(what, ratio, target=None, detail=""):
    verdict = (
        "" if target is None else f"{'met' if ratio <= target else 'MISSED'}: at most {target}"
    )
    print(f"{what:<52} {ratio:6.2f}  {verdict:<22} {detail}".rstrip(), flush=True)
