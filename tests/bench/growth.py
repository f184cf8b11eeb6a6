"""A server's answers as its PostgreSQL grows, for sizing: python -m tests.bench.growth

1,000 traces are delivered, and their rows are then copied until there are 32,000.
"""

from functools import partial

from tests.bench.load import TRACE_MB, make_uploads
from tests.bench.measure import medians, report, someone
from tests.bench.search import QUERIES
from tests.support import services
from tests.support.places import Place
from tests.support.server import Server
from tests.support.team import Team

DELIVERED, DOUBLINGS = 1000, 5
# For each table, what changes in a copy. `{n}` is larger than any id so far.
COPIED = {
    "sessions": {"id": "id + {n}", "uid": "md5(uid || {n})"},
    "traces": {"id": "id + {n}", "uid": "md5(uid || {n})", "session_id": "session_id + {n}"},
    "passages": {"id": "id + {n}", "session_id": "session_id + {n}", "trace_id": "trace_id + {n}"},
    "passage_texts": {"id": "id + {n}"},
    "passage_terms": {"id": "id + {n}"},
    "responses": {"trace_id": "trace_id + {n}", "key": "key + {n}"},
}


def double(place):
    [[offset]] = place.sql("SELECT max(id) FROM passages")
    for table, changes in COPIED.items():
        listing = "SELECT column_name FROM information_schema.columns WHERE table_name ="
        names = [name for [name] in place.sql(f"{listing} '{table}' ORDER BY ordinal_position")]
        values = ", ".join(changes.get(name, name).format(n=offset) for name in names)
        place.sql(f"INSERT INTO {table} SELECT {values} FROM {table}")


def answer_times(place, client):
    place.sql("VACUUM ANALYZE")

    def ask(method, path, **body):
        client.request(method, path, json=body or None).raise_for_status()

    actions = {
        f"search {x!r}": partial(ask, "POST", "/v1/search", query=x, limit=8) for x in QUERIES
    }
    actions["search 'os.path.join'"] = partial(
        ask, "POST", "/v1/search", query="os.path.join", limit=8
    )
    actions["the newest traces"] = partial(ask, "GET", "/v1/traces?limit=30")
    actions["usage of all of them"] = partial(ask, "POST", "/v1/usage", by=["model", "day"])
    return medians(actions, rounds=5)


def main():
    settings = ("shared_buffers=2GB", "max_wal_size=8GB", "work_mem=64MB")
    with someone() as host, services.Postgres(*settings) as postgres, services.S3() as s3:
        place = Place(host.wind_home / "store", services.Shared(postgres, s3))
        team = Team(place)
        ada = team.member("ada")
        for data in make_uploads(host.home, range(DELIVERED)):
            team.put(ada, data)
        with Server(host, place) as server:
            client = server.client(server.token(ada.email))
            small = answer_times(place, client)
            for _ in range(DOUBLINGS):
                double(place)
            large = answer_times(place, client)
        [[responses]] = place.sql("SELECT count(*) FROM responses")
    print(f"{DELIVERED * TRACE_MB * 2**DOUBLINGS:,.0f} MB of transcripts, {responses:,} responses")
    for name, taken in large.items():
        detail = f"{taken:.3f} s, {small[name]:.3f} s"
        report(f"{name}, {2**DOUBLINGS} times the traces", taken / small[name], None, detail)


if __name__ == "__main__":
    main()
