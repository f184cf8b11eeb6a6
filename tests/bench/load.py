"""50 clients deliver to two replicas, one of which is killed midway, while a member searches.

    python -m tests.bench.load            2,000 whole traces, on PostgreSQL and SeaweedFS
    python -m tests.bench.load --live     100 conversations of 1 MB, a turn at a time
    python -m tests.bench.load sqlite     one server on SQLite and files, killed and started again

The clients are wind's own, and stand for other machines, so they run at the lowest priority.
"""

import hashlib
import io
import itertools
import multiprocessing
import os
import re
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.bench.make_transcript import MB, generate
from tests.bench.measure import cpu_seconds, family, report, seconds, someone
from tests.bench.search import QUERIES, size_of
from tests.support import bundles, services
from tests.support.places import Place
from tests.support.server import Server
from wind.model.bundle import Bundle, Link, Writer
from wind.model.records import Harness, Metadata, Provenance, Trace, trace_id
from wind.stream.http import HttpStream
from wind.util.errors import Unavailable

CLIENTS, TRACES, ALREADY_THERE, TRACE_MB = 50, 2000, 500, 0.2
LIVE_TRACES, LIVE_MB = 100, 1
LONGEST_SECONDS = 900


def make_uploads(folder, seeds):
    """Each has a word of its own."""
    for seed in seeds:
        generate(TRACE_MB, seed, path := folder / "draft")
        files = {"c.jsonl": [path.read_bytes(), bundles.transcript(f"canary{seed}x")]}
        yield bundles.make(bundles.session(), conversation=f"c{seed}", files=files)[1]


def make_turns(folder, seed):
    """A conversation's uploads: one for each turn, and the last of them ends it."""
    generate(LIVE_MB, seed, path := folder / "draft")
    turns = re.findall(rb'(?s).+?"subtype":"turn_duration".*?\n', path.read_bytes())
    turns[-1] += bundles.transcript(f"canary{seed}x")
    session, name, harness = bundles.session(), f"c{seed}", Harness("claude-code")
    for number, lines in enumerate(turns, 1):
        names = trace_id(session.id, harness.name, name), number, session.id, name
        trace = Trace(*names, Metadata(provenance=Provenance(1, harness)), number < len(turns))
        link = Link(f"t{number}", "run", f"t{number - 1}" if number > 1 else None)
        with Writer(out := io.BytesIO()) as writer:
            writer.add("c.jsonl", [lines])
            writer.seal(session, trace, link)
        yield out.getvalue()


def deliver_all(urls, tokens, traces, done, retries, home):
    os.environ.clear()
    os.environ["HOME"] = str(home)
    os.nice(19)

    def client(number):
        replicas = itertools.cycle([HttpStream(url, tokens[number]) for url in urls])
        stream = [next(replicas) for _ in range(1 + number % 2)][-1]
        for data in itertools.chain(*traces[number::CLIENTS]):
            while True:
                try:
                    source = io.BytesIO(data)
                    stream.deliver(source, Bundle(source), hashlib.sha256(data).hexdigest())
                    break
                except Unavailable:  # As the spool and a load balancer would.
                    with retries.get_lock():
                        retries.value += 1
                    time.sleep(0.2)
                    stream = next(replicas)
            with done.get_lock():
                done.value += 1

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))


def search_times(client, going_on):
    times = []
    for query in itertools.cycle(QUERIES):
        if not going_on(len(times)):
            return times
        began = time.perf_counter()
        client.post("/v1/search", json={"query": query, "limit": 8}).raise_for_status()
        times.append(time.perf_counter() - began)
        time.sleep(0.06)
    raise AssertionError


def p95(times):
    return statistics.quantiles(times, n=20)[-1]


