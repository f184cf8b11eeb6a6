"""A server's work as its store grows, in CPU time of the server and its database.

    python -m tests.bench.growth postgres|sqlite      150 traces, and 30 times as many
    python -m tests.bench.growth postgres|sqlite N    a month's usage of N developers

The traces are ten members', spread over a month. The larger stores are made by copying rows.
"""

import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial

from tests.bench.load import TRACE_MB, make_uploads
from tests.bench.measure import cpu_seconds, report, someone
from tests.bench.search import QUERIES
from tests.support import services
from tests.support.places import Place
from tests.support.server import Server
from tests.support.team import Team
from wind.model.messages import DAY
from wind.store import rates, schema
from wind.store.search import backend, texts

DELIVERED, TIMES, MEMBERS = 150, 30, 10
CONVERSATIONS_A_DAY, DAYS = 10, 22
MONTH = int(datetime(2026, 1, 1, tzinfo=UTC).timestamp())
BERLIN = {"filters": {"since": "2025-12-31T23:00:00Z", "until": "2026-01-31T23:00:00Z"}}
BERLIN["utc_offsets"] = [3600, 7200]
USAGE = (["model"], ["day"], ["person"], ["repository"])
RATES = 'currency = "USD"\n[models.any]\ninput = 1\noutput = 1\n'
# For each table, what changes in a copy. `{n}` is larger than any id so far.
COPIED = {
    "sessions": {"id": "id + {n}", "uid": "(id + {n}) || ''"},
    "traces": {
        "id": "id + {n}",
        "uid": "(id + {n}) || ''",
        "conversation_hash": "(id + {n}) || ''",
        "session_id": "session_id + {n}",
    },
    "responses": {
        "trace_id": "trace_id + {n}",
        "key": "key + {n}",
        "time": f"{MONTH} + (time + (trace_id + {{n}}) * 7919003) % {30 * DAY}",
    },
    "passages": {"id": "id + {n}", "session_id": "session_id + {n}", "trace_id": "trace_id + {n}"},
    "passage_texts": {"id": "id + {n}"},
    "passage_terms": {"id": "id + {n}"},
}
STEP = 100_000


def copy(team, offset):
    for table, changes in COPIED.items():
        if table == "passage_terms" and not team.place.shared:
            index_copies(team, offset)
            continue
        values = (changes.get(name, name).format(n=offset) for name in columns_of(team, table))
        first = f"{next(iter(changes))} < {STEP}"
        team.place.sql(f"INSERT INTO {table} SELECT {', '.join(values)} FROM {table} WHERE {first}")


def columns_of(team, table):
    with team.store.engine.connected():
        return [column.name for column in team.store.engine.database.get_columns(table)]


def index_copies(team, offset):
    store, index = team.store, backend.of(team.store)
    with store.writing("copying"):
        for row in store.rows(
            schema.passage_texts.select().where(schema.passage_texts.id > offset)
        ):
            index.add(store, row["id"], index.columns(texts.unpacked(row["packed"])))


def mean_cpu(roots, actions):
    """The first action warms up. The kernel counts hundredths of a second, so give many."""
    actions[0]()
    began = sum(map(cpu_seconds, roots))
    for action in actions[1:]:
        action()
    return (sum(map(cpu_seconds, roots)) - began) / len(actions[1:])


def measure(team, roots, ask, forgotten):
    team.place.sql("VACUUM ANALYZE" if team.place.shared else "SELECT 1")
    actions = {
        f"usage by {x[0]}": [partial(ask, "POST", "/v1/usage", by=x, **BERLIN)] * 41 for x in USAGE
    }
    actions["what is unindexed"] = [partial(ask, "GET", "/v1/index")] * 41
    actions["the newest traces"] = [partial(ask, "GET", "/v1/traces?limit=30")] * 41
    for query in QUERIES:
        actions[f"search {query!r}"] = [
            partial(ask, "POST", "/v1/search", query=query, limit=8)
        ] * 11
    actions["forgetting a trace"] = [partial(ask, "DELETE", f"/v1/traces/{x}") for x in forgotten]
    return {name: mean_cpu(roots, some) for name, some in actions.items()}


