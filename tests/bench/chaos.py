"""Faults by the thousand: python -m tests.bench.chaos [FAULTS [FIRST_SEED]]

Each round has a home and a server of its own. It needs the right to mount a tmpfs.
"""

import os
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.bench.measure import someone
from tests.support.chaos import Chaos
from tests.support.disks import SmallDisk
from tests.support.person import Person
from tests.support.preloaded import Preloaded
from tests.support.server import Front, Server

FAULTS_A_ROUND = 100


def one_round(seed):
    with (
        tempfile.TemporaryDirectory() as empty,
        Preloaded(empty, empty) as Person.preloaded,
        someone() as host,
        Server(host) as server,
        Front(server) as front,
        someone() as person,
        SmallDisk(person) as disk,
    ):
        chaos = Chaos(person, server, front, disk, seed)
        try:
            chaos.run(FAULTS_A_ROUND)
        except Exception:
            print(f"seed {seed} FAILED\n{traceback.format_exc()}", flush=True)
            return chaos.faults, Counter(failed_rounds=1)
        return chaos.faults, Counter(turns=chaos.turns, traces=chaos.traces, held=chaos.held)


def main(faults=10_000, first_seed=1):
    struck, outcome = Counter(), Counter(failed_rounds=0)
    seeds = range(first_seed, first_seed + faults // FAULTS_A_ROUND)
    with ProcessPoolExecutor(2 * os.cpu_count()) as pool:
        for round_faults, round_outcome in pool.map(one_round, seeds):
            struck.update(round_faults)
            outcome.update(round_outcome)
    print(f"{struck.total()} faults: {dict(struck)}\n{dict(outcome)}")
    sys.exit(bool(outcome["failed_rounds"]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
