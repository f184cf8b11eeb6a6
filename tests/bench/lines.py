"""What a line costs however little it holds, and what a merge costs: python -m tests.bench.lines

Times are this process's CPU. A capture is `pack`, and the store's part is `ingest.put`.
"""

import hashlib
import io
import os
import tempfile
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path

from tests.bench.make_transcript import generate
from tests.bench.measure import report
from tests.support import bundles, captures
from wind.store.access import LOCAL_PERSON
from wind.store.database import Store
from wind.store.uploads import ingest
from wind.util import files
from wind.util.errors import TooLarge

REAL = b'{"a":123}\n'
SLIGHT = {"blank": b"\n", "{}": b"{}\n", "one-byte": b"x\n"}


def cpu(action, *arguments, **options):
    began = time.process_time()
    result = action(*arguments, **options)
    return time.process_time() - began, result


def put(store, data, **options):
    sha256 = hashlib.sha256(data).hexdigest()
    return ingest.put(store, LOCAL_PERSON, io.BytesIO(data), sha256, **options)


def costs(store, agent, line):
    written = captures.files_of(agent, captures.numbered(1))
    written[next(iter(written))] += line * 10**6
    packing, data = cpu(captures.capture, bundles.session(), agent, written)
    return packing, cpu(put, store, data)[0]


def slight_lines(store):
    for agent in captures.WRITERS:
        both = {kind: costs(store, agent, line) for kind, line in {"real": REAL, **SLIGHT}.items()}
        for index, side in enumerate(("capture", "store")):
            taken = {kind: seconds[index] for kind, seconds in both.items()}
            for kind in SLIGHT:
                what = f"{agent}, {side}: a million {kind} lines / real"
                report(what, taken[kind] / taken["real"], 1, f"{taken[kind]:.2f} s")


def refusals(store):
    def refuse(action, *arguments):
        with suppress(TooLarge):
            action(*arguments)
            raise AssertionError("it was not refused")

    blank = b"\n" * files.BLOCK_BYTES
    upload = bundles.make(bundles.session(), files={"c.jsonl": [blank] * 1000})[1]
    real = costs(store, "claude", REAL)
    packing = cpu(refuse, captures.capture, bundles.session(), "claude", {"c.jsonl": blank * 100})
    report("capture: refusing 100 million / a million real", packing[0] / real[0], 1)
    report(
        "store: refusing a billion / a million real",
        cpu(refuse, put, store, upload)[0] / real[1],
        1,
    )


def merges(store, folder):
    generate(20, 1, path := folder / "c.jsonl")
    old, turn = path.read_bytes(), captures.files_of("claude", captures.numbered(2))["c.jsonl"]
    uploads = {
        "extends it": {"c.jsonl": old + turn},
        "has one other turn": {"c.jsonl": turn},
        "is scrubbed better": {"c.jsonl": old.replace(b"/home", b"[REDACTED:custom]", 2000) + turn},
    }
    for what, written in uploads.items():
        taken = []
        for traced in (False, True):
            session = bundles.session()
            held = captures.capture(session, "claude", {"c.jsonl": old})
            first = cpu(put, store, held)[0]
            new = captures.capture(session, "claude", written, revision=2)
            if traced:
                tracemalloc.start()
            taken.append(cpu(put, store, new, index_up_to=0)[0] / first)
        peak = f"{tracemalloc.get_traced_memory()[1] >> 20} MiB of objects"
        tracemalloc.stop()
        report(f"merging what {what} / storing 20 MB", taken[0], None, peak)


def main():
    with tempfile.TemporaryDirectory(prefix="wind-bench-") as name:
        folder = Path(name)
        os.environ.clear()
        os.environ["HOME"] = name
        store = Store(folder / "store")
        costs(store, "claude", b"")  # Compiles the scrubber's rules.
        slight_lines(store)
        refusals(store)
        merges(store, folder)


if __name__ == "__main__":
    main()