def growth(team, roots, ask, uids):
    small = measure(team, roots, ask, uids[0::20])
    for number in range(1, TIMES):
        copy(team, number * STEP)
    large = measure(team, roots, ask, uids[10::20])
    [[responses]] = team.place.sql("SELECT count(*) FROM responses")
    print(f"{DELIVERED * TRACE_MB * TIMES:,.0f} MB of transcripts, {responses:,} responses")
    for name, taken in large.items():
        detail = f"{taken * 1000:.1f} ms, {small[name] * 1000:.1f} ms"
        target = 2 if name.startswith("usage") else None
        report(f"{name}, {TIMES} times the traces", taken / small[name], target, detail)


def company(team, roots, ask, developers):
    """Each conversation has a response in four quarter hours. More would add to the same totals."""
    sql, count = team.place.sql, developers * CONVERSATIONS_A_DAY * DAYS
    numbers = (
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {})".format
    )
    row, person = f"{STEP} + i", f"{STEP} + i % {developers}"
    sql(f"{numbers(developers)} INSERT INTO users SELECT {row}, 1, i || '@x', FALSE, NULL FROM n")
    sql(f"{numbers(100)} INSERT INTO projects SELECT {row}, 1, 'x/' || i, NULL FROM n")
    changes = {"id": row, "uid": "'' || i", "owner_id": person, "session_id": row}
    changes |= {"project_id": f"{STEP} + i % 100", "document": "''"}
    for table in ("sessions", "traces"):
        values = ", ".join(changes.get(name, name) for name in columns_of(team, table))
        sql(f"{numbers(count)} INSERT INTO {table} SELECT {values} FROM n, {table} WHERE id = 1")
    conversation = f"(i / {4 * developers})"
    start = f"{conversation} / {CONVERSATIONS_A_DAY} * {DAY} + {conversation} % 10 * 3000"
    sql(
        f"""{numbers(4 * count)} INSERT INTO responses SELECT {STEP} + i / 4, i,
        {MONTH} + {start} + i % 4 * 900 + i / 4 % {developers} * 40, 'model-' || i / 4 % 3,
        i % 4 = 2, 1, 1, 1, 1, NULL, NULL FROM n"""
    )

    def cpu():
        return time.process_time() + sum(map(cpu_seconds, roots))

    began = cpu()
    with team.store.writing("counting"):
        pass
    print(f"{count:,} traces, counted in {cpu() - began:.0f} s", flush=True)
    changed = "users, projects, sessions, traces, responses, usage_totals, usage_changes"
    sql(f"VACUUM ANALYZE {changed}" if team.place.shared else "SELECT 1")  # As autovacuum would.
    for by in (*USAGE, ["day", "model"], ["day", "person"], ["session"]):
        taken = mean_cpu(roots, [partial(ask, "POST", "/v1/usage", by=by, **BERLIN)] * 3)
        print(f"usage by {' and '.join(by)}: {taken:.2f} s", flush=True)


def main(engine, developers=None):
    with ExitStack() as stack:
        host, shared, roots = stack.enter_context(someone()), None, []
        if engine == "postgres":
            settings = ("shared_buffers=1GB", "max_wal_size=8GB", "work_mem=64MB", "autovacuum=off")
            postgres = stack.enter_context(services.Postgres(*settings))
            shared = services.Shared(postgres, stack.enter_context(services.S3()))
            roots.append(postgres.process)
        team = Team(Place(host.wind_home / "store", shared))
        members = [team.member(f"member-{n}", admin=True) for n in range(MEMBERS)]
        rates.replace(team.store, members[0], RATES)
        uploads = enumerate(make_uploads(host.home, range(1 if developers else DELIVERED)))
        uids = [team.put(members[n % MEMBERS], data).id for n, data in uploads]
        team.place.sql(f"UPDATE responses SET time = {COPIED['responses']['time'].format(n=0)}")
        host.env["WIND_RATE_LIMIT"] = "100000"
        server = stack.enter_context(Server(host, team.place))
        roots.append(server.process)
        client = server.client(server.token(members[0].email))

        def ask(method, path, **body):
            client.request(method, path, json=body or None, timeout=600).raise_for_status()

        if developers:
            company(team, roots, ask, int(developers))
        else:
            growth(team, roots, ask, uids)


if __name__ == "__main__":
    main(*sys.argv[1:])