def main(engine="postgres", *, live):
    earlier = CLIENTS if live else ALREADY_THERE
    count, size, unit = (LIVE_TRACES, LIVE_MB, "turn") if live else (TRACES, TRACE_MB, "trace")
    with ExitStack() as stack:
        hosts = [stack.enter_context(someone()) for _ in range(1 + (engine == "postgres"))]
        shared = None
        if engine == "postgres":
            postgres = stack.enter_context(
                services.Postgres("shared_buffers=1GB", "max_wal_size=4GB")
            )
            shared = services.Shared(postgres, stack.enter_context(services.S3()))
        place = Place(hosts[0].wind_home / "store", shared)
        servers = [stack.enter_context(Server(host, place)) for host in hosts]
        admin = servers[0].client(servers[0].token("admin@example.com", "--admin"))
        added = (
            admin.post("/v1/members", json={"email": f"{n}@example.com"}) for n in range(CLIENTS)
        )
        tokens = [admin.post("/v1/join", json=one.json()).json()["token"] for one in added]
        seeds, folder = range(earlier + count), hosts[0].home
        if live:
            traces = [list(make_turns(folder, seed)) for seed in seeds]
        else:
            traces = [[data] for data in make_uploads(folder, seeds)]
        uploads = sum(map(len, traces[earlier:]))

        def start_clients(share):
            done, retries = multiprocessing.Value("i"), multiprocessing.Value("i")
            arguments = ([x.url for x in servers], tokens, share, done, retries, hosts[0].home)
            forked = multiprocessing.get_context("fork")
            clients = forked.Process(target=deliver_all, args=arguments, daemon=True)
            clients.start()
            stack.callback(clients.kill)
            return clients, done, retries

        start_clients(traces[:earlier])[0].join(LONGEST_SECONDS)
        idle_before = search_times(admin, lambda count: count < 200)

        def cpu():
            services = [shared.postgres, shared.s3] if shared else []
            alive = (x.process for x in (*servers, *services) if x.process.poll() is None)
            return sum(cpu_seconds(process) for process in alive)

        began, busy_cpu = time.monotonic(), -cpu()
        clients, done, retries = start_clients(traces[earlier:])

        def until(count):
            assert time.monotonic() < began + LONGEST_SECONDS, "it took too long"
            return done.value < count and clients.is_alive()

        busy = search_times(admin, lambda _: until(uploads // 2))
        busy_cpu += cpu_seconds(servers[-1].process)
        servers[-1].kill()
        if not shared:
            servers[0].start()
        busy += search_times(admin, lambda _: until(uploads))
        taken, busy_cpu = time.monotonic() - began, busy_cpu + cpu()
        memory = sum(x.memory_full_info().pss for x in family(servers[0].process))
        time.sleep(5)
        idle_after = search_times(admin, lambda count: count < 200)

        check(servers[0], tokens, traces)
        print(f"every trace is there once; {retries.value} deliveries were tried again")
        for when, idle in (("before", idle_before), ("after", idle_after)):
            detail = f"{p95(busy) * 1000:.0f} ms, {p95(idle) * 1000:.0f} ms, {len(busy)} searches"
            report(f"search p95, under load / idle {when}", p95(busy) / p95(idle), 5, detail)
        for number, query in enumerate(QUERIES):
            pair = (statistics.median(x[number :: len(QUERIES)]) for x in (idle_before, idle_after))
            print(f"  {query!r}, idle: " + ", ".join(f"{median * 1000:.0f} ms" for median in pair))
        raw = len(traces) * size * MB
        print(f"{uploads / taken:.1f} {unit}s a second, {count * size / taken:.1f} MB a second")
        print(f"{busy_cpu / uploads * 1000:.0f} ms of CPU a {unit}, in all of the servers")
        print(f"one replica with its workers: {memory / 2**20:.0f} MiB")
        blobs = sum(map(len, place.bundles().values()))
        if shared:
            [[database]] = place.sql("SELECT pg_database_size(current_database())")
        else:
            database = size_of(place.folder) - blobs
        report("blobs / transcripts", blobs / raw)
        report("database / transcripts", database / raw)
        print(f"a backup: {seconds(lambda: hosts[0].wind('admin', 'backup', 'backup.zip')):.0f} s")


def transcript(*uploads):
    blocks = (block for data in uploads for block in Bundle(io.BytesIO(data)).chunks("c.jsonl"))
    return hashlib.sha256(b"".join(blocks)).digest()


def check(server, tokens, traces):
    place, count = server.place, len(traces)
    assert place.sql("SELECT count(*), count(DISTINCT uid) FROM traces") == [(count, count)]
    assert place.sql("SELECT DISTINCT indexed FROM traces") == [("done",)]
    assert sorted(map(transcript, place.bundles().values())) == sorted(
        transcript(*x) for x in traces
    )
    [(responses, distinct)] = place.sql("SELECT count(*), count(DISTINCT key) FROM responses")
    assert responses == distinct
    counted = server.client(tokens[0]).post("/v1/usage", json={"by": []}).json()
    assert sum(row["responses"] for row in counted) == responses
    for seed, client in zip(range(count), itertools.cycle(map(server.client, tokens))):
        found = client.post("/v1/search", json={"query": f"canary{seed}x", "limit": 8})
        assert len(found.json()["hits"]) == 1, seed


if __name__ == "__main__":
    main(*(x for x in sys.argv[1:] if x != "--live"), live="--live" in sys.argv)
